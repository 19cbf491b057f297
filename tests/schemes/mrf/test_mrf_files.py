import contextlib
import dataclasses
import io

import msgspec
import numpy as np
import pytest
from support import flipped, put_together, take_apart

import blindpress as bp
from blindpress.codes.ldpc.graph import LIFT
from blindpress.container.page import Geometry
from blindpress.container.reader import Container
from blindpress.lab import samples
from blindpress.lab.audit import mrf_leaks
from blindpress.lab.audit.stored import first_page
from blindpress.lab.reproduce.mrf_points import AS_IN_THE_PAPER
from blindpress.schemes.mrf import relay
from blindpress.schemes.mrf.layout import levels_of
from blindpress.schemes.mrf.options import Encrypt
from blindpress.schemes.mrf.owner import parameters_for
from blindpress.schemes.mrf.sections import WHOLE, Entry, Held, Length, Menu, Plan

PICTURE = samples.photograph(100, 100, seed=1) >= 128
NOISE = np.random.default_rng(0).random((150, 131)) < 0.5


@pytest.fixture(scope="module")
def offered(key):
    return bp.encrypt(PICTURE, key, scheme="mrf", offers="all")


@pytest.fixture(scope="module")
def unmeasured(key):
    return bp.encrypt(PICTURE, key, scheme="mrf", offers="none")


def header_of(file):
    return msgspec.msgpack.decode(take_apart(file)[1][0][1][0], type=Menu | Held)


def with_sections(file, change):
    manifest, [(header, sections)] = take_apart(file)
    return put_together(manifest, [(header, change(sections))])


@pytest.mark.parametrize("preset", ["paper", "tuned"])
@pytest.mark.parametrize(
    "page",
    [PICTURE, NOISE, np.ones((1, 1), bool), np.ones((140, 133), bool), NOISE.reshape(-1, 1), NOISE.reshape(2, -1)],
    ids=["picture", "noise", "1x1", "blank", "column", "strip"],
)
def test_the_default_is_exact_and_twice_equals_once(page, preset, key):
    sealed = bp.encrypt(page, key, scheme="mrf", preset=preset)
    small = bp.compress(sealed)
    assert bp.compress(small) == small
    assert len(small) == bp.info(sealed).offers[-1].bytes < len(sealed)
    for file in sealed, small:
        result = bp.decrypt(file, key)
        np.testing.assert_array_equal(np.asarray(result), page)
        assert (result.exact, result.verified) == (True, True)


def test_the_tuned_preset_shrinks_a_page_further_than_the_papers(key):
    page = samples.document(1600, 1400)[:360, :500]
    paper, tuned = (bp.compress(bp.encrypt(page, key, scheme="mrf", preset=name)) for name in ("paper", "tuned"))
    np.testing.assert_array_equal(np.asarray(bp.decrypt(tuned, key)), page)
    assert header_of(tuned).entry.plan.bits < 0.9 * header_of(paper).entry.plan.bits < 0.4 * page.size


def test_lower_offers_are_lossy_and_as_good_as_the_owner_recorded(offered, key):
    assert [offer.name for offer in bp.info(offered).offers] == [f"rd0.{tenth}" for tenth in range(1, 10)] + ["exact"]
    errors = {}
    for name in "rd0.1", "rd0.5", "rd0.9":
        small = bp.compress(offered, offer=name)
        result = bp.decrypt(small, key)
        assert (result.exact, result.verified) == (False, True)
        errors[name] = np.mean(np.asarray(result) != PICTURE)
        assert bp.qualities(offered, key)[name] == pytest.approx(-10 * np.log10(errors[name]))
        with pytest.raises(bp.OfferError, match="start from the file that encrypt wrote"):
            bp.compress(small)
    assert 0.1 > errors["rd0.1"] > errors["rd0.5"] > errors["rd0.9"]


@pytest.mark.parametrize("sampler", ["uniform", "random", "block", "pixel"])
def test_any_rate_can_be_offered(sampler, key):
    sealed = bp.encrypt(PICTURE, key, scheme="mrf", sampler=sampler, rd=0.637, rc=0.8, seed=9)
    small = bp.compress(sealed, rd=0.637)
    assert header_of(small).entry.plan.lengths[0].rows == round(6370 * 0.2 / 32)
    assert np.mean(np.asarray(bp.decrypt(small, key)) != PICTURE) < 0.02
    with pytest.raises(bp.OfferError, match=r"encrypt it with --rd 0\.65"):
        bp.compress(sealed, rd=0.65)


def test_a_receipt_gives_an_exact_cut_and_the_same_margin_every_time(unmeasured, key):
    with pytest.raises(bp.OfferError, match="give a receipt"):
        bp.compress(unmeasured)
    receipt = bp.receipt(unmeasured, key)
    small = bp.compress(unmeasured, receipt=receipt)
    assert header_of(small).entry.plan.bits < 0.8 * PICTURE.size
    assert bp.compress(unmeasured, receipt=bp.receipt(unmeasured, key)) == small  # Or a relay could average it away.
    assert bp.compress(small, receipt=receipt) == bp.compress(small) == small
    np.testing.assert_array_equal(np.asarray(bp.decrypt(small, key, require="exact")), PICTURE)


def test_a_blind_cut_gives_the_picture_or_too_few_bits(unmeasured, key):
    decoded = []
    for code_rate in [0, *np.linspace(0.6, 0.999, 15).tolist()]:
        small = bp.compress(unmeasured, rc=code_rate)
        assert bp.compress(small, rc=code_rate) == small
        with contextlib.suppress(bp.TooFewBitsError):
            np.testing.assert_array_equal(np.asarray(bp.decrypt(small, key)), PICTURE)
            decoded.append(code_rate)
    assert decoded[:2] == [0, 0.6]
    assert max(decoded) < 0.95


def test_a_blind_cut_that_satisfies_its_checks_with_the_wrong_picture_is_refused(key):
    """A blank page satisfies every check of a page whose only ink is a codeword."""
    page = np.zeros((64, 64), np.uint8)
    (level,) = levels_of(parameters_for(Encrypt())[0], page == 0)
    graph = level.graph(1)
    page.ravel()[level.places[LIFT * graph.columns[:2] + graph.shifts[:2]]] = 1
    assert not level.encode(level.bits(page), Length(0, 1)).any()
    small = bp.compress(bp.encrypt(page == 1, key, scheme="mrf", offers="none"), rc=0.995, doping=0)
    with pytest.raises(bp.TooFewBitsError):
        bp.decrypt(small, key)


@pytest.mark.parametrize("preset", ["paper", "tuned"])
def test_a_budget_without_offers_is_kept_and_buys_more_with_more(preset, key):
    page = samples.document(1600, 1400)[:360, :400]
    sealed, errors = bp.encrypt(page, key, scheme="mrf", preset=preset, offers="none"), []
    for bpp in 0.25, 0.45, 1.2:
        small = bp.compress(sealed, bpp=bpp)
        assert 8 * len(small) <= bpp * page.size
        assert bp.compress(small, bpp=bpp) == small
        errors.append(np.mean(np.asarray(bp.decrypt(small, key)) != page))
    assert errors[0] > errors[1] >= errors[2] == 0


def test_the_relay_sees_sizes_and_no_map_of_the_ink(key):
    text = samples.document(300, 400)[32:192]
    blank = np.ones_like(text)
    top, bottom = (
        header_of(bp.encrypt(np.vstack(halves), key, **AS_IN_THE_PAPER, preset="tuned")).entries[-1].plan.lengths
        for halves in ((text, blank), (blank, text))
    )
    assert [each.bits for each in top] == pytest.approx([each.bits for each in bottom], rel=0.15)

    one, other = (take_apart(bp.encrypt(blank, key, scheme="mrf"))[1][0][1] for _ in range(2))
    assert np.unpackbits(np.frombuffer(one[1], np.uint8)).mean() == pytest.approx(0.5, abs=0.01)
    assert one[1] != other[1]


@pytest.mark.parametrize("offer", [None, "exact", "rd0.5"])
def test_no_rewritten_section_gives_another_picture(offer, offered, key):
    file = bp.compress(offered, offer=offer) if offer else offered
    expected, (_, [(_, (header, bits))]) = np.asarray(bp.decrypt(file, key)), take_apart(file)
    changes = [[flipped(header, at, bit), bits] for at in range(len(header)) for bit in (0, 5)]
    changes += [[header, flipped(bits, at, 7)] for at in range(0, len(bits), len(bits) // 6)]
    changes += [[header], [header, bits[:-1]], [header, bits + b"\0"], [header, bits, b""], [b"", bits]]
    accepted = 0
    for sections in changes:
        rewritten = with_sections(file, lambda _, new=sections: new)
        with contextlib.suppress(bp.Error):
            bp.compress(rewritten)
        with contextlib.suppress(bp.Error):
            np.testing.assert_array_equal(np.asarray(bp.decrypt(rewritten, key)), expected)
            accepted += 1
    assert accepted <= (offer is not None)  # The flag that marks a cut as blind only chooses between two errors.


@pytest.mark.parametrize("lengths", [[(8, 0)], [(10_008, 0)], [(0, 400)], [(0, 50), (0, 50)]])
def test_lengths_that_do_not_fit_the_page_never_reach_the_decoder(lengths, offered, key):
    plan = Plan(WHOLE, tuple(Length(*each) for each in lengths))
    header = msgspec.msgpack.encode(Held(Entry(plan, bytes(16)), blind=False))
    with pytest.raises(bp.DamagedError, match="do not fit"):
        bp.decrypt(with_sections(offered, lambda _: [header, bytes(plan.bits // 8)]), key)


def test_a_page_past_the_limit_is_refused_before_any_work(offered):
    (_, page), *_ = Container(io.BytesIO(offered)).pages()
    with pytest.raises(bp.LimitError, match="default scheme"):
        relay.offers(dataclasses.replace(page, geometry=Geometry(20_000, 20_000, 1, 1)))


@pytest.mark.parametrize(
    "options",
    [{"preset": "tuned", "delta": 3}, {"rd": 0}, {"rd": float("nan")}, {"prior": 1}, {"rc": 0.5, "offers": "none"}],
)
def test_settings_that_make_no_sense_are_refused(options, key):
    with pytest.raises(bp.UsageError):
        bp.encrypt(PICTURE, key, scheme="mrf", **options)


def test_lengths_vary_with_the_key_unless_the_shortest_are_allowed(scan, key):
    def sizes(**options):
        files = (bp.encrypt(scan, key, scheme="mrf", preset="tuned", **options) for _ in range(4))
        return {tuple(mrf_leaks.offered_bits(first_page(file))) for file in files}

    with pytest.raises(bp.LeakageError):
        sizes(lengths="shortest")
    (shortest,), padded = sizes(lengths="shortest", allow_leakage=True), sizes()
    assert len(padded) > 1
    assert all(sum(each) < 1.3 * sum(shortest) for each in padded)
