"""Read a PNG file."""

import collections
import functools
import itertools
import struct
import zlib
from typing import Any, BinaryIO

import numpy as np

from blindpress.container.limits import check_limit
from blindpress.images.formats import exif
from blindpress.images.formats.contract import Account, Contents, check_size, stray_bytes
from blindpress.images.formats.png import samples
from blindpress.images.formats.png.animation import Animation
from blindpress.images.formats.png.chunks import (
    CHANNELS,
    COMMENT,
    GREY,
    HEADER,
    MAX_SIDE,
    NOT_KEPT,
    PALETTE,
    RGB,
    XMP,
    Chunk,
    read_chunks,
)
from blindpress.images.formats.png.writing import heading
from blindpress.images.info import Colour, FileInfo, PageInfo
from blindpress.images.packing import check_metadata, inflate, to_steps
from blindpress.images.page import Page
from blindpress.images.resolution import Resolution, Unit


def read(file: BinaryIO) -> Contents:
    header = next(read_chunks(file))[1]
    width, height, depth, kind, *_ = HEADER.unpack(header)
    check_size(height, width)
    check_limit("pixels along a side of a PNG picture", max(height, width), MAX_SIDE, "save it as TIFF")
    chunks, size = [], 0
    for name, data in read_chunks(file, skip=("IDAT", "fdAT", "fcTL")):
        size += len(data) + 12
        check_metadata(size)
        chunks.append((name, data))
    chunks, after_end = chunks[1:], -file.tell() + file.seek(0, 2)
    info, decode = _describe(chunks, depth, kind), functools.partial(samples.decode, header)
    extras = stray_bytes(after_end) + _other_chunks_than_written(chunks, info, CHANNELS[kind])
    if "acTL" in dict(chunks):
        animation = Animation(file, width, height, info, decode)
        plays = min(int.from_bytes(dict(chunks)["acTL"][4:8]), 2**31 - 1)
        account = Account(extras, "its frames would be written back whole, and not as they are")
        return Contents(FileInfo(format="png", plays=plays), animation.page_count, animation.page, lambda: account)

    def rows() -> list[bytes]:
        return [data for name, data in read_chunks(file) if name == "IDAT"]

    def account_in_full() -> Account:
        frames = any(name in ("fcTL", "fdAT") for name, _ in read_chunks(file, skip=("IDAT",)))
        return Account(
            extras
            + ["frames of an animation"] * frames
            + ["data beyond its last row"] * samples.has_excess(header, rows())
        )

    return Contents(FileInfo(format="png"), 1, lambda _: Page(decode(width, height, rows()), info), account_in_full)


def _other_chunks_than_written(chunks: list[Chunk], info: PageInfo, channels: int) -> list[str]:
    """Name the chunks that would not come back from this description."""

    def plain(name: str, data: bytes) -> Chunk:
        if name == "iCCP":
            return name, data.partition(b"\0")[0] + inflate(data.partition(b"\0")[2][1:], zlib.MAX_WBITS)
        if name == "iTXt" and data.startswith(XMP + b"\1\0\0\0"):
            return name, XMP + bytes(4) + inflate(data[len(XMP) + 4 :], zlib.MAX_WBITS)
        return name, data.rstrip(b"\xff") if name == "tRNS" and info.colour == Colour.PALETTE else data

    written = collections.Counter(itertools.starmap(plain, heading(Page(np.empty((0, 0, channels)), info))))
    missing = collections.Counter(itertools.starmap(plain, chunks)) - written
    harmless = [("tRNS", b""), *((name, data) for name, data in chunks if name in ("acTL", "iDOT"))]
    return list({f"its {name} chunk": None for name, data in missing if (name, data) not in harmless})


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
        fields["icc_name"], _, profile = named["iCCP"].partition(b"\0")
        fields["icc"] = inflate(profile[1:], zlib.MAX_WBITS)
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
