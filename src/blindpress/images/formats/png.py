"""PNG and animated PNG.

libpng codes the samples, and sees no other chunk: left to itself it expands palettes and transparency, and Pillow cuts
16-bit colour to 8 bits. The chunks that describe a page are read and written here.
"""

import io
import logging
import struct
import zlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, BinaryIO

import imagecodecs
import numpy as np

from blindpress.errors import ImageError
from blindpress.images import convert
from blindpress.images.bands import Samples, pack_rows
from blindpress.images.formats import exif
from blindpress.images.formats.contract import Capacity, Contents, Target, check_size
from blindpress.images.info import (
    Colour,
    FileInfo,
    Metadata,
    PageInfo,
    Resolution,
    Unit,
    check_metadata,
    inflate,
    to_steps,
)
from blindpress.images.page import Page

Chunk = tuple[str, bytes]

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">IIBBBBB")
CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
XMP, COMMENT = b"XML:com.adobe.xmp\0", b"Comment\0"
# Chunks that are written from fields of the page, or that describe how the old file was coded.
NOT_KEPT = ("tRNS", "pHYs", "iCCP", "eXIf", "acTL", "fcTL", "fdAT", "iDOT")
AFTER_PALETTE = ("bKGD", "hIST")

# libpng decodes interlaced files correctly, and each time advises its caller of another way to ask for that.
logging.getLogger("imagecodecs").addFilter(lambda record: "Interlace handling" not in record.getMessage())


def _maxvals(page: Page) -> tuple[int, ...]:
    if page.info.colour == Colour.PALETTE:
        return 1, 3, 15, 255
    return (1, 3, 15, 255, 65535) if page.channels == 1 else (255, 65535)


CAPACITY = Capacity(
    _maxvals,
    "animation palette grey rgb alpha key resolution icc exif xmp photoshop comment chunks",
    max_side=1_000_000,
)


def read(file: BinaryIO, images_only: bool) -> Contents:
    width, height, depth, kind, *_ = HEADER.unpack(next(_chunks(file))[1])
    check_size(height, width)
    chunks, size = [], 0
    for name, data in _chunks(file, skip=("IHDR", "IDAT", "fdAT", "fcTL")):
        size += len(data) + 12
        check_metadata(size)
        chunks.append((name, data))
    info = _describe(chunks, depth, kind)
    if "acTL" not in dict(chunks):
        return Contents(FileInfo(format="png"), 1, lambda _: Page(_decode(file), info))
    if depth == 16 or (depth in (2, 4) and kind != 3):
        raise ImageError(
            f"animated PNG of {depth} bits is not supported", "save the frames as the pages of a TIFF file"
        )
    from PIL.PngImagePlugin import PngImageFile

    from blindpress.images.formats import pillow

    file.seek(0)
    image = PngImageFile(file)

    def page(index: int) -> Page:
        frame = pillow.frame(image, index)
        return Page(frame.samples, info.replace(duration_ms=frame.info.duration_ms))

    return Contents(FileInfo(format="png", plays=pillow.plays(image)), image.n_frames, page)


def _chunks(file: BinaryIO, skip: tuple[str, ...] = ()) -> Iterator[Chunk]:
    size = file.seek(0, 2)
    position = len(SIGNATURE)
    while position < size:
        file.seek(position)
        length, code = struct.unpack(">I4s", file.read(8))
        position += length + 12
        if position > size:
            raise ValueError("it is cut short")
        if code == b"IEND":
            return
        if not code.isalpha():
            raise ValueError("a chunk has no name")
        if code.decode() not in skip:
            if code != b"IDAT":
                check_metadata(length)
            data = file.read(length)
            if file.read(4) != zlib.crc32(data, zlib.crc32(code)).to_bytes(4):
                raise ValueError(f"the checksum of its {code.decode()} chunk is wrong")
            yield code.decode(), data


def _decode(file: BinaryIO) -> Samples:
    chunks = _chunks(file)
    width, height, depth, kind, *coding = HEADER.unpack(next(chunks)[1])
    bare = io.BytesIO()
    bare.write(SIGNATURE)
    # Indices are coded exactly as greys are.
    _write_chunks(bare, [("IHDR", HEADER.pack(width, height, depth, 0 if kind == 3 else kind, *coding))])
    _write_chunks(bare, (chunk for chunk in chunks if chunk[0] == "IDAT"))
    _write_chunks(bare, [("IEND", b"")])
    samples = imagecodecs.png_decode(bare.getvalue()).reshape(height, width, CHANNELS[kind])
    if depth < 8:
        samples >>= 8 - depth
    return samples


def _describe(chunks: list[Chunk], depth: int, kind: int) -> PageInfo:
    named = dict(chunks)
    info = PageInfo(2**depth - 1, Colour.PALETTE if kind == 3 else Colour.PLAIN)
    fields: dict[str, Any] = {}
    if kind == 3:
        colours = np.frombuffer(named["PLTE"], np.uint8).reshape(-1, 3)[: 2**depth]
        alpha = np.frombuffer(named.get("tRNS", b"").ljust(len(colours), b"\xff"), np.uint8, len(colours))
        fields["palette_steps"] = to_steps(np.column_stack([colours, alpha]))
    elif kind in (0, 2) and len(named.get("tRNS", b"")) == 2 * CHANNELS[kind]:
        fields["transparent"] = tuple(np.frombuffer(named["tRNS"], ">u2").tolist())
    if len(named.get("pHYs", b"")) == 9:
        x, y, metric = struct.unpack(">IIB", named["pHYs"])
        info = info.replace(resolution=Resolution.from_per_metre(x, y) if metric else Resolution.of(x, y, Unit.NONE))
    if "iCCP" in named:
        fields["icc"] = inflate(named["iCCP"].partition(b"\0")[2][1:], zlib.MAX_WBITS)
    kept = []
    for name, data in chunks:
        if name == "iTXt" and data.startswith(XMP):
            text = data[len(XMP) + 2 :].split(b"\0", 2)[-1]
            fields["xmp"] = inflate(text, zlib.MAX_WBITS) if data[len(XMP)] else text
        elif name == "tEXt" and data.startswith(COMMENT) and data != COMMENT and "comment" not in fields:
            fields["comment"] = data.removeprefix(COMMENT)
        elif name == "PLTE" and kind != 3:
            kept.append(("pLTE", data))  # Only a suggestion here, so it goes by the name of an optional chunk.
        elif name[0].islower() and name not in NOT_KEPT:
            kept.append((name, data))
    return exif.described(info.with_metadata(chunks=tuple(kept), **fields), named.get("eXIf", b""))


def write(file: BinaryIO, pages: Iterator[Page], target: Target) -> None:
    page_count, file_info = target.page_count, target.file_info
    file.write(SIGNATURE)
    sequence = 0
    for index, page in enumerate(pages):
        if page_count > 1 and file_info.format != "png":  # Frames share one header, and later ones may need more.
            page = convert.with_full_rgba(page)
        height, width = page.samples.shape[:2]
        duration = page.info.duration_ms
        if index == 0:
            _write_chunks(file, _heading(page))
            if page_count > 1:
                _write_chunks(file, [("acTL", struct.pack(">II", page_count - (duration is None), file_info.plays))])
        if page_count > 1 and duration is not None:
            seconds = Fraction(duration / 1000).limit_denominator(max(int(65535 / max(duration / 1000, 1)), 1))
            delay = min(seconds.numerator, 65535), seconds.denominator
            _write_chunks(file, [("fcTL", struct.pack(">5I2H2B", sequence, width, height, 0, 0, *delay, 0, 0))])
            sequence += 1
        for data in encode(page):
            _write_chunks(file, [("fdAT", sequence.to_bytes(4) + data) if index else ("IDAT", data)])
            sequence += index > 0
    _write_chunks(file, [("IEND", b"")])


def encode(page: Page) -> Iterator[bytes]:
    """Return the filtered and deflated rows of a page, in pieces."""
    # Filters work on bytes, so rows of packed samples are coded exactly as rows of 8-bit greys are.
    samples = pack_rows(page.samples, page.depth) if page.depth < 8 else page.samples
    smooth = page.depth >= 8 and page.info.colour != Colour.PALETTE
    filters = imagecodecs.PNG.FILTER
    coded = imagecodecs.png_encode(samples, 3, filter=filters.PAETH if smooth else filters.NONE)
    return (data for name, data in _chunks(io.BytesIO(coded)) if name == "IDAT")


def _heading(page: Page) -> Iterator[Chunk]:
    """Yield the chunks that come before the samples, in an order that the standard allows."""
    info, metadata = page.info, page.info.metadata
    kind = 3 if info.colour == Colour.PALETTE else (0, 4, 2, 6)[page.channels - 1]
    yield "IHDR", HEADER.pack(*page.samples.shape[1::-1], page.depth, kind, 0, 0, 0)
    if metadata.icc:
        yield "iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)
    yield from (chunk for chunk in metadata.chunks if chunk[0] not in (*NOT_KEPT, *AFTER_PALETTE, "pLTE"))
    if kind == 3:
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


def _write_chunks(file: BinaryIO, chunks: Iterable[Chunk]) -> None:
    for name, data in chunks:
        code = name.encode()
        file.write(len(data).to_bytes(4) + code + data + zlib.crc32(data, zlib.crc32(code)).to_bytes(4))
