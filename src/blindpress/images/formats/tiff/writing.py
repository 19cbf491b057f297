"""Write a TIFF file page by page: G4 at one bit, and otherwise Deflate."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from PIL.ExifTags import Base

from blindpress.images.bands import Samples, bands
from blindpress.images.formats import exif, fax, ifd
from blindpress.images.formats.contract import Capacity, Target
from blindpress.images.formats.ifd import LONG, SHORT, Tag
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
)
from blindpress.images.info import Colour
from blindpress.images.page import Page
from blindpress.images.rows import pack_rows

GROUP4, DEFLATE = 4, 8
DEFLATE_LEVEL = 3
STRIP_SAMPLES = 1 << 20
ROOM_FOR_DIRECTORIES = 1 << 28


def _maxvals(page: Page) -> tuple[int, ...]:
    """Return the depths that all readers know. Grey of twelve bits is usual, but nothing is stretched to that."""
    if page.channels > 1:
        return 255, 65535
    return (4095,) if page.info.maxval == 4095 else (1, 3, 15, 255, 65535)


CAPACITY = Capacity(
    _maxvals,
    "pages palette grey rgb cmyk alpha extra numbers resolution orientation icc exif xmp photoshop comment",
)


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
    file.write(ifd.header(0, big=True))
    directories = [ifd.write_values(file, description(page) | _write_samples(file, page)) for page in pages]
    # The directories come last, when it is known whether offsets of 32 bits will do.
    big = file.tell() + ROOM_FOR_DIRECTORIES >= 1 << 32
    first = 0
    for directory in reversed(directories):
        first = ifd.write_directory(file, directory, following=first, big=big)
    file.seek(0)
    file.write(ifd.header(first, big=big))
    file.seek(0, 2)


def description(page: Page) -> ifd.Directory:
    """Return the tags of a page, but for those of its layout."""
    info, metadata = page.info, page.info.metadata
    tags = {code: tag for code, tag in exif.parse(metadata.exif).items() if code not in STORAGE | OWN_FIELDS}
    for code, name in FIELDS.items():
        if data := getattr(metadata, name):
            tags[code] = Tag(ifd.UNDEFINED if name == "icc" else ifd.BYTE, data)
    if metadata.comment:
        tags.setdefault(Base.ImageDescription, Tag(ifd.ASCII, metadata.comment + b"\0"))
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
        tags[Base.ColorMap] = Tag(SHORT, entries.T.tobytes())
    elif page.channels in (2, 4) and info.colour != Colour.CMYK:
        tags[Base.ExtraSamples] = Tag.of(
            SHORT, next(code for code, colour in EXTRA_SAMPLES.items() if colour == info.colour)
        )
    return tags


def _photometric(page: Page) -> int:
    if page.info.colour in (Colour.PALETTE, Colour.CMYK):
        return PALETTE if page.info.colour == Colour.PALETTE else CMYK
    if page.channels > 2:
        return RGB
    return WHITE_IS_ZERO if page.bilevel != page.info.other_polarity else BLACK_IS_ZERO


def _write_samples(file: BinaryIO, page: Page) -> ifd.Directory:
    height, width = page.height, page.width
    photometric = _photometric(page)
    kind = np.dtype(page.info.number_type or np.uint8)
    depth = 8 * kind.itemsize if page.info.number_type else page.depth
    predict = depth >= 8 and depth != 12 and photometric != PALETTE and kind.kind != "f"
    if page.bilevel:
        rows, strips = height, iter([fax.encode(page.samples, invert=photometric == WHITE_IS_ZERO)])
    else:
        slices = list(bands(page.samples, STRIP_SAMPLES))
        planes = np.split(page.numbers(), page.channels if page.info.planar else 1, axis=2)
        rows = slices[0].stop
        strips = (_deflate(plane[part], depth, photometric, predict) for plane in planes for part in slices)
    offsets, sizes = zip(*((ifd.append(file, strip), len(strip)) for strip in strips), strict=True)
    return {
        Base.ImageWidth: Tag.of(LONG, width),
        Base.ImageLength: Tag.of(LONG, height),
        Base.BitsPerSample: Tag.of(SHORT, *[depth] * page.channels),
        Base.Compression: Tag.of(SHORT, GROUP4 if page.bilevel else DEFLATE),
        Base.PhotometricInterpretation: Tag.of(SHORT, photometric),
        Base.StripOffsets: Tag.of(LONG if offsets[-1] < 1 << 32 else ifd.LONG8, *offsets),
        Base.SamplesPerPixel: Tag.of(SHORT, page.channels),
        Base.RowsPerStrip: Tag.of(LONG, min(rows, height)),
        Base.StripByteCounts: Tag.of(LONG, *sizes),
        Base.PlanarConfiguration: Tag.of(SHORT, 2 if page.info.planar else 1),
        **(
            {Base.SampleFormat: Tag.of(SHORT, *["uif".index(kind.kind) + 1] * page.channels)}
            if kind.kind != "u"
            else {}
        ),
        **({Base.Predictor: Tag.of(SHORT, 2)} if predict else {}),
    }


def _deflate(samples: Samples, depth: int, photometric: int, predict: bool) -> bytes:
    import imagecodecs  # A sender may lack it.

    strip = samples.copy()
    if photometric == WHITE_IS_ZERO and strip.dtype.kind == "u" and depth <= 16:
        strip[..., 0] ^= 2**depth - 1
    if predict:
        strip[:, 1:] -= strip[:, :-1]
    packed = strip.astype(strip.dtype.newbyteorder("<"), copy=False) if depth % 8 == 0 else pack_rows(strip, depth)
    return bytes(imagecodecs.deflate_encode(packed.tobytes(), DEFLATE_LEVEL))  # Twice as fast as zlib.
