"""No command destroys a file, and no failure leaves part of one."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, run_command

import blindpress as bp
from blindpress import files


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def aliases(name):
    Path("soft.tif").symlink_to(name)
    Path("hard.tif").hardlink_to(name)
    Path("here").symlink_to(".")
    return [
        name,
        f"./{name}",
        f"here/{name}",
        Path(name).resolve(),
        f"file://{Path(name).resolve()}",
        f"local://{name}",
        "soft.tif",
        "hard.tif",
    ]


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("encrypt page.tif -k my.key", "page.tif"),
        ("encrypt page.tif -k my.key", "my.key"),
        ("encrypt page.tif -R team.txt", "team.txt"),
        ("compress small.blind", "small.blind"),
        ("compress small.blind", "my.key"),
        ("compress small.blind --receipt team.txt", "team.txt"),
        ("decrypt small.blind -k my.key --format tif", "small.blind"),
        ("decrypt small.blind -k my.key --format tif", "my.key"),
        ("receipt small.blind -k my.key", "small.blind"),
    ],
)
def test_no_alias_of_an_input_or_a_key_is_replaced_even_by_force(desk, command, key, line, victim):
    Path("team.txt").write_text(key.recipient)
    names = aliases(victim)
    before = contents(desk)
    for name in names:
        status, _, err = command(line, "--force", "-o", name)
        assert (status, "is an input" in err or "holds a key" in err) == (1, True)
    assert contents(desk) == before


def test_redirection_cannot_hide_that_the_output_is_the_input(desk, small):
    with Path("small.blind").open("rb") as file:
        assert run_command("compress", "-", "--offer", "half", "-fo", "small.blind", stdin=file).returncode == 1
    for output in ("-", "/dev/stdout"):
        with Path("small.blind").open("ab") as file:
            assert subprocess.run([*COMMAND, "compress", "small.blind", "-fo", output], stdout=file).returncode == 1
    assert Path("small.blind").read_bytes() == small


def test_an_output_is_replaced_only_by_force_and_only_on_success(desk, command, small):
    Path("out.blind").write_text("old")
    assert "--force" in command("compress small.blind -o out.blind").err
    assert command("compress small.blind -o out.blind --force --offer best").status == 1
    assert Path("out.blind").read_text() == "old"
    assert command("compress small.blind -o out.blind --force").status == 0
    assert contents(desk).keys() == {"my.key", "page.tif", "small.blind", "out.blind"}
    assert Path("out.blind").read_bytes() == small


def test_a_pipe_as_output_is_written_and_not_replaced(desk, command, small):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert command("compress small.blind -o pipe --force").status == 0
    assert (os.read(reader, len(small) + 1), Path("pipe").is_fifo()) == (small, True)
    os.close(reader)


def test_decrypted_files_are_private_even_over_a_public_one(desk, command):
    Path("back.png").touch(0o666)
    assert command("decrypt small.blind -k my.key -o back.png --force").status == 0
    assert Path("back.png").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "stored", ["../outside.png", "/outside.png", "..\\outside.png", ".profile", "..", "é" * 300, "a\0b"]
)
def test_a_stored_name_never_chooses_the_folder(desk, command, scan, key, stored):
    Path("in").mkdir()
    Path("in/x.blind").write_bytes(bp.encrypt(scan, key, name=stored, offers="none"))
    before = set(desk.parent.rglob("*"))
    assert command("decrypt in/x.blind -k my.key").status == 0
    [written] = set(desk.parent.rglob("*")) - before
    assert (written.parent, written.suffix, written.name.startswith(".")) == (desk / "in", ".png", False)


@pytest.mark.parametrize("nameless", [True, False])
def test_a_file_appears_only_when_whole_and_loses_a_race(tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)

    def write(name, meanwhile):
        with files.create(tmp_path / name) as file:
            file.write(b"ours")
            assert not (tmp_path / name).exists()
            meanwhile()

    write("calm", lambda: None)
    with pytest.raises(KeyboardInterrupt):
        write("interrupted", lambda: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(bp.FileAccessError, match="already exists"):
        write("contested", lambda: (tmp_path / "contested").write_bytes(b"theirs"))
    assert contents(tmp_path) == {"calm": b"ours", "contested": b"theirs"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_command_stopped_while_writing_leaves_nothing(desk, book, stop):
    if stop == signal.SIGKILL and not hasattr(os, "O_TMPFILE"):
        pytest.skip("only Linux has files without a name")
    Path("book.blind").write_bytes(book)
    before = contents(desk)
    script = f"""
import os, signal, sys
from blindpress.cli.main import main
from blindpress.container.writer import write_page
signal.signal(signal.SIGINT, signal.default_int_handler)
def stop_after_a_page(frame, event, _):
    if event == "return" and frame.f_code is write_page.__code__:
        signal.raise_signal({stop.value})
sys.setprofile(stop_after_a_page)
sys.exit(main(["compress", "book.blind", "-o", "out.blind"]))
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert finished.returncode == (-stop if stop == signal.SIGKILL else 130)
    assert b"Traceback" not in finished.stderr
    assert contents(desk) == before


@pytest.mark.parametrize("line", ["compress small.blind -o out.blind", "decrypt small.blind -k my.key -o out.bmp"])
def test_a_disk_that_fills_leaves_nothing(desk, line):
    before = contents(desk)
    finished = run_command(
        *line.split(),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400)),
    )
    assert finished.returncode == 1
    assert finished.stderr.startswith(b'blindpress: error: cannot write "out.')
    assert contents(desk) == before


def test_it_runs_where_nothing_can_be_cached(desk, tmp_path):
    install = tmp_path / "install"
    shutil.copytree(Path(bp.__file__).parent, install / "blindpress", ignore=shutil.ignore_patterns("__pycache__"))
    for package in install.rglob("__init__.py"):  # Unlike permissions, a file in the way stops root too.
        package.with_name("__pycache__").touch()
    environment = {"PYTHONPATH": str(install), "HOME": os.devnull}
    finished = run_command("encrypt", "page.tif", "-k", "my.key", "--offers", "none", env=environment)
    assert finished.returncode == 0, finished.stderr
    assert bp.verify("page.tif.blind", bp.Key.load("my.key"), against="page.tif").exact
