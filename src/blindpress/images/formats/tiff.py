"""TIFF and BigTIFF, of any number of pages.

tifffile decodes the samples. It cannot write G4 or EXIF directories, so files are laid out here.
"""

import logging
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from blindpress.container.limits import MAX_PAGES, check_limit
from blindpress.errors import ImageError
from blindpress.images.bands import Samples, bands, pack_rows
from blindpress.images.formats import exif, ifd
from blindpress.images.formats.contract import Capacity, Contents, check_size
from blindpress.images.formats.ifd import LONG, SHORT, Tag
from blindpress.images.info import Colour, FileInfo, PageInfo, to_steps
from blindpress.images.page import Page

logger = logging.getLogger("blindpress")

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK, YCBCR = 0, 1, 2, 3, 5, 6
GROUP4, JPEG, DEFLATE = 4, 7, 8
LOSSY_COMPRESSIONS = (6, 7, 33007, 34892)
EXTRA_SAMPLES = {0: Colour.EXTRA, 1: Colour.PREMULTIPLIED, 2: Colour.PLAIN}
FIELDS = {34675: "icc", 700: "xmp", 34377: "photoshop"}
DESCRIPTION = 270
# The tags that say how and where the samples of one particular file are stored.
STORAGE = frozenset(
    {256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 284, 288, 289, 292, 293, 317, 320, 322, 323, 324, 325}
    | {330, 338, 339, 347, 400, *range(512, 522), 529, 530, 531, 532, 32997, 32998, 50674}
)
OWN_FIELDS = {exif.ORIENTATION, exif.X_RESOLUTION, exif.Y_RESOLUTION, exif.RESOLUTION_UNIT}


def _maxvals(page: Page) -> tuple[int, ...]:
    """Return the depths that every reader knows, and 10, 12 and 14 bits for a grey page that has them."""
    if page.channels > 1:
        return 255, 65535
    return tuple(sorted({1, 3, 15, 255, 65535} | {page.info.maxval} & {4095}))


CAPACITY = Capacity(
    _maxvals,
    ["pages", "palette", "grey", "rgb", "cmyk", "alpha", "extra", "resolution", "orientation", "icc", "exif", "xmp", "photoshop", "comment"],
)


def read(file: BinaryIO, images_only: bool) -> Contents:
    import tifffile

    # Without the flags, tifffile would rearrange the pages of some microscopes' files.
    tiff = tifffile.TiffFile(file, name="", is_lsm=False, is_ndpi=False, is_scanimage=False)
    offsets = _directory_offsets(file)
    lossy = False
    for index in range(len(offsets)):
        stored = tiff.pages.get(index)
        _check(stored, tiff.filehandle.size, images_only)
        lossy |= stored.compression in LOSSY_COMPRESSIONS
    return Contents(FileInfo(format="tiff"), len(offsets), lambda i: _read_page(file, tiff.pages.get(i)), lossy)


def _directory_offsets(file: BinaryIO) -> list[int]:
    """Follow the chain of pages. Where it is broken, tifffile would log that and carry on with fewer."""
    reader, offsets = ifd.Reader(file), {}
    offset = reader.first
    while offset and offset not in offsets:
        offsets[offset] = None
        check_limit("pages", len(offsets), MAX_PAGES, "split the document")
        offset = reader.following(offset)
    return list(offsets)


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


def _read_page(file: BinaryIO, stored: Any) -> Page:
    planes = stored.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = np.ascontiguousarray(planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2))
    samples = samples.view(np.uint8) if samples.dtype == np.bool_ else samples
    info = PageInfo(2**stored.bitspersample - 1, _colour(stored))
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


def write(file: BinaryIO, pages: Iterator[Page], page_count: int, file_info: FileInfo) -> None:
    file.write(ifd.header(0, big=True))
    directories = [ifd.write_values(file, _description(page) | _write_samples(file, page)) for page in pages]
    # The directories come last, when it is known whether offsets of 32 bits will do.
    big = file.tell() + (1 << 28) >= 1 << 32
    first = 0
    for directory in reversed(directories):
        first = ifd.write_directory(file, directory, following=first, big=big)
    file.seek(0)
    file.write(ifd.header(first, big=big))
    file.seek(0, 2)


def _description(page: Page) -> ifd.Directory:
    info, metadata = page.info, page.info.metadata
    tags = {code: tag for code, tag in exif.parse(metadata.exif).items() if code not in STORAGE | OWN_FIELDS}
    for code, name in FIELDS.items():
        if data := getattr(metadata, name):
            tags[code] = Tag(ifd.UNDEFINED if name == "icc" else ifd.BYTE, data)
    if metadata.comment:
        tags.setdefault(DESCRIPTION, Tag(ifd.ASCII, metadata.comment + b"\0"))
    if info.orientation != 1:
        tags[exif.ORIENTATION] = Tag.of(SHORT, info.orientation)
    if resolution := info.resolution:
        tags[exif.X_RESOLUTION], tags[exif.Y_RESOLUTION] = Tag.ratio(resolution.x), Tag.ratio(resolution.y)
        tags[exif.RESOLUTION_UNIT] = Tag.of(SHORT, resolution.unit)
    if info.colour == Colour.PALETTE:
        high = metadata.palette[:, :3]
        low = np.frombuffer(metadata.palette_low, np.uint8).reshape(high.shape) if metadata.palette_low else high
        entries = np.zeros((info.maxval + 1, 3), "<u2")
        entries[: len(high)] = high.astype(np.uint16) << 8 | low
        tags[320] = Tag(SHORT, entries.T.tobytes())
    elif page.channels in (2, 4) and info.colour != Colour.CMYK:
        tags[338] = Tag.of(SHORT, next(code for code, colour in EXTRA_SAMPLES.items() if colour == info.colour))
    return tags


def _photometric(page: Page) -> int:
    if page.info.colour in (Colour.PALETTE, Colour.CMYK):
        return PALETTE if page.info.colour == Colour.PALETTE else CMYK
    if page.channels > 2:
        return RGB
    return WHITE_IS_ZERO if page.bilevel != page.info.other_polarity else BLACK_IS_ZERO


def _write_samples(file: BinaryIO, page: Page) -> ifd.Directory:
    height, width = page.samples.shape[:2]
    photometric = _photometric(page)
    predict = page.depth in (8, 16) and photometric != PALETTE
    if page.bilevel:
        from blindpress.images.formats.pillow import group4

        rows, strips = height, iter([group4(page.samples, invert=photometric == WHITE_IS_ZERO)])
    else:
        slices = list(bands(page.samples, 1 << 20))
        rows, strips = slices[0].stop, (_deflate(page, part, photometric, predict) for part in slices)
    offsets, sizes = zip(*((ifd.append(file, strip), len(strip)) for strip in strips), strict=True)
    return {
        256: Tag.of(LONG, width),
        257: Tag.of(LONG, height),
        258: Tag.of(SHORT, *[page.depth] * page.channels),
        259: Tag.of(SHORT, GROUP4 if page.bilevel else DEFLATE),
        262: Tag.of(SHORT, photometric),
        273: Tag.of(LONG if offsets[-1] < 1 << 32 else ifd.LONG8, *offsets),
        277: Tag.of(SHORT, page.channels),
        278: Tag.of(LONG, min(rows, height)),
        279: Tag.of(LONG, *sizes),
        284: Tag.of(SHORT, 1),  # The channels of a pixel lie together.
    } | ({317: Tag.of(SHORT, 2)} if predict else {})


def _deflate(page: Page, rows: slice, photometric: int, predict: bool) -> bytes:
    strip = page.samples[rows].copy()
    if photometric == WHITE_IS_ZERO:
        strip[..., 0] ^= page.info.maxval
    if predict:
        strip[:, 1:] -= strip[:, :-1]
    packed = strip.astype("<u2") if page.depth == 16 else pack_rows(strip, page.depth)
    return zlib.compress(packed.data, 3)
