"""The extension blocks of a GIF file, which Pillow skips or writes only with a whole file."""

import re
from typing import BinaryIO

from blindpress.images.info import Metadata

LOOP, XMP, ICC = b"!\xff\x0bNETSCAPE2.0", b"!\xff\x0bXMP DataXMP", b"!\xff\x0bICCRGBG1012"
XMP_END = bytes([1, *range(255, -1, -1), 0])  # Brings a reader that takes the text for blocks back into step.
COMMENT = b"!\xfe"


def read_metadata(head: bytes) -> dict[str, bytes]:
    """Find the XMP and the profile in what comes before the first frame."""
    xmp = re.search(re.escape(XMP) + b"(.*?)" + re.escape(XMP_END[:4]), head, re.DOTALL)
    return {"xmp": xmp[1] if xmp else b"", "icc": joined(head.partition(ICC)[2])}


def write_metadata(file: BinaryIO, metadata: Metadata) -> None:
    if metadata.icc:
        file.write(ICC + sub_blocks(metadata.icc))
    if metadata.xmp:
        file.write(XMP + metadata.xmp.replace(b"\0", b"") + XMP_END)


def sub_blocks(data: bytes) -> bytes:
    """Cut data into the counted blocks that follow the name of an extension."""
    pieces = (data[start : start + 255] for start in range(0, len(data), 255))
    return b"".join(bytes([len(piece)]) + piece for piece in pieces) + b"\0"


def joined(data: bytes) -> bytes:
    """Undo `sub_blocks`, and pass over what follows them."""
    pieces, position = [], 0
    while position < len(data) and (size := data[position]):
        pieces.append(data[position + 1 : position + 1 + size])
        position += 1 + size
    return b"".join(pieces)
