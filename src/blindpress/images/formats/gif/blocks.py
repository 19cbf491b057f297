"""The blocks of a GIF file, to find what Pillow passes over."""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

from PIL.GifImagePlugin import GifImageFile

from blindpress.images.formats import pillow
from blindpress.images.formats.contract import Account, is_needed_to_its_end, stray_bytes
from blindpress.images.formats.gif.extensions import COMMENT, ICC, LOOP, XMP, joined, sub_blocks

_IMAGE, _CONTROL, _END = b",", b"!\xf9", b";"
_HAS_COLOURS, _BACKGROUND = 0x80, 11


class _Block(NamedTuple):
    head: bytes
    start: int
    end: int


def account(data: bytes) -> Account:
    blocks = list(_blocks(data))
    heads, end = [block.head for block in blocks], blocks[-1].end if blocks else 0
    extras = stray_bytes(len(data) - end - data.startswith(_END, end))
    if not all(head.startswith((_IMAGE, _CONTROL, COMMENT, LOOP, XMP, ICC)) for head in heads):
        extras.append("text or a program's data between its frames")
    if not data.startswith(_END, end):
        extras.append("whatever followed its last whole frame, for it has no end marker")
    return Account(extras, "" if extras or _is_plain(data, blocks) else "its blocks would be written back otherwise")


def _is_plain(data: bytes, blocks: list[_Block]) -> bool:
    """Whether the file is as our writer makes them: no block twice, and last a picture that fills it."""
    kinds = [block.head[: 2 if block.head.startswith((_CONTROL, COMMENT)) else None] for block in blocks[:-1]]
    picture = blocks[-1]
    if len(set(kinds)) < len(kinds) or any(kind.startswith(_IMAGE) for kind in kinds):
        return False
    fills = picture.head[:9] == _IMAGE + bytes(4) + data[6:10] and not picture.head[9] & _HAS_COLOURS
    if not (fills and data[10] & _HAS_COLOURS and data[_BACKGROUND] == 0):
        return False
    start = picture.start + 11
    return is_needed_to_its_end(lambda rest: _decodes(data[:start] + sub_blocks(rest) + _END), joined(data[start:]))


def _decodes(data: bytes) -> bool:
    with pillow.OUR_PIXEL_LIMIT:
        return GifImageFile(io.BytesIO(data)).load() is not None


def _blocks(data: bytes) -> Iterator[_Block]:
    position = 13 + _colours_size(data[10])
    while (kind := data[position : position + 1]) in (_IMAGE, b"!") and position + 10 < len(data):
        start, head = position, data[position : position + len(LOOP)]
        position += 11 + _colours_size(struct.unpack_from("9xB", head)[0]) if kind == _IMAGE else 2
        while position < len(data) and data[position]:
            position += 1 + data[position]
        position += 1
        yield _Block(head, start, position)


def _colours_size(flags: int) -> int:
    return 6 << (flags & 7) if flags & _HAS_COLOURS else 0
