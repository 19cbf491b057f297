"""The sender's install: blindpress with only the packages of deploy/sender-requirements.txt."""

import importlib.metadata
import io
import subprocess
import sys
import tomllib
import zlib
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image
from relays import Relay
from support import ssh_pair

import blindpress as bp
from blindpress.images.formats.png import samples as png
from blindpress.images.formats.png.chunks import CHANNELS, HEADER
from blindpress.lab import samples

ROOT = Path(__file__).parents[1]
LISTED = (ROOT / "deploy/sender-requirements.txt").read_text().splitlines()[1:]
SCRIPT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))  # Importing one of these now fails.
from blindpress.__main__ import run
sys.exit(run())
"""


def installed_with(lines, extras=("",)):
    for requirement in map(Requirement, lines):
        if not requirement.marker or any(requirement.marker.evaluate({"extra": extra}) for extra in extras):
            yield canonicalize_name(requirement.name)
            yield from installed_with(importlib.metadata.requires(requirement.name) or [], ("", *requirement.extras))


@pytest.fixture(scope="module")
def sender():
    """Run the command where no other package can be imported."""
    allowed, owners = {"blindpress", *installed_with(LISTED)}, importlib.metadata.packages_distributions()
    others = {name for name in owners if not allowed & set(map(canonicalize_name, owners[name]))}
    assert {"numba", "scipy", "imagecodecs", "fsspec"} <= others
    words = [sys.executable, "-c", SCRIPT, " ".join(others - sys.stdlib_module_names)]
    return lambda line: subprocess.run([*words, *line.split()], capture_output=True, text=True, check=False)


def test_its_packages_are_among_those_of_a_full_install():
    assert set(LISTED) < set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])


def test_it_encrypts_signs_and_pushes(sender, desk, tmp_path, key, scan):
    secret, public = ssh_pair(Ed25519PrivateKey.generate())
    (desk / "signing").write_bytes(secret)
    (taken := desk / "taken").mkdir()
    photo = samples.photograph(90, 120, colour=True)
    for name, picture in {"a.pbm": scan, "b.png": scan, "c.ppm": photo, "d.png": photo, "e.tif": photo}.items():
        Image.fromarray(picture).save(taken / name)
    np.save(taken / "f.npy", photo.astype(np.uint16) * 99)
    Image.fromarray(scan).save(taken / "fax.tif", compression="group4")
    Image.fromarray(photo).save(taken / "photo.jpg")
    (taken / "notes.txt").write_text("words")
    finished = sender(f"encrypt taken -r {key.recipient} --offers none --sign signing -o outbox --threads 1")
    assert finished.returncode == 0, finished.stderr
    with Relay(tmp_path) as relay:
        assert sender(f"push outbox {relay.url} --remove -t {relay.token_file('camera')}").returncode == 0
    for path in taken.iterdir():
        with (relay.store / f"{path.name}.blind").open("rb") as file:
            assert len(bp.info(file).pages) == (len(path.stem) == 1), path.name
            file.seek(0)
            bp.verify(file, key, against=path, signer=public)


def test_it_says_what_it_cannot_do(sender, desk):
    for line in "encrypt page.tif -k my.key", "decrypt small.blind -k my.key -o back.png":
        finished = sender(line)
        assert (finished.returncode, "a sender's install lacks" in finished.stderr) == (1, True), finished.stderr


@pytest.mark.parametrize("interlaced", [0, 1])
@pytest.mark.parametrize(
    ("kind", "depth"), [(0, 1), (0, 2), (3, 4), (3, 8), *((kind, depth) for kind in (0, 2, 4, 6) for depth in (8, 16))]
)
def test_png_is_read_alike_without_imagecodecs(monkeypatch, kind, depth, interlaced):
    random, rows = np.random.default_rng(0), io.BytesIO()
    for x, y, dx, dy in png._PASSES[interlaced]:
        for _ in range(y, 19, dy):
            rows.write(
                bytes([random.integers(5)]) + random.bytes(-(-len(range(x, 13, dx)) * CHANNELS[kind] * depth // 8))
            )
    header, data = HEADER.pack(13, 19, depth, kind, 0, 0, interlaced), zlib.compress(rows.getvalue())
    expected = png.decode(header, 13, 19, [data])
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    np.testing.assert_array_equal(png.decode(header, 13, 19, [data[:9], data[9:]]), expected, strict=True)
    for damaged in data[:-2], data[:-1] + bytes([data[-1] ^ 1]), zlib.compress(rows.getvalue()[:-1]):
        with pytest.raises((ValueError, zlib.error)):
            png.decode(header, 13, 19, [damaged])
