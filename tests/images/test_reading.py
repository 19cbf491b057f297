import io
import os
import struct
import tempfile
import warnings
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from images.pictures import assert_same, noise, paletted, plain, read, saved, shown, trip, written
from PIL import Image

from blindpress.errors import FileAccessError, ImageError, LimitError, UsageError
from blindpress.images.formats.contract import LOSSY
from blindpress.images.page import Page, PageInfo
from blindpress.images.reading import open_image
from blindpress.images.resolution import Resolution
from blindpress.images.writing import default_suffix


def tiff(samples, **settings):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **settings)
    return file.getvalue()


def test_every_way_to_give_an_image_reads_the_same(tmp_path):
    bits = noise(1, 1)[..., 0].astype(bool)
    data = saved(bits, "PNG")
    path = tmp_path / "really a png.jpg"
    path.write_bytes(data)
    reading_end, writing_end = os.pipe()
    os.write(writing_end, data)
    os.close(writing_end)
    with os.fdopen(reading_end, "rb") as pipe, Image.open(path) as image:
        ways = [path, str(path), data, io.BytesIO(data), pipe, image, np.asarray(image), np.asfortranarray(bits)]
        assert_same(read(ways), [plain(1, 1)] * len(ways))
    with open_image(path) as source:
        assert (source.info.name, source.info.format) == (path.name, "png")


def test_a_tiff_is_read_from_a_file_that_has_no_name():
    with tempfile.TemporaryFile() as file:
        Image.new("L", (3, 2), 7).save(file, "TIFF")
        file.seek(0)
        with open_image(file) as source:
            assert [np.asarray(page).tolist() for page in source] == [[[7, 7, 7]] * 2]


def test_a_name_that_is_not_unicode_is_kept(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.png")
    path.write_bytes(saved(noise(), "PNG"))
    with open_image(path) as source:
        assert source.info.name == path.name


@pytest.mark.parametrize("page", [plain(1, 1), plain(1, 15), plain(1, 65535), plain(2), plain(3), paletted(alpha=9)])
def test_arrays_and_images_are_those_that_pillow_reads(page):
    data = written([page], "png")
    image = Image.open(io.BytesIO(data))
    np.testing.assert_array_equal(np.asarray(page), np.asarray(image), strict=True)
    assert page.to_pil().mode == image.mode
    np.testing.assert_array_equal(page.to_pil().convert("RGBA"), image.convert("RGBA"))


@pytest.mark.parametrize(
    ("image", "error", "words"),
    [
        (np.full((4, 4), 0.5), ImageError, "whole numbers"),
        (np.zeros((3, 9, 9), np.uint8), ImageError, "list"),
        (np.zeros((0, 4), np.uint8), LimitError, "no samples"),
        (Image.new("F", (2, 2)), ImageError, "mode F"),
        ([], UsageError, "empty"),
        (7, UsageError, "int"),
        (b"", ImageError, "empty"),
        (b"Dear Sir", ImageError, "known image format"),
        ("no such file.png", FileAccessError, "no such file.png"),
        (tiff(np.full((4, 4), 0.5, np.float32)), ImageError, "float32"),
        (tiff(noise(3), photometric="cielab"), ImageError, "CIELAB"),
        (Page(noise(), PageInfo(100)), ImageError, "maxval"),
        (Page(noise(), PageInfo(orientation=9)), ImageError, "<= 8"),
        (b"P2 2 1 9\n3 10", ImageError, "outside"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_taken_is_refused_by_name(image, error, words):
    with pytest.raises(error, match=words):
        read(image)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "JPEG", "GIF", "WEBP", "BMP", "PPM", "PDF"])
def test_a_file_that_is_cut_short_is_refused(format):
    data = saved(noise(3, shape=(64, 64)), format)
    for length in (20, len(data) // 2, len(data) - 100):
        with pytest.raises(ImageError):
            read(data[:length])


def test_a_tiff_that_lost_its_last_pages_is_refused():
    image = Image.fromarray(noise(3))
    data = saved(image, "TIFF", save_all=True, append_images=[image])
    with pytest.raises(ImageError, match="cut short"):
        read(data[: len(data) // 2])


def test_too_many_pixels_are_refused_from_the_header():
    side = 40_000
    header = b"IHDR" + struct.pack(">II5B", side, side, 1, 0, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + zlib.crc32(header).to_bytes(4)
    bmp, jpeg, gif, tif = (bytearray(saved(noise(), format)) for format in ("BMP", "JPEG", "GIF", "TIFF"))
    struct.pack_into("<II", bmp, 18, side, side)
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, side, side)
    struct.pack_into("<HH", gif, 6, side, side)
    struct.pack_into("<I", tif, 18, side)
    struct.pack_into("<I", tif, 30, side)
    for data in (png, bmp, jpeg, gif, tif, b"P4 %d %d\n" % (side, side)):
        with pytest.raises(LimitError, match="pixels"):
            open_image(data)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "JPEG", "GIF", "WEBP", "BMP"])
def test_pillows_own_limit_neither_applies_nor_changes(format, monkeypatch):
    data = saved(noise(3), format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
        trip(data)
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_sixteen_bits_survive_in_png(channels):
    samples = noise(channels, 65535)
    result = imagecodecs.png_decode(trip(imagecodecs.png_encode(samples)))
    np.testing.assert_array_equal(result.reshape(samples.shape), samples)


@pytest.mark.parametrize(
    "settings",
    [{"bigtiff": True}, {"byteorder": ">"}, {"tile": (16, 16)}, {"compression": "lzw", "predictor": True}],
)
@pytest.mark.parametrize("planar", [False, True])
def test_sixteen_bits_survive_in_any_layout_of_tiff(settings, planar):
    samples = noise(3, 65535)
    laid_out = np.moveaxis(samples, 2, 0) if planar else samples
    data = tiff(laid_out, photometric="rgb", planarconfig="separate" if planar else "contig", **settings)
    np.testing.assert_array_equal(read(data)[0].samples, samples)
    np.testing.assert_array_equal(tifffile.imread(io.BytesIO(trip(data))), laid_out)


@pytest.mark.parametrize("compression", ["raw", "packbits", "tiff_ccitt", "group3", "group4"])
@pytest.mark.parametrize("photometric", [0, 1])
def test_faxes_of_either_polarity_keep_their_look_and_their_oblong_pixels(compression, photometric):
    bits = noise(1, 1)[..., 0].astype(bool)
    data = saved(bits, "TIFF", compression=compression, dpi=(204, 98), tiffinfo={262: photometric}, strip_size=9)
    (page,) = read(data)
    np.testing.assert_array_equal(page, bits)
    assert page.info.resolution == Resolution(204, 98)
    result = Image.open(io.BytesIO(trip(data)))
    assert (result.info["compression"], result.info["dpi"], result.tag_v2[262]) == ("group4", (204, 98), photometric)
    np.testing.assert_array_equal(result, bits)


@pytest.mark.parametrize(
    ("data", "samples", "maxval"),
    [
        (b"P1\n# hello\n3 1\n101", [0, 1, 0], 1),
        (b"P2\r\n3 1\r\n1000\r\n0 7 # mid\r\n1000\r\n", [0, 7, 1000], 1000),
        (b"P3 1 1 9 1 2 3", [1, 2, 3], 9),
        (b"P4 3 1\n\xa0", [0, 1, 0], 1),
        (b"P5 2 1 1023\n\x03\xff\x00\x0a", [1023, 10], 1023),
        (b"P5\r\n2 1\r\n255\r\n\x0a\x0d", [10, 13], 255),
        (b"P6 1 1 100\n\x0a\x20#\n", [10, 32, 35], 100),
    ],
)
def test_netpbm_keeps_its_maxval(data, samples, maxval):
    for (page,) in (read(data), read(trip(data))):
        assert (page.samples.ravel().tolist(), page.info.maxval) == (samples, maxval)


def test_a_netpbm_file_of_several_images_keeps_them_all():
    data = b"P5\n1 1\n255\n\x07P6\n1 1\n9\n\x01\x02\x03"
    assert len(read(data)) == 2
    assert trip(data) == data


def test_heic_is_turned_once_and_keeps_its_depth():
    tags = Image.Exif()
    tags[274] = 6
    file = io.BytesIO()
    pillow_heif.from_bytes("RGB;16", (64, 32), noise(3, 65535, (32, 64)).tobytes()).save(file, exif=tags.tobytes())
    (page,) = read(file.getvalue())
    assert (page.samples.shape, page.depth, page.info.orientation) == ((64, 32, 3), 10, 1)
    assert shown(trip(file.getvalue()))[0].shape == (64, 32, 4)


@pytest.mark.parametrize(
    ("mode", "format", "settings", "suffix", "lossy"),
    [
        ("RGB", "JPEG", {}, ".png", True),
        ("CMYK", "JPEG", {}, ".tif", True),
        ("RGB", "WEBP", {}, ".png", True),
        ("RGB", "WEBP", {"lossless": True}, ".webp", False),
        ("RGB", "TIFF", {"compression": "jpeg"}, ".tif", True),
        ("P", "GIF", {}, ".gif", False),
        ("P", "BMP", {}, ".bmp", False),
        ("L", "PPM", {}, ".pgm", False),
    ],
)
def test_the_default_format_shows_what_the_source_did(mode, format, settings, suffix, lossy):
    data = saved(Image.fromarray(noise(3)).convert(mode), format, **settings)
    with open_image(data) as source:
        assert (default_suffix(source.info), source.account().obstacle == LOSSY) == (suffix, lossy)
    again = trip(trip(data))
    assert Image.open(io.BytesIO(again)).mode == mode
    np.testing.assert_array_equal(shown(again), shown(data))
