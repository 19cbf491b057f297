import io
import weakref

import imagecodecs
import numpy as np
import pytest
import tifffile
from images.pictures import assert_same, noise, paletted, plain, read, saved, shown, trip, with_metadata, written
from PIL import Image, ImageSequence, PngImagePlugin
from PIL.ExifTags import IFD
from PIL.TiffImagePlugin import IFDRational

from blindpress.errors import ImageError, UsageError
from blindpress.images.formats import ifd
from blindpress.images.info import Colour
from blindpress.images.page import FileInfo, Page
from blindpress.images.resolution import Resolution
from blindpress.images.writing import format_for, write_image

FORMATS = ["png", "tiff", "pdf", "pbm", "pgm", "ppm", "pnm", "bmp", "gif", "webp"]
PROFILE = imagecodecs.cms_profile("adobergb")
# Each kind of page, with the formats that must refuse it.
KINDS = {
    "bilevel": (plain(1, 1), ""),
    "bilevel as RGB": (Page(noise(1, 1).repeat(3, axis=2) * 255), ""),
    "grey 2": (plain(1, 3), "pbm"),
    "grey 8": (plain(), "pbm"),
    "grey with a key": (with_metadata(plain(), transparent=(int(noise()[0, 0, 0]),)), "pbm pgm ppm pnm"),
    "grey and alpha": (plain(2), "pbm pgm ppm pnm gif"),
    "palette": (paletted(), "pbm pgm"),
    "palette 2": (paletted(3), "pbm pgm"),
    "palette with a key": (paletted(alpha=0), "pbm pgm ppm pnm"),
    "palette with alpha": (paletted(alpha=99), "pbm pgm ppm pnm gif"),
    "RGB": (plain(3), "pbm pgm gif"),
    "RGBA": (plain(4), "pbm pgm ppm pnm gif"),
    "CMYK": (plain(4, colour=Colour.CMYK), "png pbm pgm ppm pnm bmp gif webp"),
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_format_shows_the_same_picture_or_refuses(kind, format):
    page, refusers = KINDS[kind]
    if format in refusers.split():
        with pytest.raises(ImageError, match="--allow-loss"):
            written([page], format)
        assert shown(written([page], format, allow_loss=True))[0].shape == (13, 21, 4)
        return
    data = written([page], format)
    if format == "pdf":  # A renderer lays the page on white, and has its own idea of inks.
        data = saved(read(data)[0].to_pil(), "TIFF")
    np.testing.assert_array_equal(shown(data), shown(saved(page.to_pil(), "TIFF" if kind == "CMYK" else "PNG")))


@pytest.mark.parametrize("format", FORMATS)
def test_sixteen_bits_are_kept_or_refused(format):
    page = plain(1, 65535)
    if format in ("pbm", "bmp", "gif", "webp"):
        with pytest.raises(ImageError, match="would lose"):
            written([page], format)
    else:
        np.testing.assert_array_equal(read(written([page], format))[0].samples[..., :1], page.samples)


@pytest.mark.parametrize("page", [plain(1, 4095), plain(4, colour=Colour.PREMULTIPLIED), plain(2, colour=Colour.EXTRA)])
def test_tiff_holds_what_no_other_format_does(page):
    data = written([page], "tiff")
    assert_same(read(data), [page])
    np.testing.assert_array_equal(tifffile.imread(io.BytesIO(data)).reshape(page.samples.shape), page.samples)


def test_an_odd_maxval_is_stretched_as_a_viewer_would():
    page = plain(1, 1000)
    png, pgm = (Image.open(io.BytesIO(written([page], format))) for format in ("png", "pgm"))
    np.testing.assert_array_equal(png, pgm)


def test_jpeg_is_written_only_on_request():
    with pytest.raises(ImageError, match="exact pixels"):
        written([plain(3)], "jpeg")
    page = with_metadata(plain(3, resolution=Resolution(300, 300)), icc=PROFILE)
    image = Image.open(io.BytesIO(written([page], "jpeg", allow_loss=True)))
    assert (image.format, image.info["dpi"], image.info["icc_profile"]) == ("JPEG", (300, 300), PROFILE)


def test_pages_of_mixed_size_and_mode_keep_their_order():
    pages = [plain(1, 1, resolution=Resolution(204, 98)), paletted(), Page(noise(3, shape=(5, 4)))]
    assert_same(read(written(pages, "tiff")), pages)
    assert [view.shape[:2] for view in shown(written(pages, "tiff"))] == [(13, 21), (13, 21), (5, 4)]
    for format in ("png", "ppm", "gif"):
        with pytest.raises(ImageError, match="first of 3 pages"):
            written(pages, format)
    assert_same(read(written(pages, "png", allow_loss=True)), pages[:1])


@pytest.mark.parametrize("format", ["tiff", "pdf", "png", "gif", "webp"])
def test_pages_are_let_go_as_they_are_written(format):
    alive = weakref.WeakSet()

    def pages():
        for _ in range(12):
            assert len(alive) <= 3
            page = plain(duration_ms=None if format in ("tiff", "pdf") else 10)
            alive.add(page)
            yield page

    file = io.BytesIO()
    write_image(file, pages(), 12, FileInfo(), format)
    assert len(shown(file.getvalue())) == 12


@pytest.mark.parametrize("format", ["png", "tiff", "pdf", "pgm", "bmp", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_looks_the_same_in_every_format(orientation, format):
    tags = Image.Exif()
    tags[274] = orientation
    source = saved(noise(), "PNG", exif=tags)
    np.testing.assert_array_equal(shown(trip(trip(source, format))), shown(source))


def test_a_turned_tiff_page_is_upright_in_png_for_any_viewer():
    page = with_metadata(plain(orientation=6, resolution=Resolution(200, 100)), xmp=b'<x tiff:Orientation="6"/>')
    image = Image.open(io.BytesIO(written([page], "png")))
    np.testing.assert_array_equal(image, np.rot90(page.samples[..., 0], -1))
    assert (image.getexif().get(274, 1), np.round(image.info["dpi"]).tolist()) == (1, [100, 200])


@pytest.mark.parametrize("format", ["png", "tiff", "bmp", "pdf"])
def test_the_resolution_of_a_fax_crosses_formats(format):
    page = plain(1, 1, resolution=Resolution(204, 98))
    assert read(written([page], format))[0].info.resolution == Resolution(204, 98)


def test_a_resolution_is_dropped_with_a_word_unless_the_pixels_are_oblong(caplog):
    with caplog.at_level("INFO", "blindpress"):
        written([plain(1, 1, resolution=Resolution(204, 196))], "pbm")
    assert caplog.messages == ["PBM does not keep the resolution"]
    with pytest.raises(ImageError, match="not square"):
        written([plain(1, 1, resolution=Resolution(204, 98))], "pbm")


@pytest.mark.parametrize("format", ["png", "tiff", "webp"])
def test_a_cameras_metadata_crosses_formats(format):
    tags = Image.Exif()
    tags[271] = "A maker"
    tags.get_ifd(IFD.Exif)[33434] = IFDRational(1, 250)
    tags.get_ifd(IFD.GPSInfo)[2] = (IFDRational(51), IFDRational(28), IFDRational(401, 10))
    source = saved(noise(3), "JPEG", exif=tags, icc_profile=PROFILE, xmp=b"<x:xmpmeta/>")
    image = Image.open(io.BytesIO(trip(trip(source, format), "tiff")))
    kept = image.getexif()
    assert (kept[271], kept.get_ifd(IFD.Exif)[33434], kept.get_ifd(IFD.GPSInfo)[2]) == (
        "A maker",
        0.004,
        (51, 28, 40.1),
    )
    assert (image.info["icc_profile"], image.info["xmp"]) == (PROFILE, b"<x:xmpmeta/>")


def test_a_profile_is_kept_or_its_loss_refused():
    page = with_metadata(paletted(), icc=PROFILE)
    for format in ("bmp", "gif", "pdf"):
        assert read(written([page], format))[0].info.metadata.icc == PROFILE
    with pytest.raises(ImageError, match="colour profile"):
        written([page], "ppm")
    written([with_metadata(page, icc=imagecodecs.cms_profile("srgb"))], "ppm")


def test_the_chunks_of_a_png_are_kept_and_its_gamma_becomes_a_profile():
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    chunks.add_itxt("Title", "Über", zip=True)
    source = saved(np.full((2, 2, 3), 55, np.uint8), "PNG", pnginfo=chunks)
    assert Image.open(io.BytesIO(trip(source))).info == {"gamma": 1.0, "Title": "Über"}
    image = Image.open(io.BytesIO(trip(source, "tiff")))
    profiles = image.info["icc_profile"], imagecodecs.cms_profile("srgb")
    srgb = imagecodecs.cms_transform(np.asarray(image), *profiles, colorspace="rgb", outcolorspace="rgb")
    np.testing.assert_allclose(srgb, 128, atol=1)  # 55 in linear light


def timing(data):
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    return [(frame.load(), frame.info["duration"])[1] for frame in frames]


@pytest.mark.parametrize("source_format", ["GIF", "PNG", "WEBP"])
@pytest.mark.parametrize("format", ["gif", "png", "webp"])
def test_an_animation_keeps_its_frames_and_timing(source_format, format):
    frames = [Image.fromarray(noise(4, 1, seed=seed) * 255) for seed in range(3)]
    settings = {"duration": [20, 70, 1500], "lossless": True, "disposal": 2 if source_format == "GIF" else 0}
    loop = 2 if source_format == "GIF" else 3  # GIF counts the repeats.
    source = saved(frames[0], source_format, save_all=True, append_images=frames[1:], loop=loop, **settings)
    result = trip(trip(source, format))
    np.testing.assert_array_equal(shown(result), shown(source))
    assert timing(result) == [20, 70, 1500]
    assert Image.open(io.BytesIO(result)).info["loop"] == (2 if format == "gif" else 3)
    with pytest.raises(ImageError, match="animation"):
        trip(source, "tiff")


def test_a_gif_frame_may_show_more_than_256_colours():
    first = np.take(noise(3, shape=(1, 256))[0], noise(shape=(40, 40))[..., 0], axis=0)
    second = first.copy()
    second[::3, ::3] = noise(3, shape=(14, 14), seed=5)
    pages = [Page(samples, plain(duration_ms=50).info) for samples in (first, second, second)]
    np.testing.assert_array_equal(np.array(shown(written(pages, "gif")))[..., :3], [first, second, second])


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (3, 3), (5, 4), (4, 8), (300, 301)])
@pytest.mark.parametrize("maxval", [1, 3, 15])
@pytest.mark.parametrize("format", ["tiff", "png", "pdf"])
def test_packed_rows_of_any_shape_are_read_by_another_library(shape, maxval, format):
    samples = noise(1, maxval, shape)
    data = written([Page(samples, plain(1, maxval).info)], format)
    np.testing.assert_array_equal(shown(data)[0][..., :1], samples * (255 // maxval))
    np.testing.assert_array_equal(read(data)[0].samples, samples)


def test_directories_of_bigtiff_are_read_by_another_library():
    file = io.BytesIO()
    file.write(bytes(16) + b"\x07")
    tags = {code: ifd.Tag.of(ifd.SHORT, value) for code, value in {256: 1, 257: 1, 258: 8, 273: 16, 279: 1}.items()}
    first = ifd.write_directory(file, tags | {34665: {33434: ifd.Tag.ratio(0.004)}}, big=True)
    with tifffile.TiffFile(io.BytesIO(ifd.header(first, big=True) + file.getvalue()[16:])) as tiff:
        assert tiff.asarray().tolist() == [[7]]
        assert tiff.pages[0].tags["ExifTag"].value == {"ExposureTime": (1, 250)}


def test_an_unknown_extension_is_refused():
    with pytest.raises(UsageError, match=r"\.tif"):
        format_for("photo.heic")
