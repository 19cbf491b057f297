"""Read the pages of a TIFF file."""

from typing import Any, BinaryIO

import numpy as np

from blindpress.errors import ImageError
from blindpress.images.bands import Samples
from blindpress.images.formats import exif, fax, ifd
from blindpress.images.formats.contract import Contents, check_page_count, check_size
from blindpress.images.formats.ifd import Tag
from blindpress.images.formats.tiff.tags import (
    BLACK_IS_ZERO,
    CMYK,
    EXTRA_SAMPLES,
    FIELDS,
    OWN_FIELDS,
    PALETTE,
    RGB,
    STORAGE,
    WHITE_IS_ZERO,
    YCBCR,
)
from blindpress.images.info import Colour, FileInfo, PageInfo
from blindpress.images.packing import to_steps
from blindpress.images.page import Page

LOSSY_COMPRESSIONS = (6, 7, 33007, 34892)  # the kinds of JPEG


def read(file: BinaryIO, images_only: bool) -> Contents:
    import tifffile  # Slow to import, and writing does without it.

    # Without the flags, tifffile would rearrange the pages of some microscopes' files.
    tiff = tifffile.TiffFile(file, name="image", is_lsm=False, is_ndpi=False, is_scanimage=False)
    count = _count_pages(file)
    if tiff.is_imagej and (tiff.imagej_metadata or {}).get("images", 1) > count == 1 and _holds_stack(tiff):
        raise ImageError("it is an ImageJ stack that lists only its first slice", "save the slices as pages")
    lossy = False
    for index in range(count):
        stored = tiff.pages.get(index)
        _check(stored, tiff.filehandle.size, images_only)
        lossy |= stored.compression in LOSSY_COMPRESSIONS
    return Contents(FileInfo(format="tiff"), count, lambda i: _read_page(file, tiff.pages.get(i)), lossy)


def _holds_stack(tiff: Any) -> bool:
    """Whether there is room for a second slice after the first, which a page cut from a stack does not have."""
    first = tiff.pages.first
    return first.is_contiguous and tiff.filehandle.size >= first.dataoffsets[0] + 2 * first.nbytes


def _count_pages(file: BinaryIO) -> int:
    """Follow the chain of pages. Where it is broken, tifffile would log that and carry on with fewer."""
    reader = ifd.Reader(file)
    offsets: set[int] = set()
    offset = reader.first
    while offset and offset not in offsets:
        offsets.add(offset)
        check_page_count(len(offsets))
        offset = reader.following(offset)
    return len(offsets)


def _check(stored: Any, file_size: int, images_only: bool) -> None:
    depths = np.atleast_1d(stored.bitspersample)
    if stored.sampleformat != 1 or depths.max() > 16 or len(set(depths)) > 1:
        raise ImageError(
            "its samples are signed, floating-point, deeper than 16 bits or of mixed depths",
            "convert the image to 8 or 16 bits without a sign",
        )
    check_size(stored.imagelength, stored.imagewidth, stored.samplesperpixel, stored.bitspersample)
    if stored.is_tiled:
        check_size(stored.tilelength, stored.tilewidth)
    _colour(stored)
    if stored.imagedepth > 1:
        raise ImageError("it holds a volume", "save the slices as pages")
    if stored.subifds and not images_only:
        raise ImageError(
            "a page has further images attached, such as a pyramid or a camera's raw data",
            "pass --images-only to keep the main image of each page alone",
        )
    if any(start + size > file_size for start, size in zip(stored.dataoffsets, stored.databytecounts, strict=True)):
        raise ValueError("it is cut short")


def _colour(stored: Any) -> Colour:
    photometric, channels = stored.photometric, stored.samplesperpixel
    if photometric == YCBCR and stored.compression in LOSSY_COMPRESSIONS:
        photometric = RGB
    if (photometric, channels) == (PALETTE, 1):
        return Colour.PALETTE
    if (photometric, channels) == (CMYK, 4):
        return Colour.CMYK
    if (photometric, channels) in ((WHITE_IS_ZERO, 1), (BLACK_IS_ZERO, 1), (RGB, 3)):
        return Colour.PLAIN
    if (photometric, channels) in ((WHITE_IS_ZERO, 2), (BLACK_IS_ZERO, 2), (RGB, 4)):
        return EXTRA_SAMPLES.get(stored.extrasamples[0], Colour.PLAIN) if stored.extrasamples else Colour.PLAIN
    raise ImageError(
        f"its colour space ({getattr(photometric, 'name', photometric)}, {channels} channels) is not supported",
        "convert the image to grey, RGB or CMYK, or save the channels as pages",
    )


def _decode(file: BinaryIO, stored: Any) -> Samples:
    if stored.compression in fax.COMPRESSIONS and not stored.is_tiled:
        reader = ifd.Reader(file)
        coding = {code: tag for code, tag in reader.directory(stored.offset).items() if code in fax.CODING_TAGS}
        strips = []
        for start, size in zip(stored.dataoffsets, stored.databytecounts, strict=True):
            file.seek(start)
            strips.append(file.read(size))
        return fax.decode(strips, stored.imagelength, stored.imagewidth, coding)
    planes = stored.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = np.ascontiguousarray(planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2))
    return samples.view(np.uint8) if samples.dtype == np.bool_ else samples


def _read_page(file: BinaryIO, stored: Any) -> Page:
    samples = _decode(file, stored)
    info = PageInfo(
        2**stored.bitspersample - 1, _colour(stored), planar=stored.planarconfig == 2 and samples.shape[2] > 2
    )
    if stored.photometric == WHITE_IS_ZERO:
        samples[..., 0] ^= info.maxval
    if stored.photometric in (WHITE_IS_ZERO, BLACK_IS_ZERO):
        info = info.replace(other_polarity=(stored.photometric == WHITE_IS_ZERO) != (info.maxval == 1))
    tags = ifd.Reader(file).directory(stored.offset, skip=STORAGE)
    info = info.replace(resolution=exif.resolution(tags), orientation=exif.orientation(tags))
    fields = {name: tag.data for code, name in FIELDS.items() if isinstance(tag := tags.pop(code, None), Tag)}
    if info.colour == Colour.PALETTE:
        fields |= _read_palette(stored.colormap[:, : info.maxval + 1].T)
    rest = {code: tag for code, tag in tags.items() if code not in OWN_FIELDS}
    return Page(samples, info.with_metadata(exif=exif.build(rest), **fields))


def _read_palette(entries: Samples) -> dict[str, bytes]:
    if entries.max() < 256:  # Old programs wrote 8-bit entries, and libtiff's tools allow for it in the same way.
        entries = entries.astype(np.uint16) * 257
    high, low = (entries >> 8).astype(np.uint8), entries.astype(np.uint8)
    palette = np.column_stack([high, np.full(len(high), 255, np.uint8)])
    return {"palette_steps": to_steps(palette), "palette_low": b"" if (high == low).all() else low.tobytes()}
