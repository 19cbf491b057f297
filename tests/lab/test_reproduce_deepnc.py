import csv

import numpy as np
import pytest
from PIL import Image

import blindpress as bp
from blindpress.images.quality import psnr_db
from blindpress.lab import samples
from blindpress.lab.audit import deepnc_leaks
from blindpress.lab.audit.stored import first_page
from blindpress.lab.reproduce import deepnc
from blindpress.schemes.deepnc import channel, mix
from blindpress.schemes.deepnc.owner import shrink


def tiles(seed):
    """Return a picture whose edges are unrelated to those of any other seed."""
    return np.random.default_rng(seed).integers(0, 256, (40, 40, 3), np.uint8).repeat(8, 0).repeat(8, 1)


def intercepted(sealed):
    return deepnc_leaks.intercept(first_page(sealed))


@pytest.mark.parametrize(("variance", "floor_db"), [(0, 30), (0.01, 9)])
def test_a_search_breaks_the_mix(key, tmp_path, variance, floor_db):
    picture, store = samples.photograph(320, 320, colour=True), [tiles(seed) for seed in range(6)]
    Image.fromarray(store[4]).save(tmp_path / "reference.png")
    sealed = bp.encrypt(
        picture, key, scheme="deepnc", variant="paper", references=tmp_path, alpha=0.3, allow_leakage=True
    )
    signal, _ = intercepted(channel.add_noise(sealed, variance, seed=0))
    found = deepnc_leaks.search_references(signal, [*store, np.zeros((1, 1, 3), np.uint8)])
    assert found.reference == 4
    assert found.alpha == pytest.approx(0.3, abs=0.02)
    assert psnr_db(shrink(picture, 4), found.picture, 1) > floor_db


def test_in_noise_the_papers_own_equations_favour_an_alpha_that_is_too_high():
    random = np.random.default_rng(0)
    picture, reference = random.uniform(0.3, 0.7, (2, 100_000))

    def errors(variance):
        received = mix.mix(picture, reference, 0.3) + random.normal(0, variance**0.5, picture.shape)
        return [np.mean((mix.unmix(received, reference, alpha) - picture) ** 2) for alpha in (0.2, 0.3, 0.4)]

    assert (np.argmin(errors(0)), np.argmin(errors(0.002))) == (1, 2)


def test_the_pad_shows_nothing(key):
    picture = tiles(0)
    seen = deepnc_leaks.without_the_pad(*intercepted(bp.encrypt(picture, key, scheme="deepnc")))
    assert abs(np.corrcoef(seen.ravel(), shrink(picture, 4).ravel())[0, 1]) < 0.08


def test_every_figure_is_drawn_from_stand_ins(tmp_path, caplog):
    caplog.set_level("INFO", "blindpress")
    report = deepnc.run(None, tmp_path, 1)
    stems = ["figure3", "figure4", "networks", "figure5", "figure6", "pad", "views"]
    assert [figure.picture.stem for figure in report.figures] == stems
    with (tmp_path / "networks.csv").open() as file:
        quiet = {row["curve"]: float(row["psnr_db"]) for row in csv.DictReader(file) if row["variance"] == "0.0"}
    assert 0 < abs(quiet["Bob, DnCNN and VDSR"] - quiet["Bob, our networks"]) < 1.5
    for figure in report.figures:
        with Image.open(figure.picture) as picture:
            assert picture.width > 300
    with (tmp_path / "pad.csv").open() as file:
        scores = {(row["listener"], float(row["variance"])): float(row["psnr_db"]) for row in csv.DictReader(file)}
    assert scores["Bob, pad", 0.1] > scores["Bob", 0.1] > scores["Eve, pad", 0.1]
    verdicts = {comparison.quantity: comparison.holds for comparison in report.comparisons}
    assert (verdicts["Bob's largest lead over Eve"], verdicts["Bob's gain from each step up in alpha"]) == (False, True)
    assert None not in verdicts.values()
    assert "figure3: 0 of 40 done" in caplog.messages
    assert "stand-ins" in report.findings[0]


def test_a_folder_with_too_few_pictures_is_named(tmp_path):
    with pytest.raises(bp.UsageError, match=tmp_path.name):
        deepnc.run(tmp_path, tmp_path, None)
