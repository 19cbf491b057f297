"""The wavelet layout, through whole files."""

import dataclasses
import itertools

import numpy as np
import pytest
from PIL import Image
from support import flipped, put_together, run_python, take_apart

import blindpress as bp
from blindpress.container.page import TAG_BYTES, StoredPage
from blindpress.images.quality import psnr_db
from blindpress.lab import samples
from blindpress.schemes.layered.layout import PREVIEWS
from blindpress.schemes.layered.plan import Plan

PHOTO = samples.photograph(150, 203, seed=2, colour=True)
GREY = PHOTO[..., 1].copy()


@pytest.fixture(scope="module")
def offered(key):
    return bp.encrypt(PHOTO, key, offers="all")


def names(file):
    return [offer.name for offer in bp.info(file).offers]


def plan_of(file):
    ((header, sections),) = take_apart(file)[1]
    page = StoredPage(header.geometry, header.model, header.parameters, sections)
    return Plan.of(page), Plan.of(page).sections(page)


def with_section(file, index, section):
    manifest, ((header, sections),) = take_apart(file)
    sections[index] = section
    return put_together(manifest, [(header, sections)])


def deep(picture, depth):
    grain = np.random.default_rng(0).integers(1 << depth - 8, size=picture.shape)
    return (picture.astype(np.uint16) << depth - 8 | grain).astype(np.uint16)


PICTURES = {
    "grey": GREY,
    "grey and alpha": np.dstack([GREY, GREY[::-1]]),
    "colour and alpha": np.dstack([PHOTO, GREY[::-1]]),
    "12 bits in 16": deep(GREY, 12),
    "16-bit colour": deep(PHOTO[:65, :67], 16),
    "4 bits in 8": GREY // 16 * 17,
    "one row": GREY.reshape(1, -1),
    "one column": PHOTO[:40].reshape(-1, 1, 3),
    "two columns": GREY.reshape(-1, 2)[:5001],
    "saturated": np.clip(GREY.astype(int) * 6 - 600, 0, 255).astype(np.uint8),
}


@pytest.mark.parametrize("name", PICTURES)
def test_every_kind_of_picture_has_lossy_offers_and_an_exact_one(name, key):
    picture = PICTURES[name]
    sealed = bp.encrypt(picture, key, offers="all")
    for file in sealed, bp.compress(sealed):
        result = bp.decrypt(file, key, require="exact")
        np.testing.assert_array_equal(result, picture)
    best = names(sealed)[-2]
    lossy = bp.decrypt(bp.compress(sealed, offer=best), key)
    assert (lossy.offer[0], lossy.exact, lossy.verified) == ("q", False, True)
    assert psnr_db(lossy, picture, int(picture.max())) > (25 if "4 bits" in name else 35)


@pytest.mark.parametrize("effort", ["fast", "max"])
def test_the_other_efforts_are_exact(effort, key):
    sealed = bp.encrypt(PHOTO[:96, :96], key, offers="all", effort=effort)
    assert "q1" in names(sealed)
    np.testing.assert_array_equal(bp.decrypt(bp.compress(sealed), key), PHOTO[:96, :96])


@pytest.mark.parametrize(
    "picture",
    [
        np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8),
        np.random.default_rng(0).integers(65536, size=(64, 64), dtype=np.uint16),
        np.full((64, 64, 3), 77, np.uint8),
        np.full((1, 1), 200, np.uint8),
        PHOTO[:2, :3],
        samples.document(100, 120),
        Image.fromarray(PHOTO).quantize(64),
    ],
    ids=["noise", "deep noise", "constant", "one pixel", "tiny", "document", "palette"],
)
def test_pages_that_the_wavelet_would_not_serve_keep_the_pixel_layout(picture, key):
    sealed = bp.encrypt(picture, key, offers="all")
    assert "q1" not in names(sealed)
    assert len(bp.compress(sealed)) < np.asarray(picture).nbytes + 700
    np.testing.assert_array_equal(bp.decrypt(bp.compress(sealed), key), np.asarray(picture))


def test_offers_have_the_sizes_and_qualities_that_were_promised(offered, key):
    recorded, reached = bp.qualities(offered, key), []
    for offer in [offer for offer in bp.info(offered).offers if offer.name[1].isdigit()][::4]:
        file = bp.compress(offered, offer=offer.name)
        result = bp.decrypt(file, key)
        reached.append(psnr_db(result, PHOTO, 255))
        assert (len(file), result.offer) == (offer.bytes, offer.name)
        assert reached[-1] == pytest.approx(recorded[offer.name], abs=0.4)
    assert len(reached) > 4
    assert reached == sorted(reached)


@pytest.mark.parametrize("bpp", [0.5, 1, 2])
def test_little_of_a_budget_is_wasted(offered, bpp):
    assert 0.85 * bpp < bp.info(bp.compress(offered, bpp=bpp)).bpp <= bpp


def test_cutting_in_steps_equals_cutting_at_once(offered):
    exact = bp.compress(offered)
    assert names(exact) == names(offered)
    for name in names(offered):
        assert bp.compress(exact, offer=name) == bp.compress(offered, offer=name)
    lossy = bp.compress(exact, bpp=2)
    assert 2 < len(names(lossy)) < len(names(offered)) / 2
    for name in names(lossy):
        assert bp.compress(lossy, offer=name) == bp.compress(offered, offer=name)


@pytest.mark.parametrize(("offer", "reduction"), PREVIEWS.items())
def test_a_preview_is_a_smooth_reduction_and_can_be_cut_again(offered, key, offer, reduction):
    preview = bp.compress(offered, offer=offer)
    result, smooth = bp.decrypt(preview, key), Image.fromarray(PHOTO).reduce(reduction)
    assert (result.offer, result.exact, result.verified) == (offer, False, True)
    assert psnr_db(result, smooth, 255) > 31
    assert len(preview) == next(each.bytes for each in bp.info(offered).offers if each.name == offer)
    for name in names(preview):
        assert bp.compress(preview, offer=name) == bp.compress(offered, offer=name)
    assert np.shape(bp.decrypt(bp.compress(offered, max_bytes=len(preview)), key)) == PHOTO.shape


def test_a_preview_must_end_its_page(offered, key):
    *_, last = take_apart(bp.compress(offered, offer="eighth"))[1][0][1]
    place = len(plan_of(bp.compress(offered, offer="eighth"))[1]) - 1
    with pytest.raises(bp.DamagedError, match="follows"):
        bp.decrypt(with_section(bp.compress(offered), place, last), key)


@pytest.mark.parametrize("name", ["grey", "colour and alpha", "12 bits in 16"])
def test_no_gap_in_the_ladder_is_wide(key, name):
    sizes = np.array([offer.bytes for offer in bp.info(bp.encrypt(PICTURES[name], key, offers="all")).offers])
    assert max(sizes[1:] / np.maximum(sizes[:-1], 1000)) < 1.3


def test_a_lossy_file_refuses_what_it_no_longer_holds(offered, key):
    lossy = bp.compress(offered, bpp=1)
    for request in {}, {"offer": names(offered)[-2]}, {"max_bytes": 500}:
        with pytest.raises(bp.OfferError):
            bp.compress(lossy, **request)
    with pytest.raises(bp.OfferError):
        bp.decrypt(lossy, key, require="exact")


def test_a_relay_cannot_pass_one_truncation_point_off_as_another(offered, key):
    plan, _ = plan_of(offered)
    stage = next(stage for stage in plan.layout.stages if len(stage.points) > 1)
    first, second = (bp.compress(offered, offer=name) for name, _ in stage.points[:2])
    forged = dataclasses.replace(plan_of(first)[1][-1], tag=plan_of(second)[1][-1].tag)
    with pytest.raises(bp.TamperedError):
        bp.decrypt(with_section(first, -1, forged.encode()), key)


def test_no_change_to_a_section_gives_another_picture(offered, key):
    file = bp.compress(offered, bpp=0.6)
    sections, picture = take_apart(file)[1][0][1], np.asarray(bp.decrypt(file, key))
    places = [(TAG_BYTES, bit) for bit in range(8)] + [(0, 0), (TAG_BYTES + 1, 0), (TAG_BYTES + 3, 5), (-2, 0)]
    refused = 0
    for index, place in itertools.product((0, -1), places):
        try:
            result = bp.decrypt(with_section(file, index, flipped(sections[index], *place)), key)
        except bp.Error:
            refused += 1
        else:
            np.testing.assert_array_equal(result, picture)
    assert refused >= 22


def test_a_relay_refuses_a_malformed_list_of_truncation_points(offered):
    index, section = next((index, section) for index, section in enumerate(plan_of(offered)[1]) if section.points)
    name = plan_of(offered)[0].layout.stages[index].points[0][0]
    wrong = section.points[0]._replace(cut_bytes=section.points[0].cut_bytes + 1)
    for data in section.encode()[:25], dataclasses.replace(section, points=(wrong, *section.points[1:])).encode():
        with pytest.raises(bp.DamagedError):
            bp.compress(with_section(offered, index, data), offer=name)


def test_threads_change_nothing(key):
    picture = samples.photograph(300, 540, seed=1)
    file = bp.compress(bp.encrypt(picture, key, offers="all", threads=3), bpp=0.5)
    np.testing.assert_array_equal(bp.decrypt(file, key, threads=1), bp.decrypt(file, key, threads=2))


def test_lengths_stay_a_small_share_of_an_exact_file(offered):
    assert sum(len(section.coded) for section in plan_of(offered)[1]) < 0.04 * len(bp.compress(offered))


def test_clear_and_opaque_areas_stay_so(key):
    rows, columns = np.indices(GREY.shape)
    radius = np.hypot(rows - 75, columns - 100)
    alpha = np.clip(255 * (60 - radius) / 2, 0, 255).astype(np.uint8)
    file = bp.compress(bp.encrypt(np.dstack([PHOTO, alpha]), key, offers="all"), bpp=1)
    restored = np.asarray(bp.decrypt(file, key))[..., 3]
    assert (restored[radius > 64] == 0).all()
    assert (restored[radius < 54] == 255).all()


def test_the_relay_loads_no_model(offered, tmp_path):
    (tmp_path / "in.blind").write_bytes(offered)
    script = "import sys, blindpress as bp; bp.compress(sys.argv[1], offer='q2'); print(*sys.modules)"
    loaded = run_python(script, tmp_path / "in.blind").split()
    assert "blindpress.schemes.layered.cuts" in loaded
    assert not [name for name in loaded if "layered.nn" in name or name.startswith("blindpress.crypto")]
