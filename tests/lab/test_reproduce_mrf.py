import csv

import numpy as np
import pytest
from PIL import Image

import blindpress as bp
from blindpress.lab import samples
from blindpress.lab.reproduce import mrf, mrf_figures, mrf_points


def points(*pairs):
    return [mrf_points.Point("", size, size, error, np.ones((1, 1), bool)) for size, error in pairs]


def test_methods_are_compared_at_equal_sizes():
    steep = points((0.1, 0.09), (0.2, 0.04), (0.3, 0.05), (0.4, 0))
    assert mrf_points.front(steep) == ([0.1, 0.2, 0.4], [0.09, 0.04, 0])
    errors = mrf_figures.mean_errors({"steep": steep, "flat": points((0.2, 0.02), (0.4, 0))})
    assert errors == pytest.approx({"steep": 0.02, "flat": 0.01})


def test_the_reproduction_writes_every_figure_from_decoded_files(tmp_path):
    (tmp_path / "data/inner").mkdir(parents=True)
    Image.fromarray(samples.photograph(200, 200, seed=1)).save(tmp_path / "data/inner/lena.png")
    report = mrf.run(tmp_path / "data", tmp_path, threads=1)

    assert {figure.picture.stem for figure in report.figures} == {f"figure{number}" for number in range(12, 16)}
    with Image.open(tmp_path / "figure13.gif") as film:
        assert film.n_frames > 2
    with (tmp_path / "figure13.csv").open() as file:
        errors = [float(row["ber"]) for row in csv.DictReader(file)]
    assert errors[-1] < 0.05 < errors[0] <= 0.5
    with (tmp_path / "figure15.csv").open() as file:
        exact = [row for row in csv.DictReader(file) if row["setting"] in ("exact", "lossless")]
    assert len(exact) == 4
    assert all(float(row["ber"]) == 0 < float(row["payload_bpp"]) <= float(row["file_bpp"]) < 1.5 for row in exact)
    assert report.comparisons[0].paper.startswith("0.381 bpp")
    assert all((row.holds is None) == (row.paper == "not given") for row in report.comparisons)
    assert report.comparisons[-1].holds  # No codec shrinks ciphertext.


def test_a_picture_of_sixteen_bits_is_read_like_one_of_eight(tmp_path):
    grey = samples.photograph(100, 100)
    grey[0, 0] = 255
    Image.fromarray(grey * np.uint16(257)).save(tmp_path / "boat.png")
    assert np.mean(mrf.find_pictures(tmp_path)["boat"] != (grey >= 128)) < 0.02


def test_a_folder_without_the_pictures_is_refused(tmp_path):
    with pytest.raises(bp.UsageError, match="holds none of lena"):
        mrf.run(tmp_path, tmp_path, threads=1)
