"""Documents that finish secret stripes early."""

from dataclasses import replace

import numpy as np
import pytest
from schemes.layered import roles
from scipy.ndimage import gaussian_filter

import blindpress as bp
from blindpress.container.page import Geometry
from blindpress.lab import samples
from blindpress.schemes.layered import generations
from blindpress.schemes.layered.layouts.pyramid.layout import Lattice
from blindpress.schemes.layered.layouts.striped.layout import StripedPyramid, Stripes
from blindpress.schemes.layered.plan import Plan

PAGE = samples.document(1031, 523)


def typeset():
    """Strew a dozen ragged glyphs over a page, at any offset."""
    random, page = np.random.default_rng(0), np.ones((1024, 512), bool)
    glyphs = gaussian_filter(random.normal(size=(12, 20, 15)), (0, 1.2, 1.2)) > 0
    for top in range(4, 990, 31):
        for left in range(4, 480, 22):
            page[top:, left + random.integers(4) :][:20, :15] = glyphs[random.integers(12)]
    return page


def sendings(layout, ranks, chosen=lambda _: True):
    counts = np.zeros((layout.geometry.height, layout.geometry.width, 1), int)
    for current in (current for stage in layout.stages for current in stage.passes if isinstance(current, Lattice)):
        rows = current.numbers(ranks) if isinstance(current, Stripes) else np.arange(current.rows)
        assert len(rows) * current.columns == current.size > 0
        counts[current.within()][rows] += chosen(current)
    return counts[..., 0]


@pytest.mark.parametrize("shape", [(256, 8), (263, 13), (511, 70), (2303, 9), (2304, 31), (140_003, 8)])
def test_every_pixel_is_sent_once_wherever_the_stripes_start(shape):
    layout, random = StripedPyramid(Geometry(*shape, 1, 1)), np.random.default_rng(0)
    for starts in np.zeros(8 * layout.periods, int), random.integers(2, size=8 * layout.periods):
        assert (sendings(layout, layout.ranks(starts)) == 1).all()


def test_every_row_is_about_as_likely_to_be_finished_first():
    layout = StripedPyramid(Geometry(2376, 8, 1, 1))
    draws = (layout.ranks(np.unpackbits(np.full(layout.periods, byte, np.uint8))) for byte in range(256))
    firsts = [sendings(layout, ranks, lambda one: getattr(one, "ranks", [1])[0] == 0)[:, 1] for ranks in draws]
    np.testing.assert_allclose(np.mean(firsts, axis=0), 0.117, atol=0.006)


def test_glyphs_that_repeat_cost_far_less_than_without_stripes(key):
    page = typeset()
    striped, unmeasured = bp.compress(bp.encrypt(page, key)), bp.encrypt(page, key, offers="none")
    np.testing.assert_array_equal(bp.decrypt(striped, key), page)
    assert len(striped) < 0.8 * len(bp.compress(unmeasured, receipt=bp.receipt(unmeasured, key)))


def test_only_a_page_whose_glyphs_repeat_is_striped():
    blots = np.ones((1024, 512), bool)
    blots[:200] = gaussian_filter(np.random.default_rng(0).normal(size=(200, 512)), 0.8) > -0.3
    layouts = [Plan.of(roles.encrypt(page)[0]).layout for page in (typeset(), blots)]
    assert [isinstance(layout, StripedPyramid) for layout in layouts] == [True, False]


def test_the_lower_offers_remain_whatever_the_threads(key):
    sealed = bp.encrypt(PAGE, key, threads=3)
    assert bp.info(sealed).pages[0].model == generations.current("default")[StripedPyramid].digest.hex()
    assert [offer.name for offer in bp.info(sealed).offers] == ["eighth", "quarter", "half", "rough", "draft", "exact"]
    for offer, step in ("eighth", 8), ("half", 2), ("exact", 1):
        result = bp.decrypt(bp.compress(sealed, offer=offer), key, smooth=False, threads=1)
        np.testing.assert_array_equal(result, PAGE[::step, ::step])
    rough, draft = (np.asarray(bp.decrypt(bp.compress(sealed, offer=offer), key)) for offer in ("rough", "draft"))
    np.testing.assert_array_equal(rough[1::2, 1::2], PAGE[1::2, 1::2])
    assert 0 < np.mean(draft != PAGE) < np.mean(rough != PAGE) < 0.01
    np.testing.assert_array_equal(bp.decrypt(sealed, key), PAGE)


@pytest.mark.parametrize("geometry", [(255, 523, 1, 1), (1031, 7, 1, 1), (1031, 523, 1, 8), (1031, 523, 3, 1)])
def test_a_page_that_cannot_be_striped_is_refused(geometry):
    page = roles.encrypt(PAGE)[0]
    assert isinstance(Plan.of(page).layout, StripedPyramid)
    with pytest.raises(bp.DamagedError):
        Plan.of(replace(page, geometry=Geometry(*geometry)))
