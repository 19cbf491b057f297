"""Fixtures that every part's tests may use."""

import os
import random
import types
from typing import NamedTuple

import hypothesis
import pytest
from PIL import Image

import blindpress as bp
from blindpress.cli.main import main
from blindpress.crypto import file_key
from blindpress.lab import samples

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

for name in ("BLINDPRESS_KEY", "BLINDPRESS_PASSPHRASE", "BLINDPRESS_TOKEN"):
    os.environ.pop(name, None)


def pytest_runtest_setup(item):
    """Seed the file keys of each test, since a shuffle decides sizes, and whether a blind cut decodes."""
    file_key.os = types.SimpleNamespace(urandom=random.Random(item.nodeid).randbytes)


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def key():
    return bp.Key.generate()


@pytest.fixture(scope="session")
def scan():
    return samples.document(200, 256, seed=1)


@pytest.fixture(scope="session")
def sealed(scan, key):
    return bp.encrypt(scan, key)


@pytest.fixture(scope="session")
def small(sealed):
    return bp.compress(sealed)


@pytest.fixture(scope="session")
def book_pages():
    return [samples.document(160 + 16 * seed, 200, seed) for seed in range(3)]


@pytest.fixture(scope="session")
def book(book_pages, key):
    """Three pages of different sizes, compressed."""
    return bp.compress(bp.encrypt(book_pages, key))


@pytest.fixture
def desk(tmp_path, monkeypatch, key, scan, small):
    """The current folder, holding my.key, page.tif and small.blind."""
    folder = tmp_path / "desk"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    key.save("my.key")
    Image.fromarray(scan).save("page.tif", dpi=(204, 98))
    (folder / "small.blind").write_bytes(small)
    return folder


@pytest.fixture
def command(capfd):
    """Run the command in this process. The first argument is split at spaces, and the others are not."""

    def run(line, *words):
        capfd.readouterr()
        try:
            status = main([*line.split(), *map(str, words)])
        except SystemExit as stop:
            status = stop.code
        return Finished(status, *capfd.readouterr())

    return run
