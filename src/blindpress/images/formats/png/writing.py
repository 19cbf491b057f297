"""Write a PNG file, frame by frame."""

import io
import struct
import zlib
from collections.abc import Iterator
from fractions import Fraction
from typing import BinaryIO

import numpy as np

from blindpress.images import convert
from blindpress.images.formats import exif
from blindpress.images.formats.contract import Capacity, Target
from blindpress.images.formats.png.chunks import (
    COMMENT,
    GREY,
    GREY_ALPHA,
    HEADER,
    MAX_SIDE,
    NOT_KEPT,
    PALETTE,
    RGB,
    RGBA,
    SIGNATURE,
    XMP,
    Chunk,
    read_chunks,
    write_chunks,
)
from blindpress.images.info import Colour, Metadata
from blindpress.images.page import Page
from blindpress.images.resolution import Unit
from blindpress.images.rows import pack_rows

AFTER_PALETTE = ("bKGD", "hIST")
DEFLATE_LEVEL = 3


def _maxvals(page: Page) -> tuple[int, ...]:
    if page.info.colour == Colour.PALETTE:
        return 1, 3, 15, 255
    return (1, 3, 15, 255, 65535) if page.channels == 1 else (255, 65535)


CAPACITY = Capacity(
    _maxvals,
    "animation palette grey rgb alpha key resolution icc exif xmp photoshop comment chunks",
    max_side=MAX_SIDE,
)


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
    page_count, file_info = target.page_count, target.file_info
    file.write(SIGNATURE)
    sequence = 0
    for index, page in enumerate(pages):
        if page_count > 1 and file_info.format != "png":  # Frames share one header, and later ones may need more.
            page = convert.with_full_rgba(page)
        duration = page.info.duration_ms
        if index == 0:
            write_chunks(file, heading(page))
            if page_count > 1:
                write_chunks(file, [("acTL", struct.pack(">II", page_count - (duration is None), file_info.plays))])
        if page_count > 1 and duration is not None:
            write_chunks(file, [_frame_control(page, sequence, duration / 1000)])
            sequence += 1
        for data in encode(page):
            write_chunks(file, [("fdAT", sequence.to_bytes(4) + data) if index else ("IDAT", data)])
            sequence += index > 0
    write_chunks(file, [("IEND", b"")])


def _frame_control(page: Page, sequence: int, seconds: float) -> Chunk:
    """Describe a frame that replaces the whole picture. Its delay is a fraction of two 16-bit numbers."""
    delay = Fraction(seconds).limit_denominator(max(int(65535 / max(seconds, 1)), 1))
    timing = min(delay.numerator, 65535), delay.denominator
    return "fcTL", struct.pack(">3I8x2H2x", sequence, page.width, page.height, *timing)


def encode(page: Page) -> Iterator[bytes]:
    """Return the filtered and deflated rows of a page, in pieces."""
    import imagecodecs  # A sender may lack it.

    # Filters work on bytes, so rows of packed samples are coded exactly as rows of 8-bit greys are.
    samples = pack_rows(page.samples, page.depth) if page.depth < 8 else page.samples
    smooth = page.depth >= 8 and page.info.colour != Colour.PALETTE
    filters = imagecodecs.PNG.FILTER
    coded = imagecodecs.png_encode(samples, DEFLATE_LEVEL, filter=filters.PAETH if smooth else filters.NONE)
    return (data for name, data in read_chunks(io.BytesIO(coded)) if name == "IDAT")


def heading(page: Page) -> Iterator[Chunk]:
    """Yield the chunks that come before the samples, in an order that the standard allows."""
    info, metadata = page.info, page.info.metadata
    kind = PALETTE if info.colour == Colour.PALETTE else (GREY, GREY_ALPHA, RGB, RGBA)[page.channels - 1]
    yield "IHDR", HEADER.pack(page.width, page.height, page.depth, kind, 0, 0, 0)
    if metadata.icc:
        yield "iCCP", (metadata.icc_name or b"ICC profile") + b"\0\0" + zlib.compress(metadata.icc)
    yield from (chunk for chunk in metadata.chunks if chunk[0] not in (*NOT_KEPT, *AFTER_PALETTE, "pLTE"))
    if kind == PALETTE:
        yield "PLTE", metadata.palette[:, :3].tobytes()
        if alpha := metadata.palette[:, 3].tobytes().rstrip(b"\xff"):
            yield "tRNS", alpha
    else:
        yield from (("PLTE", data) for name, data in metadata.chunks if name == "pLTE")
        if metadata.transparent:
            yield "tRNS", np.array(metadata.transparent, ">u2").tobytes()
    yield from (chunk for chunk in metadata.chunks if chunk[0] in AFTER_PALETTE)
    if resolution := info.resolution:
        metric = resolution.unit != Unit.NONE
        whole = isinstance(resolution.x, int) and isinstance(resolution.y, int)
        yield "pHYs", struct.pack(">IIB", *(resolution[:2] if whole and not metric else resolution.per_metre), metric)
    if block := exif.block_for(info):
        yield "eXIf", block
    yield from _texts(metadata)


def _texts(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.xmp:
        yield "iTXt", XMP + bytes(4) + metadata.xmp
    if metadata.comment:
        yield "tEXt", COMMENT + metadata.comment.replace(b"\0", b"")
    if metadata.photoshop:  # PNG has no place for IPTC captions; this is the one that ImageMagick and ExifTool use.
        profile = f"\n8bim\n{len(metadata.photoshop):8}\n{metadata.photoshop.hex(chr(10), -36)}\n"
        yield "zTXt", b"Raw profile type 8bim\0\0" + zlib.compress(profile.encode())
