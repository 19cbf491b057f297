"""Decode what one directory of a TIFF file describes. `stored` is that directory, as tifffile has it."""

from typing import Any, BinaryIO

import numpy as np

from blindpress.errors import ImageError
from blindpress.images.bands import Samples, by_bands
from blindpress.images.formats import exif, fax, ifd
from blindpress.images.formats.contract import check_size
from blindpress.images.formats.ifd import Tag
from blindpress.images.formats.tiff.tags import (
    BLACK_IS_ZERO,
    CMYK,
    EXTRA_SAMPLES,
    FIELDS,
    JPEG,
    OLD_JPEG,
    OWN_FIELDS,
    PALETTE,
    RGB,
    STORAGE,
    WHITE_IS_ZERO,
    YCBCR,
)
from blindpress.images.info import Colour, PageInfo
from blindpress.images.numbers import pages_of
from blindpress.images.packing import to_steps
from blindpress.images.page import Page

_FROM_YCBCR = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32)


def page_count(stored: Any) -> int:
    """Return 1, unless the channels are no colours, or too many, and so each is a grey page."""
    channels = int(stored.samplesperpixel)
    return channels if channels > (2 if stored.photometric in (WHITE_IS_ZERO, BLACK_IS_ZERO) else 4) else 1


def check_size_of(stored: Any) -> None:
    pages = page_count(stored)
    check_size(stored.imagelength, stored.imagewidth, stored.samplesperpixel // pages, pages=pages)
    if stored.is_tiled:
        check_size(stored.tiledepth * stored.tilelength, stored.tilewidth, pages=pages)


def colour_of(stored: Any) -> Colour | None:
    """Return what the channels stand for, or None if a page has no word for it."""
    photometric, channels = stored.photometric, stored.samplesperpixel
    if photometric == YCBCR and stored.compression in JPEG:
        photometric = RGB
    if (photometric, channels) in ((WHITE_IS_ZERO, 2), (BLACK_IS_ZERO, 2), (RGB, 4)):
        return EXTRA_SAMPLES.get(stored.extrasamples[0], Colour.PLAIN) if stored.extrasamples else Colour.PLAIN
    if page_count(stored) > 1 or (photometric, channels) in ((WHITE_IS_ZERO, 1), (BLACK_IS_ZERO, 1), (RGB, 3)):
        return Colour.PLAIN
    return {(PALETTE, 1): Colour.PALETTE, (CMYK, 4): Colour.CMYK}.get((photometric, channels))


def shown(stored: Any, page: Page) -> Page:
    """Return a page from `decode`, if it looks as the picture should."""
    if colour_of(stored) is None:
        name = getattr(stored.photometric, "name", stored.photometric)
        raise ImageError(
            f"its colour space ({name}, {stored.samplesperpixel} channels) is not supported",
            "convert the image to grey, RGB or CMYK",
        )
    return page


def decode(file: BinaryIO, stored: Any, plane: int) -> list[Page]:
    """Return the pages of one of the planes behind a directory."""
    check_size_of(stored)
    if not isinstance(stored.bitspersample, int) or stored.dtype is None:
        raise ImageError("its samples are of mixed depths, or of an unknown type", "convert it to 8 or 16 bits")
    if any(start + size > file.seek(0, 2) for start, size in places_of(stored)):
        raise ValueError("it is cut short")
    info, values = describe(file, stored), _values(file, stored, plane)
    if stored.compression == OLD_JPEG:  # Pillow has turned it upright.
        info = info.replace(orientation=1)
    elif is_inverted(stored):
        values[..., 0] ^= values.dtype.type(info.maxval)
    return pages_of(values, info, apart=page_count(stored) > 1)


def is_inverted(stored: Any) -> bool:
    """Whether white is zero, in samples that a page holds the other way round."""
    unsigned = stored.dtype.kind in "bu" and stored.bitspersample <= 16
    return stored.photometric == WHITE_IS_ZERO and unsigned and page_count(stored) == 1


def places_of(stored: Any) -> list[tuple[int, int]]:
    return list(zip(stored.dataoffsets, stored.databytecounts, strict=True))


def strips_of(file: BinaryIO, stored: Any) -> list[bytes]:
    strips = []
    for start, size in places_of(stored):
        file.seek(start)
        strips.append(file.read(size))
    return strips


def _values(file: BinaryIO, stored: Any, plane: int) -> Samples:
    """Return the samples in shape (height, width, channels), in an array of their own."""
    separate, depth, *shape = stored.shaped
    if stored.compression == OLD_JPEG:
        return _decode_old_jpeg(file, stored)
    if stored.compression in fax.COMPRESSIONS and not stored.is_tiled:
        tags = ifd.Reader(file).directory(stored.offset)
        coding = {code: tag for code, tag in tags.items() if code in fax.CODING_TAGS}
        return fax.decode(strips_of(file, stored), stored.imagelength, stored.imagewidth, coding)
    if stored.is_final and (depth == 1 or separate == 1):
        start = stored.dataoffsets[0] + plane * stored.nbytes // depth
        planes = stored.parent.filehandle.read_array(
            stored.parent.byteorder + stored.dtype.char, stored.size // depth, start
        )
    elif depth == 1:
        planes = stored.asarray(squeeze=False, maxworkers=1)
    else:
        raise ImageError("it holds a compressed or planar volume", "save the slices as pages")
    planes = planes.reshape(separate, *shape)
    values = planes[0] if separate == 1 else np.moveaxis(planes[..., 0], 0, 2)
    is_ycbcr = stored.photometric == YCBCR and stored.compression in JPEG
    return by_bands(_from_ycbcr, values) if is_ycbcr and separate == 3 else values  # tifffile converts only the others.


def _from_ycbcr(values: Samples) -> Samples:
    return np.rint((values - np.array([0, 128, 128])) @ _FROM_YCBCR).clip(0, 255).astype(np.uint8)


def _decode_old_jpeg(file: BinaryIO, stored: Any) -> Samples:
    """Only libtiff makes sense of what scanners wrote before JPEG in TIFF was settled."""
    from PIL.TiffImagePlugin import TiffImageFile

    from blindpress.images.formats import pillow

    file.seek(0)
    image: Any = TiffImageFile(file)
    with pillow.OUR_PIXEL_LIMIT:
        while image.tag_v2.offset != stored.offset:
            image.seek(image.tell() + 1)
        return pillow.from_pil(image.convert("RGB" if stored.samplesperpixel > 1 else "L")).samples


def describe(file: BinaryIO, stored: Any) -> PageInfo:
    planar = stored.planarconfig == 2 and stored.samplesperpixel > 2
    info = PageInfo(2 ** min(stored.bitspersample, 16) - 1, colour_of(stored) or Colour.PLAIN, planar=planar)
    if stored.photometric in (WHITE_IS_ZERO, BLACK_IS_ZERO):
        info = info.replace(other_polarity=(stored.photometric == WHITE_IS_ZERO) != (info.maxval == 1))
    tags = ifd.Reader(file).directory(stored.offset, skip=STORAGE)
    info = info.replace(resolution=exif.resolution(tags), orientation=exif.orientation(tags))
    fields = {name: tag.data for code, name in FIELDS.items() if isinstance(tag := tags.pop(code, None), Tag)}
    if info.colour == Colour.PALETTE:
        fields |= _read_palette(stored.colormap[:, : info.maxval + 1].T)
    rest = {code: tag for code, tag in tags.items() if code not in OWN_FIELDS}
    return info.with_metadata(exif=exif.build(rest), **fields)


def _read_palette(entries: Samples) -> dict[str, bytes]:
    if entries.max() < 256:  # Old programs wrote 8-bit entries, and libtiff's tools allow for it in the same way.
        entries = entries.astype(np.uint16) * 257
    high, low = (entries >> 8).astype(np.uint8), entries.astype(np.uint8)
    palette = np.column_stack([high, np.full(len(high), 255, np.uint8)])
    return {"palette_steps": to_steps(palette), "palette_low": b"" if (high == low).all() else low.tobytes()}
