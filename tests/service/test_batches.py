import contextlib
import json
import os
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image
from support import COMMAND, run_command, run_python

import blindpress as bp
from blindpress.lab import samples
from blindpress.service import jobs
from blindpress.service.batch import run_batch
from blindpress.service.stores import open_store

NAMES = ["a.png", "a.tif", "2024/may/b c.png", "2024/é.png"]


def tree(folder):
    return sorted(item.name for item in open_store(folder).walk())


def statuses(finished):
    return {line["input"]: line["status"] for line in map(json.loads, finished.out.splitlines())}


def assert_restored(folder):
    assert tree(folder) == sorted(NAMES)
    for name in NAMES:
        np.testing.assert_array_equal(Image.open(Path(folder, name)), Image.open(Path("scans", name)))


@pytest.fixture
def scans(desk):
    for seed, name in enumerate(NAMES):
        Path("scans", name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(samples.document(400, 520, seed)).save(Path("scans", name))


@pytest.fixture
def many(desk, small):
    Path("many").mkdir()
    for number in range(400):
        Path("many", f"{number}.blind").write_bytes(small)


@pytest.fixture
def batch(command, scans):
    """Run a batch without starting processes."""
    return lambda line, *words: command(line, *words, "--threads", "1", "--json")


def test_a_tree_is_mirrored_through_every_command(batch, command):
    for line in [
        "encrypt scans -k my.key -o sealed --offers none",
        "receipt sealed -k my.key -o receipts",
        "compress sealed --receipt receipts -o cut",
        "verify cut -k my.key --against scans --require exact",
    ]:
        finished = batch(line)
        assert (finished.status, list(statuses(finished).values())) == (0, ["done"] * 4)
    assert tree("cut") == sorted(f"{name}.blind" for name in NAMES)
    assert command("decrypt cut -k my.key -o back --threads 2").err.startswith("blindpress: 4 done")
    assert_restored("back")
    assert all(path.stat().st_mode & 0o077 == 0 for path in Path("back").rglob("*"))


def test_one_bad_file_does_not_stop_the_rest(batch):
    Path("scans/notes\x1b[2J.txt").write_text("not an image")
    Path("scans/gone.png").symlink_to("nowhere")
    os.mkfifo("scans/pipe.png")
    finished = batch("encrypt scans -k my.key -o sealed")
    assert (finished.status, len(tree("sealed"))) == (1, 5)
    assert finished.err.endswith("2 failed\n")
    assert "\x1b" not in finished.out + finished.err
    Path("sealed/a.png.blind").write_bytes(b"\x89BLP\x01")
    Path("sealed/README").touch()
    assert sorted(statuses(batch("compress sealed -o cut")).values()) == [*["done"] * 4, "failed", "ignored"]


def test_a_rerun_skips_finished_work_and_nothing_else(batch):
    lines = ["encrypt scans -k my.key -o sealed", "compress sealed -o cut", "decrypt cut -k my.key -o back"]
    for expected in ("done", "skipped"):
        for line in lines:
            finished = batch(line)
            assert (finished.status, set(statuses(finished).values())) == (0, {expected})
    assert set(statuses(batch("compress sealed -o cut --offer half")).values()) == {"failed"}
    Path("sealed/a.png.blind").unlink()
    Path("sealed/a.tif.blind").write_bytes(b"left by another program")
    os.utime("sealed/2024/may/b c.png.blind", (0, 0))  # Times are no evidence, either way.
    before = Path("scans/2024/é.png").stat()
    shutil.copyfile("scans/a.png", "scans/2024/é.png")
    os.utime("scans/2024/é.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert statuses(batch(lines[0])) == dict(zip(NAMES, ["done", "failed", "skipped", "failed"], strict=True))
    assert set(statuses(batch(lines[0], "--force")).values()) == {"done"}


def test_a_rerun_for_other_recipients_or_options_skips_nothing(batch):
    batch("encrypt scans -k my.key -o sealed")
    other = bp.Key.generate().recipient
    for flags in f"-r {other}", "--offers none", "--effort fast", "--keep-bytes", "--images-only", "--compress":
        assert set(statuses(batch(f"encrypt scans -k my.key -o sealed {flags}")).values()) == {"failed"}
    assert set(statuses(batch("encrypt scans -k my.key -o sealed --effort default")).values()) == {"skipped"}


def test_a_preview_is_not_taken_for_a_finished_copy(batch):
    batch("encrypt scans -k my.key -o whole")
    assert batch("compress whole -o sealed --offer half").status == 0
    assert set(statuses(batch("encrypt scans -k my.key -o sealed")).values()) == {"failed"}
    assert batch("verify sealed -k my.key --against scans").status == 1


def test_a_rerun_does_not_pass_off_a_lossy_or_salvaged_result(batch, small, book):
    Path("sealed").mkdir()
    Path("sealed/half.blind").write_bytes(bp.compress(small, offer="half"))
    Path("sealed/torn.blind").write_bytes(book[:-1])
    line = "decrypt sealed -k my.key -o back --format tif"
    assert "lossy (half)" in batch(line).err
    assert [batch(line, "--salvage").status for _ in range(2)] == [3, 3]
    assert set(statuses(batch(line, "--require", "exact")).values()) == {"failed"}


def test_two_inputs_never_share_an_output(batch, scan, key):
    Path("sealed").mkdir()
    for name, image in [("x.blind", scan), ("x.png.blind", ~scan)]:
        Path("sealed", name).write_bytes(bp.encrypt(image, key))
    assert batch("decrypt sealed -k my.key -o back --force").status == 0
    np.testing.assert_array_equal(Image.open("back/x.png.png"), scan)
    np.testing.assert_array_equal(Image.open("back/x.png"), ~scan)


def test_opaque_names_hide_the_tree_until_it_is_decrypted(batch, key, monkeypatch):
    for expected in ("done", "skipped"):
        assert set(statuses(batch("encrypt scans -o sealed --opaque-names -r", key.recipient)).values()) == {expected}
    assert all(len(name) == 45 and "/" not in name and "png" not in name for name in tree("sealed"))
    assert batch("verify sealed -k my.key --against scans").status == 0
    assert batch("decrypt sealed -k my.key -o back").status == 0
    assert_restored("back")

    monkeypatch.setenv("XDG_STATE_HOME", "another user")
    batch("encrypt scans -o sealed --opaque-names -r", key.recipient)
    assert sorted(statuses(batch("decrypt sealed -k my.key -o both --force")).values()) == ["done"] * 4 + ["failed"] * 4


def test_a_stored_path_stays_inside_the_output_folder(batch, scan, key):
    Path("sealed").mkdir()
    Path("sealed", f"opaque-{'0' * 32}.blind").write_bytes(bp.encrypt(scan, key, name="/../../.ssh/config"))
    assert batch("decrypt sealed -k my.key -o back").status == 0
    assert tree("back") == [".ssh/config.png"]


def test_outputs_never_land_on_inputs(batch):
    for _ in range(2):
        assert batch("encrypt scans -k my.key -o scans/sealed --force").status == 0
    assert len(tree("scans/sealed")) == 4
    Path("alias").symlink_to("scans/sealed")
    Path("links").mkdir()
    Path("links/a.png.blind").symlink_to(Path("scans/sealed/a.tif.blind").resolve())
    shutil.copytree("scans/sealed", "nest/nest")
    for line in [
        "compress scans/sealed -o alias",
        "compress links -o scans/sealed",
        "compress nest -o .",
        "compress links",
    ]:
        assert batch(line, "--force").status == 2


def test_an_empty_or_wholly_ignored_folder_is_a_failure(batch):
    Path("empty").mkdir()
    assert [batch(f"verify {name} -k my.key").status for name in ("empty", "scans")] == [1, 1]


def test_a_keyless_batch_loads_no_key_handling(many):
    script = """
import sys
from blindpress.cli.main import main
assert main(["compress", "many", "-o", "cut", "--threads", "1"]) == 0
print([name for name in sys.modules if name.startswith(("blindpress.crypto", "pyrage", "cryptography"))])
"""
    assert run_python(script) == "[]\n"


def test_killing_a_worker_loses_nothing(many, small):
    outcomes = run_batch(jobs.Compress(), "many", "cut", threads=2)
    seen = [next(outcomes)]
    [worker, _] = [child for child in psutil.Process().children() if "spawn_main" in " ".join(child.cmdline())]
    worker.kill()
    seen += outcomes
    assert (len(seen), {outcome.status for outcome in seen} - {"skipped"}) == (400, {"done"})
    assert [path.read_bytes() for path in Path("cut").iterdir()] == [small] * 400


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_batch_leaves_whole_files_and_no_process(many, small, command, stop):
    line = "compress many -o cut --json --threads"
    with subprocess.Popen([*COMMAND, *line.split(), "2"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(stop)
        process.communicate(timeout=60)  # The pipes close only when the workers have ended too.
    assert {Path("cut", name).read_bytes() for name in tree("cut")} == {small}
    assert command(line, "1").status == 0
    assert len(tree("cut")) == 400


def test_an_archive_on_s3(batch, command, s3_url):
    for expected in ("done", "skipped"):
        for line in [
            f"encrypt scans -k my.key -o {s3_url}/sealed",
            f"compress {s3_url}/sealed/ -o {s3_url}/cut",
            f"decrypt {s3_url}/cut -k my.key -o back",
        ]:
            assert list(statuses(batch(line)).values()) == [expected] * 4
    assert_restored("back")
    one = f"{s3_url}/cut/a.png.blind"
    assert command(f"verify {one} -k my.key --against scans/a.png").status == 0
    assert "is an input" in command(f"compress {one} --offer half --force -o {one}").err
    assert command(f"compress {s3_url}/cut --force -o {s3_url.replace('s3:', 's3a:')}//cut").status == 2
    assert command(f"compress {one}").status == 0
    assert "a.png.small.blind" in tree(f"{s3_url}/cut")


class FlakyLink(socketserver.BaseRequestHandler):
    """Forwards to the store, and drops the connection half-way through every 23rd transfer."""

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.store_port)) as store:
            back = threading.Thread(target=self.forward, args=(store, self.request))
            back.start()
            self.forward(self.request, store)
            back.join()

    def forward(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.server.transfers += 1
                if self.server.transfers % 23 == 0:
                    target.sendall(data[: len(data) // 2])
                    break
                target.sendall(data)
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def test_a_store_that_fails_now_and_then_loses_nothing(batch, s3_server, s3_url):
    batch("encrypt scans -k my.key -o", f"{s3_url}/sealed")
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), FlakyLink) as link:
        link.store_port, link.transfers = s3_server, 0
        threading.Thread(target=link.serve_forever, daemon=True).start()
        environment = os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{link.server_address[1]}"}
        finished = run_command("compress", f"{s3_url}/sealed", "-o", f"{s3_url}/cut", "--threads", "1", env=environment)
        link.shutdown()
    assert (finished.returncode, link.transfers > 23) == (0, True), finished.stderr
    assert batch(f"decrypt {s3_url}/cut -k my.key -o back").status == 0
    assert_restored("back")


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        yield cluster


def test_a_dask_cluster_runs_the_same_batch_and_outlives_a_worker(cluster, scans, many, small, command):
    address = cluster.scheduler_address
    outcomes = run_batch(jobs.Compress(), "many", "cut", scheduler=address)
    seen = [next(outcomes)]
    with cluster.get_client() as client:
        assert not any(client.run(lambda: "blindpress.crypto" in sys.modules).values())
    os.kill(cluster.workers[0].pid, signal.SIGKILL)
    seen += outcomes
    assert (len(seen), {outcome.status for outcome in seen} - {"skipped"}) == (400, {"done"})
    assert [path.read_bytes() for path in Path("cut").iterdir()] == [small] * 400
    for line in ["encrypt scans -k my.key -o sealed", "decrypt sealed -k my.key -o back"]:
        assert command(line, "--scheduler", address).status == 0
    assert_restored("back")
