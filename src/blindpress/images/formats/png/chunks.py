"""The chunks of a PNG file."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from blindpress.images.packing import check_metadata

Chunk = tuple[str, bytes]

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">IIBBBBB")  # width, height, depth, kind, compression, filter, interlace
GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
MAX_SIDE = 1_000_000  # libpng's
XMP, COMMENT = b"XML:com.adobe.xmp\0", b"Comment\0"
# Chunks that are written from fields of the page, or that describe how the old file was coded.
NOT_KEPT = ("tRNS", "pHYs", "iCCP", "eXIf", "acTL", "fcTL", "fdAT", "iDOT")


def read_chunks(file: BinaryIO, skip: tuple[str, ...] = ()) -> Iterator[Chunk]:
    """Yield the chunks before IEND, having checked their sizes and checksums. The file is left where it should end."""
    size = file.seek(0, 2)
    position = len(SIGNATURE)
    while position < size:
        file.seek(position)
        length, code = struct.unpack(">I4s", file.read(8))
        position += length + 12
        if position > size:
            raise ValueError("it is cut short")
        if code == b"IEND":
            file.seek(position - length)
            return
        if not code.isalpha():
            raise ValueError("a chunk has no name")
        if code.decode() not in skip:
            if code not in (b"IDAT", b"fdAT"):
                check_metadata(length)
            data = file.read(length)
            if file.read(4) != zlib.crc32(data, zlib.crc32(code)).to_bytes(4):
                raise ValueError(f"the checksum of its {code.decode()} chunk is wrong")
            yield code.decode(), data
    file.seek(size)


def write_chunks(file: BinaryIO, chunks: Iterable[Chunk]) -> None:
    for name, data in chunks:
        code = name.encode()
        file.write(len(data).to_bytes(4) + code + data + zlib.crc32(data, zlib.crc32(code)).to_bytes(4))
