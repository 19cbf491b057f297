"""Taking JPEG streams apart and rebuilding them, against libjpeg and against an encoder written from the standard."""

import contextlib
import io
import itertools

import imagecodecs
import msgspec
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from images.reference_jpeg import Habits, encode, random_blocks
from PIL import Image

import blindpress as bp
from blindpress.images.jpeg.coefficients import Coefficients
from blindpress.images.jpeg.pixels import pixels
from blindpress.images.jpeg.recipe import Recipe, rebuild, take_apart
from blindpress.images.jpeg.scans import Choices
from blindpress.images.jpeg.writing import write
from blindpress.lab import samples

PHOTO = samples.photograph(75, 101, seed=3, colour=True)
PROGRESSION = [
    ((0, 1, 2), 0, 0, 0, 1),
    *(((i,), *band, 0, 2) for i in range(3) for band in ((1, 5), (6, 63))),
    *(((i,), 1, 63, low + 1, low) for low in (1, 0) for i in range(3)),
    ((0, 1), 0, 0, 1, 0),
    ((2,), 0, 0, 1, 0),
]
SCRIPTS = [None, [((i,), 0, 63, 0, 0) for i in (2, 0, 1)], PROGRESSION]


def saved(mode="RGB", **options):
    Image.fromarray(PHOTO).convert(mode).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def proved(*streams, **options):
    """Take streams apart, and check that the recipe survives encoding and rebuilds its pieces."""
    coefficients, recipe, pieces = take_apart(streams, **options)
    recipe = msgspec.msgpack.decode(msgspec.msgpack.encode(recipe), type=Recipe)
    assert list(rebuild(coefficients, recipe)) == [s[p.start : p.stop] for s, p in zip(streams, pieces, strict=True)]
    return coefficients, recipe, pieces


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"mode": "L", "quality": 100},
        {"subsampling": "4:2:0", "optimize": True},
        {"subsampling": "4:2:2", "restart_marker_blocks": 3},
        {"subsampling": "4:4:4", "quality": 5, "restart_marker_rows": 1},
        {"keep_rgb": True},
        {"mode": "CMYK"},
        {"qtables": [list(range(200, 392, 3))]},
    ],
    ids=str,
)
def test_libjpeg_files_come_back_and_show_as_libjpeg_shows_them(options, progressive):
    data = saved(**options, progressive=progressive, comment=b"left to the plain bytes")
    coefficients, recipe, (piece,) = proved(data)
    assert b"plain bytes" in data[: piece.start]
    assert data[piece.stop :] == b"\xff\xd9"
    assert set(recipe.skeletons[0].choices) == {Choices()}
    np.testing.assert_array_equal(pixels(coefficients).squeeze(), Image.open(io.BytesIO(data)))
    np.testing.assert_array_equal(Image.open(io.BytesIO(write(coefficients))), Image.open(io.BytesIO(data)))


def test_twelve_bits_and_ycck():
    deep = imagecodecs.jpeg8_encode(np.random.default_rng(0).integers(4096, size=(20, 30), dtype=np.uint16), 100)
    np.testing.assert_array_equal(pixels(proved(deep)[0]).squeeze(), imagecodecs.jpeg8_decode(deep))
    inks = imagecodecs.jpeg8_encode(np.dstack([PHOTO, PHOTO[::-1, :, 0]]), colorspace="CMYK", outcolorspace="YCCK")
    coefficients = proved(inks)[0]
    assert coefficients.rendering.transformed
    np.testing.assert_array_equal(pixels(coefficients), Image.open(io.BytesIO(inks)))
    means = pixels(coefficients)[:72, :96].reshape(9, 8, 12, 8, 4).mean((1, 3))
    assert np.abs(pixels(coefficients, 8)[:9, :12] - means).mean() < 1


@settings(max_examples=60)
@given(
    size=st.tuples(st.integers(1, 50), st.integers(1, 70)),
    sampling=st.lists(st.tuples(st.integers(1, 4), st.integers(1, 4)), min_size=3, max_size=3),
    script=st.sampled_from(SCRIPTS),
    busy=st.sampled_from([0.01, 0.2, 3]),
    habits=st.builds(
        Habits,
        interval=st.sampled_from([0, 1, 5]),
        pad=st.sampled_from([lambda _: 0xFF, lambda _: 0, lambda number: 37 * number + 5]),
        ends_run=st.sampled_from([lambda *_: False, lambda _, run: run == 1, lambda block, _: block % 5 == 2]),
        needless_zeros=st.sampled_from([lambda _: 0, lambda _: 4, lambda block: block % 3]),
        fill=st.sampled_from([b"", b"\xff\xff", b"\0junk", b"\xff\xd3"]),
        late_height=st.sampled_from([None, None, 0, 65535]),
    ),
)
def test_every_choice_of_an_encoder_comes_back(size, sampling, script, busy, habits):
    blocks = random_blocks(*size, sampling, seed=sum(size), busy=busy)
    coefficients = proved(encode(*size, sampling, blocks, script, habits))[0]
    for index, wanted in enumerate(blocks):
        np.testing.assert_array_equal(coefficients.component(index), wanted)
    assert pixels(coefficients).shape == (*size, 3)


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("sampling", [[(1, 4), (1, 1), (1, 2)], [(3, 1), (1, 1), (1, 1)]])
def test_libjpeg_reads_the_reference_encoder_as_we_do(script, sampling):
    habits = Habits(interval=4, ends_run=lambda block, _: block % 3 == 0, needless_zeros=lambda block: block % 2)
    data = encode(37, 45, sampling, random_blocks(37, 45, sampling, seed=0), script, habits)
    np.testing.assert_array_equal(pixels(proved(data)[0]), Image.open(io.BytesIO(data)))


def test_a_habit_costs_no_list():
    blocks = random_blocks(64, 64, [(1, 1)] * 3, seed=0, busy=0.01)
    habits = Habits(interval=9, pad=lambda _: 0, ends_run=lambda _, run: run == 1)
    recipe = proved(encode(64, 64, [(1, 1)] * 3, blocks, PROGRESSION, habits))[1]
    assert {(len(each.padding), each.exceptions) for each in recipe.skeletons[0].choices} == {(1, b"")}


def test_what_follows_the_last_block_is_left_alone():
    data = saved()
    for ending in b"", b"\xff\xd9" + data, data, b"\0" * 9, b"\xff\xc4\xff":
        assert proved(data[:-2] + ending)[2][0].stop == len(data) - 2


def test_a_motion_jpeg_frame_has_the_typical_tables():
    data = saved()
    bare = data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xda") :]
    np.testing.assert_array_equal(proved(bare)[0].blocks, proved(data)[0].blocks)


@pytest.mark.parametrize("layout", [{"rowsperstrip": 32}, {"tile": (32, 48)}, {"tile": (128, 128)}], ids=str)
def test_strips_and_tiles_make_one_picture(layout):
    tifffile.imwrite(file := io.BytesIO(), PHOTO, compression="jpeg", **layout)
    page = tifffile.TiffFile(io.BytesIO(data := file.getvalue())).pages[0]
    streams = [data[start:][:size] for start, size in zip(page.dataoffsets, page.databytecounts, strict=True)]
    np.testing.assert_array_equal(pixels(proved(*streams, size=(75, 101))[0]), page.asarray())
    with pytest.raises(bp.ImageError):
        take_apart([*streams[1:], saved(quality=10)], size=(75, 200))


def test_shared_tables():
    coefficients, *_ = proved(saved(streamtype=2), shared=saved(streamtype=1))
    np.testing.assert_array_equal(pixels(coefficients), Image.open(io.BytesIO(saved())))


@pytest.mark.parametrize(("reduction", "subsampling"), list(itertools.product([2, 4, 8], ["4:4:4", "4:2:0"])))
def test_reductions_are_those_of_libjpeg(reduction, subsampling):
    image = Image.open(io.BytesIO(data := saved(subsampling=subsampling)))
    image.draft("RGB", (101 // reduction, 75 // reduction))
    errors = np.abs(pixels(proved(data)[0], reduction).astype(int) - image)
    assert errors.max() <= 2
    assert errors.mean() < 0.1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (saved()[:-200], "cut short"),
        (saved(restart_marker_rows=1).replace(b"\xff\xd1", b""), "restart markers"),
        (saved().replace(b"\xff\xc0", b"\xff\xc9"), "arithmetic"),
        (saved().replace(b"\x08\x00\x4b\x00\x65", b"\x08\x60\x00\x60\x00"), "too short"),
        (saved().replace(b"\x08\x00\x4b\x00\x65", b"\x08\xff\x00\xff\x00"), "past the limit"),
        (saved(streamtype=2), "quantisation table"),
        (encode(8, 8, [(1, 1)], random_blocks(8, 8, [(1, 1)], 0), [((0,), 0, 0, 0, 0)] * 2), "overlap"),
        (b"\xff\xd8\xff\xd9", "no scan"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_rebuilt_is_refused(data, cause):
    with pytest.raises(bp.Error, match=cause):
        take_apart([data])


def test_damaged_streams_and_forged_recipes_raise_only_our_errors():
    random, data, accepted = np.random.default_rng(0), saved(progressive=True, restart_marker_blocks=9), 0
    coefficients, recipe, _ = proved(data)
    extremes = random.choice(np.int16([-32768, 32767, 0, 1]), coefficients.blocks.shape)
    wild = Coefficients(coefficients.frame, coefficients.rendering, extremes)

    def spoiled(some):
        spoilt = np.frombuffer(some, np.uint8).copy()
        spoilt[random.integers(len(some), size=2)] = random.integers(256, size=2)
        return spoilt.tobytes()

    for _ in range(300):
        with contextlib.suppress(bp.Error):
            list(rebuild(*take_apart([spoiled(data)])[:2]))
        with contextlib.suppress(bp.Error, msgspec.DecodeError):
            (piece,) = rebuild(wild, msgspec.msgpack.decode(spoiled(msgspec.msgpack.encode(recipe)), type=Recipe))
            accepted += len(piece) < 16 * wild.blocks.size
    assert accepted > 20
