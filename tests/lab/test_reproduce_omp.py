import csv

import pytest
from PIL import Image

import blindpress as bp
from blindpress.lab.reproduce import omp, omp_synthetic


def test_secure_omp_is_plain_omp_on_the_papers_trials():
    trials = omp_synthetic.run_trials()
    assert trials.same_supports() == 10_000
    assert trials.largest_difference() < 1e-9
    plain, skewed = (trials.relative_error(method) for method in (omp_synthetic.PLAIN, omp_synthetic.SKEWED))
    assert plain[:3].max() < 0.01
    assert (skewed[2:] > 1.5 * plain[2:]).all()


def test_every_figure_is_drawn_from_a_stand_in(tmp_path):
    report = omp.run(None, tmp_path, None)
    assert [figure.picture.stem for figure in report.figures] == [*(f"figure{n}" for n in range(3, 9)), "leaks"]
    for figure in report.figures:
        with Image.open(figure.picture) as picture:
            assert picture.width > 300
    with (tmp_path / "figure8.csv").open() as file:
        *rows, _, by_the_paper = csv.DictReader(file)
    models = {(row["method"], row["paper_ratio"]): row for row in rows}
    assert float(by_the_paper["ratio_of_atoms"]) == pytest.approx(0.049, rel=0.02)
    assert float(by_the_paper["ratio"]) == pytest.approx(0.049 * 256 / 64, rel=0.02)
    assert [comparison.holds for comparison in report.comparisons[:4]] == [True] * 4
    for ratio in "0.049", "0.375":
        secure, plain = models["secure OMP", ratio], models["OMP", ratio]
        assert float(secure["psnr_db"]) == pytest.approx(float(plain["psnr_db"]), abs=0.01)
        assert 0.98 * float(ratio) < float(secure["ratio"]) <= float(ratio)
    assert "stand-in" in report.findings[0]


def test_a_folder_without_the_picture_is_named(tmp_path):
    with pytest.raises(bp.UsageError, match="barbara"):
        omp.run(tmp_path, tmp_path, None)
