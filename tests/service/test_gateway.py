"""A camera, a gateway and an archive that run by themselves."""

import json
import shutil
import subprocess
import uuid
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from relays import Proxy, Relay, until
from support import COMMAND, flipped, put_together, take_apart

import blindpress as bp
from blindpress.cli.main import parse


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    with Relay(tmp_path_factory.mktemp("relay")) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


class Site:
    """A prefix of its own on the relay, and the command that mirrors it into ``out``."""

    def __init__(self, relay, client, proxy, command, key):
        self.prefix, self._client, self._proxy, self._command, self._key = uuid.uuid4().hex, client, proxy, command, key
        self.spool, self.out, self._token = relay.store / self.prefix, Path("out", self.prefix), relay.token_file()

    def push(self, name, source=None, /, sealed=None, **options):
        sealed = sealed or bp.encrypt(source, self._key, **options)
        self._client.push(sealed, f"{self.prefix}/{name}", force=True)
        return sealed

    def pull(self, flags=""):
        """Return the exit status, the status of each object, and the bytes that came."""
        before = self._proxy.down
        finished = self._command(f"pull {self._proxy.url} {self.prefix} --all --json -o out {flags} -t", self._token)
        lines = map(json.loads, finished.out.splitlines())
        statuses = {line["input"].partition("/")[2].removesuffix(".blind"): line["status"] for line in lines}
        return finished.status, statuses, self._proxy.down - before


@pytest.fixture
def site(relay, desk, command, key):
    with relay.client() as client, Proxy(relay.port) as proxy:
        yield Site(relay, client, proxy, command, key)


def test_a_mirror_fetches_only_what_is_new(site, desk, key, tmp_path):
    assert site.pull("-k my.key")[:2] == (0, {})
    sealed = site.push("a/page.tif", "page.tif", offers="none")
    site.push("notes.txt", b"words", name="notes.txt")
    assert site.pull("-k my.key")[:2] == (0, {"a/page.tif": "done", "notes.txt": "done"})
    assert (site.out / "a/page.tif").read_bytes() == (desk / "page.tif").read_bytes()
    status, statuses, received = site.pull("-k my.key")
    assert (status, set(statuses.values()), received < 400) == (0, {"skipped"}, True)

    site.push("a/page.tif", sealed=bp.compress(sealed, receipt=bp.receipt(sealed, key)))
    (site.out / "notes.txt").unlink()
    status, statuses, received = site.pull("-k my.key")
    assert (status, statuses, received < 2000) == (0, {"a/page.tif": "skipped", "notes.txt": "done"}, True)
    shutil.rmtree(tmp_path / "state")
    assert site.pull("-k my.key")[:2] == (0, {"a/page.tif": "skipped", "notes.txt": "skipped"})

    site.push("notes.txt", b"other words", name="notes.txt")
    assert site.pull("-k my.key")[:2] == (1, {"a/page.tif": "skipped", "notes.txt": "failed"})
    assert site.pull("-k my.key --force")[:2] == (0, {"a/page.tif": "skipped", "notes.txt": "done"})
    assert (site.out / "notes.txt").read_bytes() == b"other words"


def test_only_what_is_verified_and_whole_here_is_deleted(site, desk, key, sealed, scan):
    manifest, [(header, sections)] = take_apart(bp.encrypt(scan, key, offers="none"))
    site.push("forged", sealed=put_together(manifest, [(header, [flipped(sections[0], 20), *sections[1:]])]))
    site.push("preview", sealed=bp.compress(sealed, offer="half"))
    site.push("foreign", sealed=bp.encrypt(b"words", bp.Key.generate()))
    for name in "good", "altered", "blocked":
        site.push(f"{name}.tif", "page.tif")
    site.out.mkdir(parents=True)
    (site.out / "blocked.tif").write_text("mine")
    site.pull("-k my.key")
    (site.out / "altered.tif").write_text("mine")
    status, statuses, _ = site.pull("-k my.key --delete")
    assert (status, statuses.pop("good.tif"), set(statuses.values())) == (1, "skipped", {"failed"})
    assert {path.name for path in site.spool.iterdir()} == {f"{name}.blind" for name in statuses}
    assert len(statuses) == 5
    assert (site.out / "blocked.tif").read_text() == (site.out / "altered.tif").read_text() == "mine"


def test_sealed_files_are_kept_compressed(site, key, sealed, small):
    unmeasured = site.push("unmeasured", "page.tif", offers="none")
    site.push("measured", sealed=sealed)
    assert site.pull("--sealed")[:2] == (1, {"measured": "done", "unmeasured": "failed"})
    assert site.pull("--sealed --delete")[0] == 2  # Without the key, nothing is verified.
    assert site.pull("--sealed --delete -k my.key")[:2] == (0, {"measured": "skipped", "unmeasured": "done"})
    assert (site.out / "measured.blind").read_bytes() == small
    assert (site.out / "unmeasured.blind").read_bytes() == bp.compress(unmeasured, receipt=bp.receipt(unmeasured, key))
    assert not site.spool.exists()


def test_one_object_is_sealed_or_deleted_likewise(site, relay, command, small, scan):
    site.push("one", sealed=small)
    pull = f"pull {relay.url} {site.prefix}/one -k my.key -t {relay.token_file()}"
    for flags in "--offer half", "--page 1", "-o -", "-o /dev/null":
        assert command(f"{pull} --delete {flags}").status == 2
    assert command(f"{pull} --sealed").status == 0
    assert Path("one.blind").read_bytes() == small
    assert command(f"{pull} --delete -o one.png").status == 0
    assert np.array_equal(Image.open("one.png"), scan)
    assert not site.spool.exists()


def test_followers_outlast_a_gateway_that_is_killed(tmp_path, desk, key):
    files = {f"day/{number}.tif": bp.encrypt("page.tif", key, offers="none") for number in range(3)}
    (desk / "outbox/day").mkdir(parents=True)

    def write(name, end=None):
        (desk / "outbox" / f"{name}.blind").write_bytes(files[name][:end])

    def follow(line, right):
        words = [*line.split(), "--follow", "--patience", "0", "-t", first.token_file(right)]
        return subprocess.Popen([*COMMAND, *words], stderr=log)

    with Relay(tmp_path) as first, (tmp_path / "followers").open("w") as log:
        write("day/0.tif", -100)
        write("day/1.tif")
        followers = [
            follow(f"push outbox {first.url} --remove", "camera"),
            follow(f"pull {first.url} --all --delete -k my.key -o out", "write"),
        ]
        try:
            until(lambda: (desk / "out/day/1.tif").exists())
            assert (desk / "outbox/day/0.tif.blind").exists()
            first.process.kill()
            first.process.wait()
            write("day/0.tif")
            write("day/2.tif")
            with Relay(tmp_path, port=first.port) as second:
                until(lambda: len(list(desk.glob("out/day/*.tif"))) == 3 and not any(second.store.iterdir()))
                write("day/2.tif")  # As if the camera had missed its acknowledgement.
                until(lambda: not any((desk / "outbox/day").iterdir()))
                assert not any(second.store.iterdir())
        finally:
            for each in followers:
                each.terminate()
        assert [each.wait() for each in followers] == [0, 0]
    assert {(desk / "out" / name).read_bytes() for name in files} == {(desk / "page.tif").read_bytes()}
    assert (tmp_path / "followers").read_text().count("wrote") == 3


def test_a_follower_stops_at_a_wrong_token(relay, desk, command, monkeypatch):
    monkeypatch.setenv("BLINDPRESS_TOKEN", "x" * 40)
    for line in f"push . {relay.url}", f"pull {relay.url} --all -k my.key -o out":
        assert "does not know this token" in command(f"{line} --follow").err


@pytest.mark.parametrize("role", ["camera", "gateway", "archive"])
def test_the_systemd_units_run_commands_that_exist(role):
    unit = Path(__file__).parents[2].joinpath(f"deploy/blindpress-{role}.service").read_text().replace("\\\n", "")
    (line,) = [each for each in unit.splitlines() if each.startswith("ExecStart=")]
    assert parse(line.split()[1:]).run
