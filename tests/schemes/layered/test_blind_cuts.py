"""Cuts that the relay guesses, for pages that nobody has measured."""

import numpy as np
import pytest

import blindpress as bp
from blindpress.lab import samples

LEVELS = ["eighth", "quarter", "half", "rough", "draft", "exact"]
PAGE = samples.document(900, 700, seed=5)
PHOTO = samples.photograph(200, 301, seed=6, colour=True)


def cut_and_open(picture, key, bpp):
    """Return the level that a blind cut gives, having checked its size and its pixels."""
    cut = bp.compress(bp.encrypt(picture, key, offers="none"), bpp=bpp)
    assert bp.info(cut).bpp <= bpp
    result = bp.decrypt(cut, key, smooth=False)
    assert (result.verified, result.exact) == (True, result.offer == "exact")
    step = {"eighth": 8, "quarter": 4, "half": 2}.get(result.offer, 1)
    known = 2 if result.offer in ("rough", "draft") else 1
    assert np.array_equal(np.asarray(result)[::known, ::known], picture[:: step * known, :: step * known])
    return LEVELS.index(result.offer)


def test_a_document_gets_finer_with_the_rate_and_is_exact_below_a_bit_a_pixel(key):
    levels = [cut_and_open(PAGE, key, bpp) for bpp in (0.03, 0.24, 0.85)]
    assert levels[0] < levels[1] <= levels[2] == LEVELS.index("exact")
    assert levels[1] >= LEVELS.index("half")  # Kept as it is, that level would take 0.25.


def test_a_photograph_gets_a_level_for_less_than_its_ciphertext(key):
    assert cut_and_open(PHOTO, key, 5.5) == LEVELS.index("half")


@pytest.mark.parametrize("kind", [bool, np.uint8, np.uint16])
def test_noise_gives_the_level_that_was_kept_whole(key, kind):
    depth = 1 if kind is bool else 8 * np.dtype(kind).itemsize
    noise = np.random.default_rng(0).integers(0, 2**depth, (400, 401)).astype(kind)
    assert cut_and_open(noise, key, 0.6 * depth) < LEVELS.index("exact")
    assert cut_and_open(noise, key, 1.1 * depth) == LEVELS.index("exact")


def test_a_guess_that_fails_is_lossy_and_gets_no_receipt(key):
    cut = bp.compress(bp.encrypt(np.random.default_rng(0).random((400, 400)) < 0.5, key, offers="none"), bpp=0.6)
    with pytest.raises(bp.OfferError, match="lossy"):
        bp.decrypt(cut, key, require="exact")
    with pytest.raises(bp.TooFewBitsError, match="no receipt"):
        bp.receipt(cut, key)


def test_the_cut_depends_on_the_size_alone(key):
    files = [bp.encrypt(picture, key, offers="none") for picture in (PAGE, np.roll(PAGE, 99, 0) & PAGE)]
    headers = [len(file) - bp.info(file).pages[0].bytes for file in files]
    cuts = [bp.compress(file, max_bytes=size + 9000) for file, size in zip(files, headers, strict=True)]
    assert bp.info(cuts[0]).pages == bp.info(cuts[1]).pages


def test_cutting_again_drops_levels_and_too_small_a_size_is_refused(key):
    cut = bp.compress(bp.encrypt(PAGE, key, offers="none"), bpp=0.6)
    assert bp.compress(cut, bpp=0.6) == cut
    assert not bp.decrypt(bp.compress(cut, max_bytes=len(cut) - 50), key).exact
    with pytest.raises(bp.OfferError, match="smallest picture"):
        bp.compress(bp.encrypt(PAGE, key, offers="none"), max_bytes=700)
