"""Files on which a library alone gives a wrong picture, or none."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pikepdf
import pytest
from images.pictures import extras, read, saved, shown, trip
from originals.sources import Name, chunk, pdf, photo, raw_picture, tiff
from PIL import Image, IptcImagePlugin

import blindpress as bp
from blindpress.images.reading import open_image

COLOUR = photo(colour=True)
JPEG = saved(COLOUR, "JPEG", quality=95, subsampling=0)
DECODED = np.asarray(Image.open(io.BytesIO(JPEG)))


def mean_error(first, second):
    return np.abs(first.astype(int) - second).mean()


def with_late_height(data):
    start = data.index(b"\xff\xc0") + 5
    return data[:start] + bytes(2) + data[start + 2 : -2] + b"\xff\xdc\0\4" + data[start : start + 2] + b"\xff\xd9"


@pytest.mark.parametrize("source", [with_late_height(JPEG), JPEG[:-2]], ids=["late height", "no end marker"])
def test_a_jpeg_that_viewers_show_is_read(source):
    np.testing.assert_array_equal(read(source)[0].samples, DECODED)


def test_old_style_jpeg_in_tiff():
    height, width = COLOUR.shape[:2]
    tags = {256: width, 257: height, 258: 8, 259: 6, 262: 6, 273: 8, 277: 3, 278: height, 279: len(JPEG)}
    tags |= {512: 1, 513: 8, 514: len(JPEG)}
    entries = b"".join(struct.pack("<HHII", code, 4, 1, value) for code, value in tags.items())
    source = b"II*\0" + struct.pack("<I", 8 + len(JPEG)) + JPEG + struct.pack("<H", len(tags)) + entries + bytes(4)
    assert mean_error(read(source)[0].samples, DECODED) < 1
    with open_image(source) as opened:
        assert opened.span(0).prove(io.BytesIO(source)).patches == {}


def test_planar_luma_and_chroma_become_rgb():
    planes = np.moveaxis(np.asarray(Image.fromarray(COLOUR).convert("YCbCr")), 2, 0)
    source = tiff(planes, photometric="ycbcr", planarconfig="separate", compression="jpeg", subsampling=(1, 1))
    assert mean_error(read(source)[0].samples, COLOUR) < 4


def test_a_caption_in_a_big_endian_tiff_keeps_its_bytes():
    record = b"\x1c\x02\x78\x00\x07Harbour"
    source = tiff(COLOUR, byteorder=">", extratags=[(33723, 4, 3, struct.unpack(">3I", record), True)])
    assert IptcImagePlugin.getiptcinfo(Image.open(io.BytesIO(trip(source)))) == {(2, 120): b"Harbour"}


def test_a_frame_of_an_animated_png_is_blended_over_the_last():
    def control(number, blend):
        return chunk(b"fcTL", struct.pack(">5I2H2B", number, 1, 1, 0, 0, 1, 10, 0, blend))

    source = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">2I5B", 1, 1, 8, 6, 0, 0, 0))
    source += chunk(b"acTL", struct.pack(">2I", 2, 0))
    source += control(0, 0) + chunk(b"IDAT", zlib.compress(bytes([0, 255, 0, 0, 255])))
    source += control(1, 1) + chunk(b"fdAT", struct.pack(">I", 2) + zlib.compress(bytes([0, 0, 0, 255, 128])))
    assert read(source + chunk(b"IEND", b""))[1].samples.ravel().tolist() == [127, 0, 128, 255]


def test_a_gif_that_was_cut_between_frames_does_not_pass_for_whole():
    frames = [Image.fromarray(photo(seed)) for seed in range(3)]
    gif = saved(frames[0], "GIF", save_all=True, append_images=frames[1:], duration=50)
    assert "no end marker" in extras(gif[: gif.rindex(b"\0\x21\xf9\x04") + 1])


@pytest.mark.parametrize(
    ("data", "fields"),
    [
        (imagecodecs.jpeg2k_encode(np.dstack([COLOUR, photo()]), codecformat="jp2"), {"Filter": Name.JPXDecode}),
        (
            imagecodecs.jpeg2k_encode(np.dstack([COLOUR, photo() // 4]), codecformat="jp2", colorspace=5),
            {"Filter": Name.JPXDecode, "ColorSpace": Name.DeviceCMYK},
        ),
        (JPEG[:2] + JPEG[20:], {"Filter": Name.DCTDecode, "DecodeParms": pikepdf.Dictionary(ColorTransform=0)}),
    ],
    ids=["alpha that is not used", "CMYK", "no colour transform"],
)
def test_a_pdf_picture_looks_as_pdfium_shows_it(data, fields):
    source = pdf((data, raw_picture(COLOUR)[1] | fields), text=b"")
    assert mean_error(shown(trip(source, "pdf"))[0], shown(source)[0]) < 1


def test_a_pdf_with_bytes_after_its_end_is_healthy():
    source = pdf(raw_picture(COLOUR), text=b"") + b"x" * 3000
    np.testing.assert_array_equal(read(source)[0].samples, COLOUR)
    assert "3,000 bytes after its end" in extras(source)


def test_a_stream_cannot_inflate_past_its_picture():
    bomb = zlib.compress(zlib.compress(bytes(50 << 20)))
    with pytest.raises(bp.LimitError, match="can need"):
        read(pdf((bomb, raw_picture(COLOUR)[1] | {"Filter": [Name.FlateDecode] * 2})))
