"""The table of generations grows by rows, and a layout by a folder, while old pages stay as they were."""

from dataclasses import replace

import numpy as np
import pytest
from schemes.layered import roles
from schemes.layered.toy.layout import ToyLayout
from support import take_apart

import blindpress as bp
from blindpress.container.page import Geometry, StoredPage
from blindpress.lab import samples
from blindpress.schemes.layered import generations, receiver, relay
from blindpress.schemes.layered.generations import GENERATIONS
from blindpress.schemes.layered.layouts.pyramid.layout import DocumentPyramid, Pyramid
from blindpress.schemes.layered.nn import weights
from blindpress.schemes.layered.plan import Plan

PAGE = samples.document(200, 256, seed=1)
GREY = samples.photograph(120, 150) // 16 * 4 + 90


@pytest.fixture
def add_row(monkeypatch):
    def add(like, **changes):
        row = replace(generations.current("default")[like], number=200, **changes)
        monkeypatch.setattr(generations, "GENERATIONS", [*GENERATIONS, row])

    return add


@pytest.fixture
def toy(add_row):
    add_row(Pyramid, layout=ToyLayout, model="model.Histogram", settings=8)


def test_every_row_has_its_own_name_and_its_weights():
    assert len({(row.number, row.digest) for row in GENERATIONS}) == len(GENERATIONS)
    assert all(weights.load(row.weights).arrays for row in GENERATIONS)


def test_every_row_is_held_to_a_stored_cut(pytestconfig):
    """Only a cut runs the model, so only a cut shows that a feature or a setting has been edited."""
    held = set()
    for path in (pytestconfig.rootpath / "tests").rglob("*.blind"):
        if not path.name.startswith("broken") and bp.info(path).scheme == "layered":
            for header, sections in take_apart(path.read_bytes())[1]:
                plan = Plan.of(page := StoredPage(header.geometry, header.model, header.parameters, sections))
                held |= {plan.generation for section in plan.sections(page) if section.is_cut}
    assert held == set(GENERATIONS)


def test_a_second_generation_takes_new_pages_and_leaves_old_ones_alone(add_row, monkeypatch):
    first = generations.current("default")[DocumentPyramid]
    old = roles.encrypt(PAGE)[0]
    old_cut = roles.cut(old, offer="exact")
    add_row(DocumentPyramid, settings=replace(first.settings, sure_llr=100), code=first.code._replace(step=5), parts=3)
    new = roles.cut(roles.encrypt(PAGE)[0], offer="exact")
    assert (old.parameters, new.parameters) == (bytes([first.number]), bytes([200]))
    assert new.sections != old_cut.sections == roles.cut(old, offer="exact").sections
    for page in old_cut, new:
        np.testing.assert_array_equal(roles.restore(page).samples[..., 0], PAGE)

    monkeypatch.undo()
    with pytest.raises(bp.FormatError, match=r"generation 200 .* upgrade"):
        roles.restore(new)


def test_speed_is_no_part_of_the_format(monkeypatch):
    page, row = roles.cut(roles.encrypt(PAGE)[0], offer="exact"), generations.current("default")[DocumentPyramid]
    hasty = replace(row, speed=replace(row.speed, head_start=-20, threads_from_bits=0))
    monkeypatch.setattr(generations, "GENERATIONS", [hasty])
    assert roles.size(roles.cut(roles.encrypt(PAGE)[0], offer="exact")) > roles.size(page)
    np.testing.assert_array_equal(roles.restore(page).samples[..., 0], PAGE)


@pytest.mark.parametrize(("picture", "channels", "depth"), [(PAGE, 3, 1), (PAGE, 1, 8), (GREY, 1, 1)])
def test_a_page_that_does_not_suit_its_generation_is_refused(picture, channels, depth):
    page = replace(roles.encrypt(picture, "none")[0], geometry=Geometry(*picture.shape, channels, depth))
    with pytest.raises(bp.DamagedError, match="do not suit"):
        roles.restore(page)


def test_a_new_layout_gets_offers_and_truncation_points(toy):
    page, private = roles.encrypt(GREY)
    assert [offer.name for offer in relay.offers(page)] == ["sketch", "coarse", "exact"]
    exact, coarse = (roles.cut(page, offer=name) for name in ("exact", "coarse"))
    assert roles.size(coarse) < roles.size(exact) < 0.6 * GREY.size
    assert (roles.restore(exact, private).exact, roles.restore(coarse, private).offer) == (True, "coarse")
    for cut in page, exact, coarse:  # The two lowest bits are all alike.
        np.testing.assert_array_equal(roles.restore(cut, private).samples[..., 0], GREY)
    assert Plan.of(roles.encrypt(PAGE)[0]).generation in GENERATIONS


def test_a_new_layout_gets_receipts_and_pulls_but_no_guesses(toy):
    page, private = roles.encrypt(GREY, "none")
    cut = roles.cut(page, receipt=receiver.measure(page, private, roles.SECRETS, roles.WORKERS))
    np.testing.assert_array_equal(roles.restore(cut, private).samples[..., 0], GREY)
    pulled, answers = roles.pull(page, private)
    assert pulled.sections == page.sections
    assert sum(answers) < 0.75 * GREY.size
    assert roles.cut(page, max_bytes=GREY.size // 2).sections == page.sections[:1]
    with pytest.raises(bp.OfferError, match="the smallest picture takes"):
        roles.cut(page, max_bytes=GREY.size // 9)
