"""TIFF and BigTIFF, of any number of pages.

tifffile decodes the samples. It cannot write G4 or EXIF directories, so files are laid out here.
"""

import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from blindpress.container.limits import MAX_PAGES, check_limit
from blindpress.errors import ImageError
from blindpress.images.bands import Samples, bands, pack_rows
from blindpress.images.formats import exif, fax, ifd
from blindpress.images.formats.contract import Capacity, Contents, Target, check_size
from blindpress.images.formats.ifd import LONG, SHORT, Tag
from blindpress.images.info import Colour, FileInfo, PageInfo, to_steps
from blindpress.images.page import Page

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK, YCBCR = 0, 1, 2, 3, 5, 6
GROUP4, DEFLATE = 4, 8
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
    """Return the depths that all readers know. Grey of twelve bits is usual, but nothing is stretched to that."""
    if page.channels > 1:
        return 255, 65535
    return (4095,) if page.info.maxval == 4095 else (1, 3, 15, 255, 65535)


CAPACITY = Capacity(
    _maxvals,
    "pages palette grey rgb cmyk alpha extra resolution orientation icc exif xmp photoshop comment",
)


def read(file: BinaryIO, images_only: bool) -> Contents:
    import tifffile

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
        check_limit("pages", len(offsets), MAX_PAGES, "split the document")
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


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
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
        rows, strips = height, iter([fax.encode(page.samples, invert=photometric == WHITE_IS_ZERO)])
    else:
        slices = list(bands(page.samples, 1 << 20))
        planes = np.split(page.samples, page.channels if page.info.planar else 1, axis=2)
        rows = slices[0].stop
        strips = (_deflate(plane[part], page.depth, photometric, predict) for plane in planes for part in slices)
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
        284: Tag.of(SHORT, 2 if page.info.planar else 1),
        **({317: Tag.of(SHORT, 2)} if predict else {}),
    }


def _deflate(samples: Samples, depth: int, photometric: int, predict: bool) -> bytes:
    strip = samples.copy()
    if photometric == WHITE_IS_ZERO:
        strip[..., 0] ^= 2**depth - 1
    if predict:
        strip[:, 1:] -= strip[:, :-1]
    packed = strip.astype("<u2") if depth == 16 else pack_rows(strip, depth)
    return zlib.compress(packed.data, 3)
