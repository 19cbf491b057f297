"""The specification is enough: a decoder written from its pages restores what blindpress encrypts and cuts.

A cut leaves hardly a spare bit, so a decoder whose LLRs stray from the owner's soon fails a tag.
"""

from pathlib import Path

import numpy as np
import pytest
from schemes.layered.second import decoder
from schemes.layered.second.sections import CUT, GUESSED, MEASURED, RAW, UNMEASURED
from support import flipped, put_together, run_python, take_apart

import blindpress as bp
from blindpress.lab import samples
from blindpress.schemes.layered.layouts.pyramid import owner as pyramid
from blindpress.schemes.layered.layouts.striped import owner
from blindpress.schemes.layered.layouts.striped.layout import StripedPyramid

EFFORTS = ["fast", "default", "max"]
VECTORS, RELEASE = Path(__file__).with_name("vectors"), Path(__file__).parents[2] / "release/0.1.0"
# The other layouts are held to their specifications in test_wavelet_specification.py and test_jpeg_layout.py.
STORED = [path for path in sorted(VECTORS.glob("*.blind")) if not path.name.startswith(("wavelet", "jpeg"))]
STORED += [path for kind in ("document", "grey", "colour") for path in sorted(RELEASE.glob(f"{kind}-*-exact.blind"))]


def decode(data, key):
    return decoder.decode(data, key.export().decode().split()[-1])


def assert_restores(picture, key, **options):
    (page,) = decode(bp.compress(bp.encrypt(picture, key, **options)), key)
    assert page.stage == "exact"
    assert CUT in page.forms  # or the model would go untested
    np.testing.assert_array_equal(page.samples, np.atleast_3d(picture))


def assert_agrees(data, key):
    """Both decoders give the same picture from a file that may hold less than all of it."""
    (page,) = decode(data, key)
    np.testing.assert_array_equal(page.samples, np.atleast_3d(bp.decrypt(data, key, smooth=False)))
    return page


def with_last_tag_spoiled(data):
    manifest, [(header, sections)] = take_apart(data)
    return put_together(manifest, [(header, [*sections[:-1], flipped(sections[-1], 0)])])


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_vector(path):
    assert_agrees(path.read_bytes(), bp.Key.load(path.with_name("test.key")))


def test_a_large_document_with_blank_areas_and_specks_that_wake_them(key):
    page = np.ones((701, 643), bool)
    page[:260, :300] = samples.document(260, 300)
    page[400:600, 300:] = ~samples.document(200, 343, seed=1)
    page[650, 100:500] = page[300:600, 151] = False  # rules that the coarser levels miss
    page ^= np.random.default_rng(0).random(page.shape) < 0.0003
    assert_restores(page, key)


def test_an_almost_blank_page_whose_words_are_split_for_their_size_alone(key):
    page = np.ones((640, 640), bool)
    page[301:304, 200:260] = False
    assert_restores(page, key, effort="fast")


@pytest.mark.parametrize("effort", EFFORTS)
def test_a_document_at_each_effort(key, effort):
    assert_restores(samples.document(201, 255), key, effort=effort)


def test_template_matches_of_pixels_that_are_woken_in_tiles_that_were_not_swept(key):
    page = np.ones((203, 237), bool)
    page[:60] = np.tile(samples.document(120, 160)[40:70, 40:119], (2, 3))
    page[151, 20:200] = page[90:190, 101] = False
    page ^= np.random.default_rng(0).random(page.shape) < 0.001
    assert_restores(page, key, effort="max")


@pytest.mark.parametrize("shape", [(523, 59), (2411, 9)])
def test_a_striped_document(key, monkeypatch, shape):
    monkeypatch.setattr(StripedPyramid, "takes", lambda *_: True)
    monkeypatch.setattr(owner, "encrypt", pyramid.encrypt)
    page = np.tile(samples.document(240, 320)[80:121, 60:139], (60, 1))[: shape[0], : shape[1]]
    page ^= np.random.default_rng(0).random(shape) < 0.001
    assert_restores(page, key)


@pytest.mark.parametrize("offer", ["quarter", "half", "rough"])
def test_a_striped_document_that_ends_early(offer):
    cut = bp.compress(VECTORS / "stripes-default.blind", offer=offer)
    assert assert_agrees(cut, bp.Key.load(VECTORS / "test.key")).stage == offer


def test_a_photograph_that_keeps_the_gamut_of_one_channel_and_gives_up_the_others(key):
    picture = samples.photograph(130, 134, colour=True)
    picture[..., 0] = picture[..., 0] // 3 * 3
    assert_restores(picture, key)


def test_paper_is_black_unless_half_of_the_top_is_white(key, scan):
    assert_restores(~scan, key)
    assert_agrees(bp.compress(bp.encrypt(~scan, key), offer="rough"), key)
    halved = scan[:128, :128].copy()
    halved[::8, ::8] = np.arange(16) < 8
    assert_restores(halved, key, effort="fast")


@pytest.mark.parametrize("effort", EFFORTS)
def test_a_grey_photograph_at_each_effort(key, effort):
    assert_restores(samples.photograph(131, 141), key, effort=effort)


@pytest.mark.parametrize("effort", EFFORTS)
def test_a_colour_photograph_at_each_effort(key, effort):
    assert_restores(samples.photograph(101, 111, colour=True), key, effort=effort)


@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_at_16_bits(key, channels):
    coarse = np.dstack([samples.photograph(45, 51, colour=True), samples.photograph(45, 51, seed=1)])[..., -channels:]
    fine = np.random.default_rng(0).integers(0, 256, coarse.shape, np.uint16)
    assert_restores(256 * coarse.astype(np.uint16) + fine, key)


@pytest.mark.parametrize("depth", [12, 13, 16])
def test_residuals_too_great_to_keep_at_depths_around_12(key, depth):
    random, coarse = np.random.default_rng(0), samples.photograph(75, 81).astype(np.uint16) << depth - 8
    picture = coarse + random.integers(0, 2 ** (depth - 8), coarse.shape, np.uint16)
    picture[random.random(picture.shape) < 0.01] = 2**depth - 1
    assert_restores(picture, key)


def test_differences_that_swing_as_far_as_16_bits_allow(key):
    random = np.random.default_rng(0)
    picture = random.integers(0, 2**16, (81, 91, 3), np.uint16)  # many levels, so that the page is not narrowed
    picture[30:] = 65535 * random.integers(0, 2, (51, 91, 1)) ^ [0, 65535, 0]
    assert_restores(picture, key)


def test_a_grid_that_repeats_and_takes_the_fit_past_32_bits(key):
    grid = np.zeros((260, 260), np.uint8)
    grid[::10] = grid[:, ::10] = 255
    grid[-2:] = np.arange(260) % 256  # every level, so that the page is not narrowed
    assert_restores(grid, key, effort="fast")


@pytest.mark.parametrize("effort", ["default", "max"])
@pytest.mark.parametrize("shape", [(1, 2999), (2999, 1), (2, 701), (499, 9)])
def test_strips_with_empty_passes_and_margins_wider_than_the_page(key, shape, effort):
    assert_restores(np.resize(samples.photograph(60, 100, colour=True)[..., 2], shape), key, effort=effort)
    assert_restores(np.resize(np.arange(397) % 150 > 8, shape), key, effort=effort)


@pytest.mark.parametrize("offer", ["quarter", "rough", "draft"])
def test_a_document_that_ends_early_is_smaller_or_inferred(key, sealed, offer):
    assert assert_agrees(bp.compress(sealed, offer=offer), key).stage == offer


@pytest.mark.parametrize(("offers", "form"), [("none", UNMEASURED), ("exact", MEASURED)])
def test_pages_that_are_not_cut(key, scan, offers, form):
    speck = np.eye(3, dtype=bool)
    first, second = decode(bp.encrypt([scan, speck], key, offers=offers), key)
    assert (first.forms[-1], second.forms[-1]) == (form, RAW if form == MEASURED else form)
    np.testing.assert_array_equal(first.samples[..., 0], scan)
    np.testing.assert_array_equal(second.samples[..., 0], speck)


def test_a_blind_cut_ends_before_a_stage_that_fails(key, scan):
    blind = bp.compress(bp.encrypt(scan, key, offers="none"), bpp=0.7)
    whole = assert_agrees(blind, key)
    assert (whole.stage, whole.forms[-1]) == ("exact", GUESSED)
    assert assert_agrees(with_last_tag_spoiled(blind), key).stage == "draft"


def test_a_wrong_tag_is_noticed(key, sealed):
    with pytest.raises(ValueError, match="the tag of exact fails"):
        decode(with_last_tag_spoiled(sealed), key)


def test_the_second_decoder_borrows_nothing(pytestconfig):
    script = "import sys, schemes.layered.second.decoder; print(*sys.modules)"
    loaded = run_python(script, cwd=pytestconfig.rootpath / "tests").split()
    assert "pyrage" in loaded
    assert not {"blindpress", "numba"} & set(loaded)
