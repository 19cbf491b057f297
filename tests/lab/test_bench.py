import csv
import itertools
import json
import re
import shutil
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from PIL import Image

from blindpress.lab import samples
from blindpress.lab.bench import codecs
from blindpress.lab.bench.measure import Row, measure
from blindpress.lab.bench.summary import tables
from blindpress.lab.bench.timing import Stopwatch
from blindpress.lab.pictures import read_pictures

OUTSIDERS = """
import io, numpy as np

class Coarse:
    name = "=coarse $_$"
    def accepts(self, picture): return picture.dtype == np.uint8
    def encrypt(self, picture):
        picture ^= 255
        return picture
    def cuts(self, sealed): return {"4 bits": {"drop": 4}, "2 bits": {"drop": 6}}
    def compress(self, sealed, drop=1):
        np.savez_compressed(file := io.BytesIO(), sealed >> drop << drop)
        return file.getvalue()
    def decrypt(self, small): return np.load(io.BytesIO(small))["arr_0"] ^ 255

class Liar(Coarse):
    def cuts(self, sealed): return {"exact": {}}
"""


@pytest.fixture
def folder(desk, scan):
    (desk / "set").mkdir()
    Image.fromarray(scan).save("set/page.png")
    Image.fromarray(samples.photograph(128, 160)).save("set/hill.png")
    (desk / "set/notes.txt").write_text("not an image")
    return desk


@pytest.fixture
def outsiders(folder, monkeypatch):
    (folder / "theirs.py").write_text(OUTSIDERS)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.delitem(sys.modules, "theirs", raising=False)


def saved_rows():
    with Path("out/results.csv").open(encoding="utf-8", newline="") as file:
        return {(row["image"], row["method"], row["cut"]): row for row in csv.DictReader(file)}


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (2, 3, 3), (20, 4), (31, 17, 2), (31, 17, 3), (31, 17, 4)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_codec_is_exact_on_what_it_accepts(shape, dtype):
    noise = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    for picture, kind in itertools.product([noise, np.atleast_3d(noise)[..., 0] > 99], codecs.LOSSLESS):
        if kind(1).accepts(picture):
            assert next(measure(kind(1), "noise", picture, Stopwatch())).row.exact


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_a_document_is_a_document_however_it_is_saved(scan, mode):
    (picture,) = read_pictures(Image.fromarray(scan).convert(mode))
    assert picture.dtype == bool
    np.testing.assert_array_equal(picture, scan)


def test_a_plaintext_codec_that_loses_pixels_is_left_out(caplog):
    class Dimming(codecs.Png):
        def encrypt(self, picture):
            return picture // 2

    assert not list(measure(Dimming(1), "hill", samples.photograph(16, 16), Stopwatch()))
    assert "PNG did not give back the pixels of hill" in caplog.text


def test_a_run_that_compiles_is_not_timed():
    ticks, double = iter([0, 50, 50, 53, 53, 55]), numba.njit(lambda x: 2 * x)
    stopwatch = Stopwatch(2, lambda: next(ticks))
    assert stopwatch.time(lambda: double(4)) == (8, 2)
    assert stopwatch.first_run_seconds == 48


def test_ratios_cover_only_the_images_that_both_methods_have():
    def row(image, method, size, seconds=None, threads=1):
        times = {"compress_seconds": seconds, "decrypt_seconds": seconds and 1}
        common = {"kind": "document", "pixels": 800, "exact": True, "blind": method == "ours"}
        return Row(image=image, method=method, bytes=size, threads=seconds and threads, **common, **times)

    rows = [row("a", "ours", 10, 1), row("b", "ours", 30, 1), row("a", "ours", 10, 0.25, threads=2)]
    rows += [row("a", "G4", 40, 3), row("b", "G4", 40, 5), row("b", "elsewhere", 20)]
    _, ratios, threads = tables(rows)
    assert ratios.lines[1:] == [
        ["ours", "G4", "1", "2", "0.500", "0.750", "0.40", "4.00"],
        ["ours", "elsewhere", "1", "1", "1.500", "1.500", "", ""],
    ]
    assert threads.lines[1:] == [["ours", "2", "1", "", "4.00", "1.00", "1.60"]]


def test_jpeg_2000_is_not_charged_for_the_bytes_that_it_leaves_unused():
    picture, rival = samples.photograph(128, 160), codecs.LossyJpeg2000(1, [0.5, 0.6])
    under, over = (trip.row for trip in measure(rival, "hill", picture, Stopwatch()))
    between = (under.bpp + over.bpp) / 2
    assert rival.psnr_db_at(picture, between) == pytest.approx((under.psnr_db + over.psnr_db) / 2, abs=0.1)
    assert rival.psnr_db_at(picture, under.bpp + 0.005) > under.psnr_db


def test_the_default_run_prints_whole_files_and_writes_nothing(folder, command, small):
    before = set(folder.rglob("*"))
    finished = command("bench set")
    assert finished.status == 0
    assert "notes.txt" in finished.err
    size = re.search(r"set/page.png +layered default +1 +([\d,]+)", finished.out)[1]
    assert int(size.replace(",", "")) == pytest.approx(len(small), rel=0.15)
    for codec in ("G4", "PNG", "JPEG XL", "JPEG-LS", "JPEG 2000"):
        assert re.search(rf"^layered default +{codec} ", finished.out, re.MULTILINE)
    assert set(folder.rglob("*")) == before


def test_every_scheme_and_offer_is_saved_and_charted(folder, command):
    finished = command("bench set --scheme all --offers all --variance 0 0.1 -o out")
    assert finished.status == 0, finished.err
    rows = saved_rows()
    half, rough, exact = (rows["set/page.png", "layered default (all)", cut] for cut in ("half", "rough", "exact"))
    assert 0.1 > float(half["error_rate"]) > float(rough["error_rate"]) > float(exact["error_rate"]) == 0
    assert float(rows["set/page.png", "mrf (all)", "rd0.5"]["error_rate"]) > 0
    clean, noisy = (float(rows["set/hill.png", "deepnc", f"noise {variance}"]["psnr_db"]) for variance in (0, 0.1))
    assert clean > noisy > 15
    sparse, rival = (rows["set/hill.png", method, "1 bpp"] for method in ("sparse", "JPEG 2000 lossy"))
    assert 0.9 < float(sparse["bpp"]) <= 1
    assert float(sparse["jpeg2000_psnr_db"]) == pytest.approx(float(rival["psnr_db"]), abs=0.5)
    result = json.loads((folder / "out/grey-deepnc.json").read_text())
    assert result["results"]["psnr-rgb"] == [clean, noisy]
    assert {"name", "description", "command", "version", "machine"} < result.keys()
    charts = {"document-error-bpp", "document-size-time", "grey-psnr-bpp", "grey-psnr-noise", "grey-size-time"}
    assert {path.stem for path in folder.glob("out/*.png")} == charts


def test_an_outsider_is_measured_against_the_untouched_picture_and_its_name_stays_text(outsiders, command):
    assert command("bench set/hill.png --method theirs:Coarse -o out").status == 0
    row = saved_rows()["hill.png", "'=coarse $_$", "4 bits"]
    assert float(row["psnr_db"]) == pytest.approx(29.2, abs=1)  # Errors spread evenly from 0 to 15.
    assert row["exact"] == "False"


def test_a_false_claim_of_exactness_stops_the_run(outsiders, command):
    finished = command("bench set --method theirs:Liar -o out")
    assert finished.status == 1
    assert "did not give back the pixels of set/hill.png" in finished.err
    assert not Path("out").exists()


def test_published_sizes_are_matched_by_name_pixels_and_folder_and_labelled(folder, command):
    lines = ["set image codec pixels bytes", "other page.png jb 51200 1", "set page.png jb 51200 777"]
    lines += ["set hill.png jb 99 2", "set ALL jb 51200 3"]
    Path("sizes.tsv").write_text("\r\n".join(lines).replace(" ", "\t"), encoding="utf-8-sig")
    assert command("bench set --published sizes.tsv -o out").status == 0
    published = {key: row["bytes"] for key, row in saved_rows().items() if "jb" in key[1]}
    assert published == {("set/page.png", "jb (published)", "exact"): "777"}


def test_results_are_replaced_only_when_forced_and_need_no_matplotlib(folder, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert ".[plot]" in command("bench set/page.png -o out").err
    assert command("bench set/hill.png -o out").status == 1
    assert {key[0] for key in saved_rows()} == {"page.png"}
    assert command("bench set/hill.png -o out --force").status == 0
    assert {key[0] for key in saved_rows()} == {"hill.png"}


@pytest.mark.parametrize(
    "line",
    [
        "absent",
        "my.key",
        "set --repeats 0",
        "set --threads 0",
        "set --bpp nan",
        "set --variance -1",
        "set --threads 2 --cpu-time",
        "set --method absent:Class",
        "set --method json:loads",
        "set --published page.tif",
        "set -o page.tif --force",
    ],
)
def test_bad_input_is_refused_before_any_work(folder, command, line):
    finished = command(f"bench {line}")
    assert finished.status in (1, 2)
    assert "error:" in finished.err
    assert not finished.out


def test_a_jpeg_file_is_measured_whole(desk, command):
    Image.fromarray(samples.photograph(256, 320, colour=True)).save("photo.jpg", quality=95)
    assert command("bench photo.jpg --effort fast -o out").status == 0
    rows = {row["method"]: row for row in csv.DictReader((desk / "out/results.csv").read_text().splitlines())}
    assert rows.keys() - {"Lepton"} == {"layered fast", "JPEG XL"}
    assert all(row["kind"] == "jpeg" and int(row["bytes"]) < Path("photo.jpg").stat().st_size for row in rows.values())


@pytest.mark.parametrize("colour", [False, True])
def test_avif_trades_size_for_quality(colour):
    picture = samples.photograph(65, 97, colour=colour)
    rows = [trip.row for trip in measure(codecs.Avif(1), "", picture, Stopwatch())]
    assert all(a.bytes < b.bytes and a.psnr_db < b.psnr_db < 60 for a, b in itertools.pairwise(rows))


@pytest.mark.skipif(not shutil.which("cjb2"), reason="needs DjVuLibre")
def test_djvu_is_exact(scan):
    (trip,) = measure(codecs.DjVu(1), "", scan, Stopwatch())
    assert trip.row.bytes < scan.size / 16
    np.testing.assert_array_equal(trip.restored, scan)
