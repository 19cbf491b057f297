"""Any folder comes back as it was, and exit status 0 means that it will."""

import json
import os
import shutil
from pathlib import Path

import pytest
from images.pictures import saved
from originals.sources import fax, photo

FILES = {
    "fax.tif": fax(),
    "a/b/photo.png": saved(photo(), "PNG"),
    "a/b/photo.png.blind/inside": b"a folder has the name of an output",
    "a/wrong extension.png": fax(),
    "a/notes": b"no extension",
    "earlier.blind": b"not ours",
    "empty": b"",
    ".hidden/.0123456789abcdef.partial": b"named like an unfinished output",
    " odd\\name:\n\x1b. ": b"odd",
    os.fsdecode(b"caf\xe9"): b"Latin-1",
    "é" * 127 + "a": b"the longest name",
    "é" * 127 + "b": b"and its twin",
}


def snapshot(folder):
    return {
        path.relative_to(folder): path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
        for path in Path(folder).rglob("*")
    }


@pytest.fixture
def batch(desk, command):
    for number, (name, data) in enumerate(FILES.items()):
        (path := Path("papers", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        os.utime(path, ns=(0, (number - 2) * 10**17 + 123))
    Path("papers/a/nothing here").mkdir()
    return lambda line, *words: command(line, *words, "-k", "my.key", "--threads", "1")


@pytest.mark.parametrize("flags", [[], ["--opaque-names"]])
def test_a_folder_comes_back_with_its_names_and_times(batch, flags):
    for expected in ("13 done", "0 done, 13 already done"):
        assert expected in batch("encrypt papers -o sealed --keep-bytes --compress", *flags).err
        verified = batch("verify sealed --against papers --json")
        assert (verified.status, verified.err.endswith("13 identical\n")) == (0, True)
        assert {json.loads(line)["fidelity"] for line in verified.out.splitlines()} == {"identical"}
        assert batch("decrypt sealed -o back").status == 0
        assert snapshot("back") == snapshot("papers")


def test_verify_fails_for_each_original_that_has_no_true_copy(batch):
    batch("encrypt papers -o sealed --exclude a/b --exclude *.tif")
    assert batch("verify sealed --against papers --exclude a/b --exclude *.tif").status == 0
    Path("papers/a/notes").write_bytes(b"no extensioN")
    shutil.copyfile("sealed/empty.blind", "sealed/earlier.blind.blind")
    verified = batch("verify sealed --against papers --json")
    failed = {line["input"] for line in map(json.loads, verified.out.splitlines()) if line["status"] == "failed"}
    assert verified.status == 1
    assert failed == {"fax.tif", *(name for name in FILES if "a/b/" in name), "a/notes.blind", "earlier.blind.blind"}


def test_files_are_picked_by_their_stored_names(batch):
    batch("encrypt papers -o sealed --opaque-names")
    assert batch("decrypt sealed -o back --match *.tif --match a/b/*.png").status == 0
    assert {str(path) for path, held in snapshot("back").items() if held} == {"fax.tif", "a/b/photo.png"}
    assert batch("decrypt sealed -o none --match *.doc").status == 1
