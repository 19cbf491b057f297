"""Whole files of the pixel layout."""

import gc
import io
import tracemalloc
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import put_together, run_python, take_apart

import blindpress as bp
from blindpress.container.page import StoredPage
from blindpress.lab import samples
from blindpress.schemes.layered.blocks import Blocks
from blindpress.schemes.layered.plan import Plan

HEADER_AND_TAGS = 700
PAGE = samples.document(1100, 850)
PHOTOGRAPH = samples.photograph(150, 203, colour=True)


def round_trip(image, key, **options):
    small = bp.compress(bp.encrypt(image, key, **options))
    result = bp.decrypt(small, key, require="exact")
    np.testing.assert_array_equal(result, image)
    return small


def saved_size(image, format, **options):
    Image.fromarray(image).save(file := io.BytesIO(), format, **options)
    return file.tell()


@settings(max_examples=120)
@given(
    height=st.sampled_from([1, 2, 3, 17, 64, 97]),
    width=st.sampled_from([1, 2, 5, 33, 130]),
    channels=st.integers(1, 4),
    depth=st.sampled_from([2, 5, 8, 10, 12, 16]),
    kind=st.sampled_from(["noise", "constant", "saturated", "smooth"]),
    effort=st.sampled_from(["fast", "default", "max"]),
)
def test_any_raster_comes_back_exactly_and_hardly_grows(key, height, width, channels, depth, kind, effort):
    random, shape, top = np.random.default_rng(height * width), (height, width, channels), 2**depth - 1
    values = {
        "noise": random.integers(0, top + 1, shape),
        "constant": np.full(shape, top // 3),
        "saturated": np.clip(random.normal(top / 2, 4 * top, shape), 0, top),
        "smooth": np.indices(shape).sum(0) * top // sum(shape) ^ random.integers(0, 2, shape),
    }[kind].astype(np.uint8 if depth <= 8 else np.uint16)
    image = values[..., 0] if channels == 1 else values
    assert len(round_trip(image, key, effort=effort)) <= values.size * depth / 8 + HEADER_AND_TAGS


def test_more_effort_gives_a_smaller_page_and_every_effort_beats_group_4(key):
    sizes = [len(round_trip(PAGE, key, effort=effort)) for effort in ("fast", "default", "max")]
    assert saved_size(PAGE, "TIFF", compression="group4") > sizes[0] > sizes[1] > sizes[2]


def test_photographs_and_screenshots_are_smaller_than_png(key):
    screenshot = np.asarray(Image.fromarray(PAGE).convert("RGB").reduce(2)) // np.uint8([1, 2, 3])
    for image in PHOTOGRAPH, screenshot:
        assert len(round_trip(image, key)) < saved_size(image, "PNG", optimize=True)


def test_twelve_bits_stored_in_sixteen_cost_what_twelve_do(key):
    grain = np.random.default_rng(0).integers(0, 16, PHOTOGRAPH.shape[:2], np.uint16)
    twelve = PHOTOGRAPH[..., 1].astype(np.uint16) * 16 + grain
    assert len(round_trip(twelve << 4, key)) == pytest.approx(len(round_trip(twelve, key)), rel=0.03)


def test_the_ciphertext_looks_like_noise_and_the_lengths_are_a_small_share(key):
    assert len(zlib.compress(bp.encrypt(PAGE, key, offers="none"))) > PAGE.size / 8
    full_page = np.block([[samples.document(1188, 864, seed + side) for side in (0, 1)] for seed in (0, 2)])
    small = round_trip(full_page, key)
    _, [(header, sections)] = take_apart(small)
    page = StoredPage(header.geometry, header.model, header.parameters, sections)
    plan = Plan.of(page)
    cut = [section for section in plan.sections(page) if section.is_cut]
    lengths = sum(len(Blocks(each.stage, plan.generation.code).read_lengths(each.coded).encoded) for each in cut)
    assert 0 < lengths < 0.04 * len(small)


@pytest.mark.parametrize("image", [PAGE, PHOTOGRAPH], ids=["page", "photograph"])
def test_each_offer_has_its_listed_size_and_can_be_cut_from_a_better_one(image, key):
    sealed = better = bp.encrypt(image, key)
    for offer in reversed(bp.info(sealed).offers):
        better = bp.compress(better, offer=offer.name)
        assert better == bp.compress(sealed, offer=offer.name)
        assert len(better) == offer.bytes
        if reduction := {"half": 2, "quarter": 4, "eighth": 8}.get(offer.name):
            np.testing.assert_array_equal(bp.decrypt(better, key, smooth=False), image[::reduction, ::reduction])


def test_the_model_infers_the_passes_that_were_not_sent(key):
    sealed = bp.encrypt(PAGE, key)
    rough, draft = (bp.decrypt(bp.compress(sealed, offer=name), key) for name in ("rough", "draft"))
    repeated = PAGE[::2, ::2].repeat(2, 0).repeat(2, 1)
    errors = [np.mean(np.asarray(guess) != PAGE) for guess in (draft, rough, repeated)]
    assert 0 < errors[0] < errors[1] < errors[2] / 3
    assert (draft.exact, draft.verified) == (False, True)


@pytest.mark.parametrize("image", [PAGE[:1000], PHOTOGRAPH], ids=["page without stripes", "photograph"])
def test_a_receipt_gives_what_offers_do_whatever_the_threads(image, key):
    plain = bp.encrypt(image, key, offers="none")
    np.testing.assert_array_equal(bp.decrypt(plain, key), image)
    receipt = bp.receipt(plain, key, threads=1)
    assert receipt == bp.receipt(plain, key, threads=3)
    small = bp.compress(plain, receipt=receipt)
    np.testing.assert_array_equal(bp.decrypt(small, key, threads=2), image)
    assert len(small) == pytest.approx(len(round_trip(image, key)), rel=0.04)


def test_a_stage_that_is_missing_repeated_or_resized_is_an_error(small, key):
    manifest, [(header, sections)] = take_apart(small)
    for forged in [], sections[1:], [*sections, sections[-1]], [*sections[:-1], sections[-1] + b"\0"]:
        with pytest.raises(bp.Error):
            bp.decrypt(put_together(manifest, [(header, forged)]), key)


@pytest.mark.parametrize("offers", ["exact", "all"])
@pytest.mark.parametrize("image", [PAGE, PHOTOGRAPH], ids=["page", "photograph"])
def test_a_page_is_freed_without_waiting_for_the_garbage_collector(image, offers, key):
    round_trip(image, key, offers=offers)
    gc.disable()
    tracemalloc.start()
    try:
        round_trip(image, key, offers=offers)
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert kept < 400_000


def test_a_sender_that_only_encrypts_loads_no_model():
    script = """
import sys, numpy, blindpress as bp
bp.encrypt(numpy.eye(99, dtype=bool), bp.Key.generate().recipient, offers="none")
print(*sys.modules)
"""
    loaded = run_python(script).split()
    assert "blindpress.schemes.layered.owner" in loaded
    assert not [name for name in loaded if ".layered.nn" in name]
