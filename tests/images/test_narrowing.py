import logging
import tracemalloc
import zlib

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from images.pictures import assert_same, noise, paletted, plain, read, saved, stored, with_metadata
from PIL import Image

from blindpress.container.limits import MAX_METADATA_BYTES
from blindpress.errors import Error, FormatError, ImageError, LimitError
from blindpress.images.info import Colour, Narrowing, Spread
from blindpress.images.narrowing import continuous, narrow, widen
from blindpress.images.packing import deflate, to_steps
from blindpress.images.page import Page, PageInfo
from blindpress.images.quality import psnr_db
from blindpress.images.resolution import Resolution


def narrowed(page, **options):
    raster, info = narrow(page, **options)
    assert raster.samples.flags.c_contiguous
    assert raster.samples.max() < 2**raster.depth
    assert raster.samples.dtype == (np.uint8 if raster.depth <= 8 else np.uint16)
    assert_same([widen(raster.samples, stored(info))], [page])
    return raster


@settings(max_examples=300)
@given(
    data=st.data(),
    channels=st.integers(1, 4),
    maxval=st.sampled_from([1, 3, 100, 255, 1000, 65535]),
    shape=st.sampled_from([(1, 1), (1, 50), (3, 2), (40, 31)]),
    keep_scale=st.booleans(),
)
def test_widen_undoes_narrow(data, channels, maxval, shape, keep_scale):
    values = st.lists(st.integers(0, maxval), min_size=1, max_size=9)
    picks = noise(channels, shape=shape)
    planes = [np.take(data.draw(values), picks[..., channel], mode="wrap") for channel in range(channels)]
    sources = data.draw(st.lists(st.integers(0, channels - 1), min_size=channels, max_size=channels))
    samples = np.dstack([planes[source] for source in sources]).astype(noise(1, maxval).dtype)
    colour = data.draw(st.sampled_from([Colour.PLAIN, Colour.CMYK])) if channels == 4 else Colour.PLAIN
    narrowed(Page(samples, PageInfo(maxval, colour)), keep_scale=keep_scale)


@given(
    st.lists(st.sampled_from([(0, 0, 0, 255), (9, 9, 9, 255), (9, 9, 9, 0), (200, 3, 4, 255)]), min_size=1, max_size=8)
)
def test_palettes_with_repeated_and_missing_entries_keep_their_indices(entries):
    page = plain(1, 7, colour=Colour.PALETTE)
    narrowed(with_metadata(page, palette_steps=to_steps(np.array(entries, np.uint8))))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16"])
def test_black_and_white_gives_the_same_raster_in_any_mode(mode):
    bits = noise(1, 1)
    image = Image.fromarray(bits[..., 0].astype(bool)).convert("L").convert(mode)
    raster = narrowed(*read(saved(image, "TIFF")))
    assert (raster.depth, raster.indexed) == (1, False)
    np.testing.assert_array_equal(raster.samples, bits)


@pytest.mark.parametrize("mode", ["LA", "P", "RGB", "RGBA"])
def test_grey_gives_the_same_raster_in_any_mode(mode):
    grey = noise(shape=(64, 64))
    raster = narrowed(*read(saved(Image.fromarray(grey[..., 0]).convert(mode), "PNG")))
    assert (raster.depth, raster.indexed) == (8, False)
    np.testing.assert_array_equal(raster.samples, grey)


def test_one_coloured_pixel_is_not_missed():
    samples = np.full((700, 700, 4), 255, np.uint8)
    samples[::2, :, :3] = 0
    samples[-1, -2] = 1, 2, 3, 4
    assert narrowed(Page(samples)).depth == 2


@pytest.mark.parametrize("depth", [8, 10, 12])
@pytest.mark.parametrize(
    "store",
    [
        lambda values, depth: values,
        lambda values, depth: values << 16 - depth,
        lambda values, depth: values << 16 - depth | values >> 2 * depth - 16,
        lambda values, depth: np.rint(values * (65535 / (2**depth - 1))),
    ],
    ids=["low", "shifted", "replicated", "scaled"],
)
def test_sensor_data_has_its_true_depth(depth, store):
    values = noise(3, 2**depth - 1, (90, 90))
    raster = narrowed(Page(store(values.astype(np.uint16), depth).astype(np.uint16), PageInfo(65535)))
    assert raster.depth == depth
    np.testing.assert_array_equal(raster.samples, values)


def test_stretched_levels_are_packed_unless_the_scale_must_hold():
    values = noise(1, 99, (64, 64))
    page = Page((values * 2.5).astype(np.uint8))
    np.testing.assert_array_equal(narrowed(page).samples, values)
    np.testing.assert_array_equal(narrowed(page, keep_scale=True).samples, page.samples)


def test_colours_are_numbered_from_dark_to_light():
    page = paletted()
    raster = narrowed(page)
    luma = np.asarray(page.to_pil().convert("L")).ravel()
    assert raster.indexed
    assert (np.diff(luma[np.argsort(raster.samples, axis=None)].astype(int)) >= 0).all()


def test_a_plain_picture_is_described_in_a_few_bytes():
    for maxval in (1, 255):
        (page,) = read(saved(plain(1, maxval).to_pil(), "PNG"))
        assert len(msgspec.msgpack.encode(narrow(page, keep_scale=True)[1])) <= 4


def test_a_large_sheet_takes_under_three_bytes_a_pixel():
    sheet = np.full((3000, 3000, 1), 255, np.uint8)
    sheet[::9] = 0
    tracemalloc.start()
    raster, info = narrow(Page(sheet))
    widen(raster.samples, info)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * sheet.size


def test_an_estimate_past_the_last_level_is_clipped_and_the_resolution_follows_the_size():
    page = Page(noise(1, 4, (64, 64)) * 50, PageInfo(resolution=Resolution(204, 98)))
    raster, info = narrow(page)
    small = widen(np.full((32, 32, 1), 2**raster.depth - 1, np.uint8), info, reduction=2)
    assert (small.samples == 200).all()
    assert small.info.resolution == Resolution(102, 49)


@pytest.mark.parametrize("page", [plain(1, 1), plain(1, 15), plain(3), paletted(), plain(3, 65535), plain(1, 4095)])
def test_continuous_keeps_the_look(page):
    raster, info = continuous(page)
    assert (raster.depth, raster.samples.dtype) == (8, np.uint8)
    result = np.asarray(widen(raster.samples, stored(info)))
    expected = page.to_pil().convert("L" if result.ndim == 2 else "RGB") if page.depth <= 8 else page
    assert psnr_db(result, expected, np.iinfo(result.dtype).max) > 55


def test_continuous_refuses_transparency_and_announces_cmyk(caplog):
    for page in (plain(4), paletted(alpha=0)):
        with pytest.raises(ImageError, match="transparency"):
            continuous(page)
    page = plain(4, colour=Colour.CMYK)
    with caplog.at_level(logging.INFO):
        raster, _ = continuous(page)
    assert "CMYK" in caplog.text
    assert psnr_db(raster.samples, page.to_pil().convert("RGB"), 255) > 45


def test_forged_metadata_is_refused():
    bomb = zlib.compress(bytes(MAX_METADATA_BYTES + 1), 1, -zlib.MAX_WBITS)
    with pytest.raises(LimitError):
        widen(noise(), PageInfo(packed=bomb))
    for info in (PageInfo(packed=b"\xff"), PageInfo(packed=deflate(b"\x01")), PageInfo(colour=Colour.CMYK)):
        with pytest.raises(FormatError):
            widen(noise(), info)


@settings(max_examples=300)
@given(
    channels=st.integers(1, 4),
    top=st.sampled_from([1, 255, 65535]),
    maxval=st.sampled_from([1, 200, 255, 65535]),
    colour=st.sampled_from(Colour),
    palette=st.binary(max_size=8),
    narrowing=st.builds(
        Narrowing,
        table=st.just(b"") | st.binary(max_size=12).map(deflate),
        columns=st.integers(1, 4),
        spread=st.sampled_from(Spread),
        depth=st.integers(1, 16),
        grey=st.booleans(),
        alpha=st.none() | st.integers(0, 65535),
    ),
)
def test_any_description_gives_a_valid_page_or_an_error(channels, top, maxval, colour, palette, narrowing):
    info = PageInfo(maxval, colour, narrowing=narrowing).with_metadata(palette_steps=palette)
    try:
        page = widen(noise(channels, top), info)
    except Error:
        return
    assert page.samples.shape[:2] == (13, 21)
    assert page.channels <= 4
    assert page.samples.max() <= maxval
