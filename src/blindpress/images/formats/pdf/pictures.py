"""Decode one picture of a PDF file to the samples that it stores."""

import io
import logging
import threading
from typing import Any

import numpy as np
import pikepdf
import pypdfium2

from blindpress.errors import ImageError
from blindpress.images import convert
from blindpress.images.bands import Samples, look_up
from blindpress.images.formats.contract import check_size
from blindpress.images.formats.pdf.content import has_plain_alpha
from blindpress.images.formats.rows import unpack_rows
from blindpress.images.info import Colour, PageInfo
from blindpress.images.packing import to_steps
from blindpress.images.page import Page

logger = logging.getLogger("blindpress")

CHANNELS = {"/DeviceGray": 1, "/CalGray": 1, "/DeviceRGB": 3, "/CalRGB": 3, "/DeviceCMYK": 4}
PDFIUM_LOCK = threading.Lock()  # PDFium must never run in two threads at once.
REMEDY = "convert the PDF to TIFF, for example with pdftoppm"


def filters(image: Any) -> list[str]:
    return [str(name) for name in _listed(image.get("/Filter"))]


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, pikepdf.Array) else [value]


def decode(image: Any) -> Page:
    """Return a picture with its colours and its soft mask."""
    page = _decode_colours(image)
    if not has_plain_alpha(image) or page.info.colour == Colour.CMYK:
        return page
    page, alpha = convert.without_palette(page), _decode_colours(image.SMask)
    maxval = max(page.info.maxval, alpha.info.maxval)
    page, alpha = convert.with_maxval(page, maxval), convert.with_maxval(alpha, maxval)
    return Page(np.dstack([page.samples, alpha.samples]), page.info)


def _decode_colours(image: Any) -> Page:
    space = _listed(image.get("/ColorSpace"))
    indexed = space[:1] == ["/Indexed"]
    channels, profile = _base_space(_listed(space[1]) if indexed else space)
    samples, depth = _decode_samples(image, 1 if indexed else channels)
    maxval = 2**depth - 1
    ranges = [float(value) for value in image.get("/Decode", ())]
    top = maxval if indexed else 1
    if ranges and ranges == [top, 0] * samples.shape[2]:
        samples = maxval - samples
    elif ranges not in ([], [0, top] * samples.shape[2]):
        raise ImageError("a picture maps its samples to part of their range", REMEDY)
    info = PageInfo(maxval, Colour.CMYK if channels == 4 else Colour.PLAIN).with_metadata(icc=profile)
    if not indexed:
        return Page(samples, info)
    data = space[3].read_bytes() if isinstance(space[3], pikepdf.Stream) else bytes(space[3])
    entries = min(int(space[2]), maxval) + 1
    table = np.frombuffer(data.ljust(entries * channels, b"\0"), np.uint8, entries * channels).reshape(entries, -1)
    if channels == 4 or (channels == 1 and profile):  # Our palettes are RGB.
        return Page(look_up(table, samples[..., 0]), info.replace(maxval=255))
    palette = np.column_stack([np.broadcast_to(table, (entries, 3)), np.full(entries, 255, np.uint8)])
    return Page(samples, info.replace(colour=Colour.PALETTE).with_metadata(palette_steps=to_steps(palette)))


def _base_space(space: list[Any]) -> tuple[int, bytes]:
    """Return the channels and profile of a colour space. A stencil has none, and JPEG 2000 may bring its own."""
    name = str(space[0]) if space else "/DeviceGray"
    if name == "/ICCBased":
        return int(space[1].N), space[1].read_bytes()
    if name not in CHANNELS:
        raise ImageError(f"the colour space {name[1:]} is not supported", REMEDY)
    if name.startswith("/Cal"):
        logger.info("the calibration of a %s picture is not kept", name[1:])
    return CHANNELS[name], b""


def _decode_samples(image: Any, channels: int) -> tuple[Samples, int]:
    height, width, depth = int(image.Height), int(image.Width), int(image.get("/BitsPerComponent", 1))
    check_size(height, width, channels, depth)
    codec = (filters(image) or [""])[-1]
    if codec in ("/CCITTFaxDecode", "/JBIG2Decode"):
        return _decode_bilevel(image), 1
    if codec == "/DCTDecode":
        from blindpress.images.formats import jpeg

        samples = jpeg.read(io.BytesIO(_coded(image)), images_only=True).page(0).samples
        # Pillow inverts CMYK, as Adobe's JPEG files need. In a PDF, the Decode array says whether to.
        return (255 - samples if samples.shape[2] == 4 else samples), 8
    if codec == "/JPXDecode":
        return _decode_jpeg2000(_coded(image))
    if depth not in (1, 2, 4, 8, 16):
        raise ValueError(f"a picture has {depth} bits in a sample")
    data = image.read_bytes(pikepdf.StreamDecodeLevel.specialized)
    return unpack_rows(data, height, width * channels, depth).reshape(height, width, channels), depth


def _coded(image: Any) -> bytes:
    """Undo all of a picture's filters but the last."""
    with pikepdf.new() as scratch:
        stream = scratch.make_stream(image.read_raw_bytes())
        stream.Filter = pikepdf.Array(map(pikepdf.Name, filters(image)[:-1]))
        return stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)


def _decode_jpeg2000(data: bytes) -> tuple[Samples, int]:
    import imagecodecs

    # The marker that starts a codestream is followed by its size, and 42 bytes on by the depth of its first channel.
    start = data.index(b"\xff\x4f\xff\x51")
    depth = data[start + 42] + 1
    check_size(int.from_bytes(data[start + 12 : start + 16]), int.from_bytes(data[start + 8 : start + 12]), 1, depth)
    samples = imagecodecs.jpeg2k_decode(data)
    return np.ascontiguousarray(samples.reshape(*samples.shape[:2], -1)), depth


def _decode_bilevel(image: Any) -> Samples:
    """Decode fax or JBIG2 data with PDFium, from a document of this one picture in plain grey."""
    document = io.BytesIO()
    with pikepdf.new() as scratch:
        copy = scratch.copy_foreign(image)
        for key in set(copy.keys()) - {"/Subtype", "/Width", "/Height", "/Filter", "/DecodeParms", "/Length"}:
            del copy[key]
        copy.ColorSpace, copy.BitsPerComponent = pikepdf.Name.DeviceGray, 1
        page = scratch.add_blank_page()
        page.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(Picture=copy))
        page.Contents = scratch.make_stream(b"/Picture Do")
        scratch.save(document)
    with PDFIUM_LOCK, pypdfium2.PdfDocument(document.getvalue()) as opened:
        return _bits(next(opened[0].get_objects()).get_bitmap())


def _bits(bitmap: Any) -> Samples:
    grey = bitmap.to_numpy().reshape(bitmap.height, bitmap.width, -1)[..., :1]
    return np.greater(grey, 127, order="C").view(np.uint8)
