"""Decode one picture of a PDF file to the samples that it stores."""

import io
import threading
from typing import Any

import numpy as np
import pikepdf
import pypdfium2

from blindpress.container.limits import MAX_METADATA_BYTES
from blindpress.errors import ImageError
from blindpress.images import convert
from blindpress.images.bands import Samples, look_up
from blindpress.images.formats.contract import check_size
from blindpress.images.formats.pdf import streams
from blindpress.images.formats.pdf.content import has_plain_alpha
from blindpress.images.info import Colour, PageInfo
from blindpress.images.packing import to_steps
from blindpress.images.page import Page
from blindpress.images.rows import unpack_rows

CHANNELS = {"/DeviceGray": 1, "/CalGray": 1, "/DeviceRGB": 3, "/CalRGB": 3, "/DeviceCMYK": 4}
JP2_CMYK = b"colr\1\0\0\0\0\0\x0c"  # The box that names a colour space by its number, and 12.
PDFIUM_LOCK = threading.Lock()  # PDFium must never run in two threads at once.
REMEDY = "convert the PDF to TIFF, for example with pdftoppm"


def decode(image: Any, spaces: Any) -> Page:
    """Return a picture with its colours and its soft mask. `spaces` are the default colour spaces of its page."""
    page = _decode_colours(image, spaces)
    if not has_plain_alpha(image) or page.info.colour == Colour.CMYK:
        return page
    page, alpha = convert.without_palette(page), _decode_colours(image.SMask, {})
    maxval = max(page.info.maxval, alpha.info.maxval)
    page, alpha = convert.with_maxval(page, maxval), convert.with_maxval(alpha, maxval)
    return Page(np.dstack([page.samples, alpha.samples]), page.info)


def decode_stored(image: Any, spaces: Any) -> tuple[Page, bool]:
    """Return a picture's own samples, without its mask, and whether they are described so that they look right."""
    space = streams.listed(image.get("/ColorSpace"))
    indexed = space[:1] == ["/Indexed"]
    channels, profile, known = _base_space(streams.listed(space[1]) if indexed else space, spaces)
    samples, depth, inks = _decode_samples(image, 1 if indexed else channels)
    maxval = 2**depth - 1
    samples = maxval - samples if is_inverted(image) else samples
    known &= _has_full_range(image, [0, maxval if indexed else 1] * samples.shape[2])
    if not indexed:
        colour = Colour.CMYK if channels == 4 or inks else Colour.PLAIN
        return Page(samples, PageInfo(maxval, colour).with_metadata(icc=profile)), known
    if channels == 4 or (channels == 1 and profile):  # Our palettes are RGB.
        return Page(samples, PageInfo(maxval)), False
    table = _table(space, channels, maxval)
    palette = np.column_stack([np.broadcast_to(table, (len(table), 3)), np.full(len(table), 255, np.uint8)])
    return Page(
        samples, PageInfo(maxval, Colour.PALETTE).with_metadata(icc=profile, palette_steps=to_steps(palette))
    ), known


def describe_jpeg(image: Any, spaces: Any) -> tuple[PageInfo, bool]:
    """Describe JPEG data as `decode_stored` does, without decoding it."""
    channels, profile, known = _base_space(streams.listed(image.get("/ColorSpace")), spaces)
    return PageInfo().with_metadata(icc=profile), known and _has_full_range(image, [0, 1] * channels)


def _has_full_range(image: Any, full: list[int]) -> bool:
    return is_inverted(image) or [float(value) for value in image.get("/Decode", full)] == full


def is_inverted(image: Any) -> bool:
    """Whether a picture's Decode array turns each channel's range round."""
    ranges = [float(value) for value in image.get("/Decode", ())]
    indexed = streams.listed(image.get("/ColorSpace"))[:1] == ["/Indexed"]
    top = 2 ** min(int(image.get("/BitsPerComponent", 1)), 16) - 1 if indexed else 1
    return bool(ranges) and ranges == [top, 0] * (len(ranges) // 2)


def _decode_colours(image: Any, spaces: Any) -> Page:
    page, known = decode_stored(image, spaces)
    space = streams.listed(image.get("/ColorSpace"))
    if space[:1] == ["/Indexed"] and page.info.colour != Colour.PALETTE:
        channels, profile, known = _base_space(streams.listed(space[1]), spaces)
        info = PageInfo(255, Colour.CMYK if channels == 4 else Colour.PLAIN).with_metadata(icc=profile)
        page = Page(look_up(_table(space, channels, page.info.maxval), page.samples[..., 0]), info)
    if not known:
        raise ImageError("a picture has spot or Lab colours, or maps its samples to part of their range", REMEDY)
    return page


def _table(space: list[Any], channels: int, maxval: int) -> Samples:
    data = streams.read(space[3]) if isinstance(space[3], pikepdf.Stream) else bytes(space[3])
    entries = min(int(space[2]), maxval) + 1
    return np.frombuffer(data.ljust(entries * channels, b"\0"), np.uint8, entries * channels).reshape(entries, -1)


def _base_space(space: list[Any], defaults: Any) -> tuple[int, bytes, bool]:
    """Return the channels and profile of a colour space, and whether we know it. A stencil has none."""
    name = str(space[0]) if space else "/DeviceGray"
    default = streams.listed(defaults.get(name.replace("/Device", "/Default"))) if space else []
    if name == "/ICCBased" or default[:1] == ["/ICCBased"]:
        profile = (space if name == "/ICCBased" else default)[1]
        return int(profile.N), streams.read(profile), True
    if name in CHANNELS:
        return CHANNELS[name], b"", True
    return len(space[1]) if name == "/DeviceN" else 3 if name == "/Lab" else 1, b"", False


def _decode_samples(image: Any, channels: int) -> tuple[Samples, int, bool]:
    """Return the samples, their depth, and whether their own coding says that they are inks."""
    height, width, depth = int(image.Height), int(image.Width), int(image.get("/BitsPerComponent", 1))
    check_size(height, width, channels, depth)
    most = 8 * height * width + MAX_METADATA_BYTES
    codec = (streams.filters(image) or [""])[-1]
    if codec in ("/CCITTFaxDecode", "/JBIG2Decode"):
        return _decode_bilevel(image, streams.read(image, most, but_last=True)), 1, False
    if codec == "/DCTDecode":
        samples = _decode_jpeg(image, streams.read(image, most, but_last=True))
        return samples, 8, samples.shape[2] == 4
    if codec == "/JPXDecode":
        return _decode_jpeg2000(image, streams.read(image, most, but_last=True), channels)
    if depth not in (1, 2, 4, 8, 16):
        raise ValueError(f"a picture has {depth} bits in a sample")
    rows = unpack_rows(streams.read(image, most), height, width * channels, depth)
    return rows.reshape(height, width, channels), depth, False


def settings_of(image: Any) -> Any:
    """Return the parameters of a picture's last filter."""
    given = streams.listed(image.get("/DecodeParms"))[len(streams.filters(image)) - 1 :]
    return given[0] if given and given[0] is not None else {}


def is_untransformed(image: Any, data: bytes) -> bool:
    """Whether the file says that JPEG data is not YCbCr, and the data does not overrule it."""
    return settings_of(image).get("/ColorTransform") == 0 and b"\xff\xee\0\x0eAdobe" not in data


def _decode_jpeg(image: Any, data: bytes) -> Samples:
    from blindpress.images.formats import jpeg

    samples = jpeg.read(io.BytesIO(data)).page(0).samples
    if samples.shape[2] == 3 and is_untransformed(image, data):
        import imagecodecs

        return imagecodecs.jpeg8_decode(data, colorspace="rgb", outcolorspace="rgb")
    # Pillow inverts CMYK, as Adobe's JPEG files need. In a PDF, the Decode array says whether to.
    return 255 - samples if samples.shape[2] == 4 else samples


def _decode_jpeg2000(image: Any, data: bytes, channels: int) -> tuple[Samples, int, bool]:
    import imagecodecs

    # The marker that starts a codestream is followed by its size, and 42 bytes on by the depth of its first channel.
    start = data.index(b"\xff\x4f\xff\x51")
    depth = data[start + 42] + 1
    check_size(int.from_bytes(data[start + 12 : start + 16]), int.from_bytes(data[start + 8 : start + 12]), 1, depth)
    samples = imagecodecs.jpeg2k_decode(data)
    samples = samples.reshape(*samples.shape[:2], -1)
    inks = samples.shape[2] == 4 and "/ColorSpace" not in image and JP2_CMYK in data[:start]
    if "/ColorSpace" not in image:
        channels = 4 if inks else 3 if samples.shape[2] > 2 else 1
    # An alpha channel counts only where the PDF says so.
    return np.ascontiguousarray(samples if image.get("/SMaskInData") else samples[..., :channels]), depth, inks


def _decode_bilevel(image: Any, data: bytes) -> Samples:
    """Decode fax or JBIG2 data with PDFium, from a document of this one picture in plain grey."""
    document = io.BytesIO()
    with pikepdf.new() as scratch:
        settings: Any = {key: value for key, value in settings_of(image).items() if isinstance(value, int)}
        if (shared := settings_of(image).get("/JBIG2Globals")) is not None:
            settings["/JBIG2Globals"] = scratch.make_stream(streams.read(shared))
        copy = scratch.make_stream(data, Subtype=pikepdf.Name.Image, Width=int(image.Width), Height=int(image.Height))
        copy.Filter, copy.DecodeParms = pikepdf.Name(streams.filters(image)[-1]), pikepdf.Dictionary(settings)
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
