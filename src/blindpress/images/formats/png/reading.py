"""Read a PNG file."""

import io
import logging
import struct
import zlib
from typing import Any, BinaryIO

import imagecodecs
import numpy as np

from blindpress.errors import ImageError
from blindpress.images.bands import Samples
from blindpress.images.formats import exif
from blindpress.images.formats.contract import Contents, check_size
from blindpress.images.formats.png.chunks import (
    CHANNELS,
    COMMENT,
    GREY,
    HEADER,
    NOT_KEPT,
    PALETTE,
    RGB,
    SIGNATURE,
    XMP,
    Chunk,
    read_chunks,
    write_chunks,
)
from blindpress.images.info import Colour, FileInfo, PageInfo
from blindpress.images.packing import check_metadata, inflate, to_steps
from blindpress.images.page import Page
from blindpress.images.resolution import Resolution, Unit

# libpng decodes interlaced files correctly, and each time advises its caller of another way to ask for that.
logging.getLogger("imagecodecs").addFilter(lambda record: "Interlace handling" not in record.getMessage())


def read(file: BinaryIO, images_only: bool) -> Contents:
    width, height, depth, kind, *_ = HEADER.unpack(next(read_chunks(file))[1])
    check_size(height, width)
    chunks, size = [], 0
    for name, data in read_chunks(file, skip=("IHDR", "IDAT", "fdAT", "fcTL")):
        size += len(data) + 12
        check_metadata(size)
        chunks.append((name, data))
    info = _describe(chunks, depth, kind)
    if "acTL" not in dict(chunks):
        return Contents(FileInfo(format="png"), 1, lambda _: Page(_decode(file), info))
    return _read_animation(file, info)


def _read_animation(file: BinaryIO, info: PageInfo) -> Contents:
    """Let Pillow draw each frame over the last, at the depths that it does not change."""
    depth = info.maxval.bit_length()
    if depth == 16 or (depth in (2, 4) and info.colour != Colour.PALETTE):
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


def _decode(file: BinaryIO) -> Samples:
    chunks = read_chunks(file)
    width, height, depth, kind, *coding = HEADER.unpack(next(chunks)[1])
    bare = io.BytesIO()
    bare.write(SIGNATURE)
    # Indices are coded exactly as greys are.
    write_chunks(bare, [("IHDR", HEADER.pack(width, height, depth, GREY if kind == PALETTE else kind, *coding))])
    write_chunks(bare, (chunk for chunk in chunks if chunk[0] == "IDAT"))
    write_chunks(bare, [("IEND", b"")])
    samples = imagecodecs.png_decode(bare.getvalue()).reshape(height, width, CHANNELS[kind])
    if depth < 8:
        samples >>= 8 - depth
    return samples


def _describe(chunks: list[Chunk], depth: int, kind: int) -> PageInfo:
    named = dict(chunks)
    info = PageInfo(2**depth - 1, Colour.PALETTE if kind == PALETTE else Colour.PLAIN)
    fields: dict[str, Any] = {}
    if kind == PALETTE:
        colours = np.frombuffer(named["PLTE"], np.uint8).reshape(-1, 3)[: 2**depth]
        alpha = np.frombuffer(named.get("tRNS", b"").ljust(len(colours), b"\xff"), np.uint8, len(colours))
        fields["palette_steps"] = to_steps(np.column_stack([colours, alpha]))
    elif kind in (GREY, RGB) and len(named.get("tRNS", b"")) == 2 * CHANNELS[kind]:
        fields["transparent"] = tuple(np.frombuffer(named["tRNS"], ">u2").tolist())
    if len(named.get("pHYs", b"")) == 9:
        x, y, metric = struct.unpack(">IIB", named["pHYs"])
        info = info.replace(resolution=Resolution.from_per_metre(x, y) if metric else Resolution.of(x, y, Unit.NONE))
    if "iCCP" in named:
        fields["icc"] = inflate(named["iCCP"].partition(b"\0")[2][1:], zlib.MAX_WBITS)
    return exif.described(info.with_metadata(**fields, **_other_chunks(chunks, kind)), named.get("eXIf", b""))


def _other_chunks(chunks: list[Chunk], kind: int) -> dict[str, Any]:
    """Return the XMP, the first comment, and the chunks that are kept as they are."""
    fields: dict[str, Any] = {}
    kept = []
    for name, data in chunks:
        if name == "iTXt" and data.startswith(XMP):
            text = data[len(XMP) + 2 :].split(b"\0", 2)[-1]
            fields["xmp"] = inflate(text, zlib.MAX_WBITS) if data[len(XMP)] else text
        elif name == "tEXt" and data.startswith(COMMENT) and data != COMMENT and "comment" not in fields:
            fields["comment"] = data.removeprefix(COMMENT)
        elif name == "PLTE" and kind != PALETTE:
            kept.append(("pLTE", data))  # Only a suggestion here, so it goes by the name of an optional chunk.
        elif name[0].islower() and name not in NOT_KEPT:
            kept.append((name, data))
    return fields | {"chunks": tuple(kept)}
