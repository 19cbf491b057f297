"""Directories of tags, as in TIFF files and EXIF blocks.

Libraries turn tags into values and guess their types on the way back. This keeps each tag's type and bytes.
"""

import struct
from fractions import Fraction
from typing import BinaryIO, NamedTuple

import numpy as np

from blindpress.images.packing import check_metadata

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, DOUBLE, LONG8 = 1, 2, 3, 4, 5, 7, 12, 16
IPTC, MAKER_NOTE, USER_COMMENT = 33723, 37500, 37510
# For each type: the bytes in one number, and the numbers in one value.
SIZES = {
    **dict.fromkeys((1, 2, 6, 7, 129), (1, 1)),
    **dict.fromkeys((3, 8), (2, 1)),
    **dict.fromkeys((4, 9, 11), (4, 1)),
    **dict.fromkeys((5, 10), (4, 2)),
    **dict.fromkeys((12, 16, 17), (8, 1)),
}
# The tags that point to another directory (EXIF, GPS), with those that may do so from there (interoperability).
POINTERS: dict[int, tuple[int, ...]] = {0: (34665, 34853), 34665: (40965,)}


class Tag(NamedTuple):
    """A value of some type, in little-endian order."""

    type: int
    data: bytes

    @classmethod
    def of(cls, type: int, *numbers: int) -> "Tag":
        return cls(type, np.array(numbers, f"<u{SIZES[type][0]}").tobytes())

    @classmethod
    def ratio(cls, value: float) -> "Tag":
        fraction = Fraction(value).limit_denominator(max(int((2**32 - 1) / max(value, 1)), 1))
        return cls.of(RATIONAL, fraction.numerator, fraction.denominator)

    @property
    def number(self) -> float:
        """The first value, or 0 if that is no number."""
        size, parts = SIZES[self.type]
        if len(self.data) < size * parts or self.type in (ASCII, UNDEFINED):
            return 0
        first, *rest = np.frombuffer(self.data, f"<{'f' if self.type in (11, 12) else 'u'}{size}", parts).tolist()
        return first if not rest else first / rest[0] if rest[0] else 0


class Written(NamedTuple):
    """A value that is already in the file."""

    type: int
    values: int
    offset: int


Directory = dict[int, "Tag | Written | Directory"]


class Reader:
    """Reads directories.

    Attributes
    ----------
    covered
        The offset and the length of everything that has been read.
    left_out
        The tags that were passed over as viewers do: of an unknown type, reaching outside the file, or repeated.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.size, self.taken = file, file.seek(0, 2), 0
        self.covered, self.left_out = list[tuple[int, int]](), list[int]()
        header = self._bytes(0, min(self.size, 16)).ljust(16, b"\0")
        self.order = "<" if header.startswith(b"II") else ">"
        self.big = b"+" in header[2:4]
        self.covered = [(0, 16 if self.big else 8)]
        self.first = self._integer(header[8:] if self.big else header[4:8])

    def directory(self, offset: int, skip: frozenset[int] = frozenset(), parent: int = 0) -> Directory:
        """Return the tags at `offset`, and in the directories that they point to."""
        entry = struct.Struct(self.order + ("HHQ8s" if self.big else "HHI4s"))
        start = offset + (8 if self.big else 2)
        count = min(self._integer(self._bytes(offset, start - offset)), max(self.size - start, 0) // entry.size)
        tags: Directory = {}
        self.covered.append((start + count * entry.size, 8 if self.big else 4))
        for code, kind, values, field in entry.iter_unpack(self._bytes(start, count * entry.size)):
            if code in POINTERS.get(parent, ()):
                if inner := self.directory(self._integer(field[: 8 if kind > 15 else 4]), parent=code):
                    tags[code] = inner
            elif code not in skip:
                tag = self._tag(code, kind, values, field)
                self.left_out += [code] * (tag is None or code in tags)
                tags |= {code: tag} if tag else {}
        return tags

    def _tag(self, code: int, kind: int, values: int, field: bytes) -> Tag | None:
        size, parts = SIZES.get(kind, (0, 0))
        length = size * parts * values
        data = field[:length] if length <= len(field) else self._bytes(self._integer(field), length)
        if not size or len(data) < length:
            return None
        if code == IPTC:  # Bytes, which old programs declare to be longs.
            return Tag(kind, data)
        if code == USER_COMMENT and data.startswith(b"UNICODE\0") and not length % 2:  # UTF-16 in the file's order.
            return Tag(kind, data[:8] + self._little_endian(data[8:], 2))
        return Tag(kind, self._little_endian(data, size))

    def _little_endian(self, data: bytes, size: int) -> bytes:
        return np.frombuffer(data, f"{self.order}u{size}").astype(f"<u{size}").tobytes()

    def following(self, offset: int) -> int:
        """Return the offset of the directory after the one at `offset`, or 0."""
        counter, entry, link = (8, 20, 8) if self.big else (2, 12, 4)
        end = offset + counter + entry * self._integer(self._bytes(offset, counter))
        if end > self.size:
            raise ValueError("it is cut short")
        return self._integer(self._bytes(end, link))

    def _integer(self, data: bytes) -> int:
        return int.from_bytes(data, "little" if self.order == "<" else "big")

    def _bytes(self, offset: int, length: int) -> bytes:
        if offset + length > self.size:
            return b""
        self.taken += length
        check_metadata(self.taken)
        self.covered.append((offset, length))
        self.file.seek(offset)
        return self.file.read(length)


def append(file: BinaryIO, data: bytes) -> int:
    """Write `data` at the next even offset, and return that."""
    file.write(bytes(file.tell() % 2))
    offset = file.tell()
    file.write(data)
    return offset


def write_values(file: BinaryIO, tags: Directory, longer_than: int = 8) -> Directory:
    """Write the values that do not fit into their entries, and return the directory that refers to them."""
    result = dict(tags)
    for code, tag in tags.items():
        if isinstance(tag, dict):
            result[code] = write_values(file, tag, longer_than)
        elif isinstance(tag, Tag) and len(tag.data) > longer_than:
            result[code] = Written(tag.type, _count(tag), append(file, tag.data))
    return result


def write_directory(file: BinaryIO, tags: Directory, *, following: int = 0, big: bool = False) -> int:
    """Write a directory that links to the one at `following`, and return its offset."""
    width = 8 if big else 4
    entries = []
    for code, tag in sorted(write_values(file, tags, width).items()):
        if isinstance(tag, dict):
            tag = Tag.of(LONG8 if big else LONG, write_directory(file, tag, big=big))
        count, field = (
            (_count(tag), tag.data) if isinstance(tag, Tag) else (tag.values, tag.offset.to_bytes(width, "little"))
        )
        entries.append(struct.pack("<HHQ8s" if big else "<HHI4s", code, tag.type, count, field))
    count_field = len(entries).to_bytes(8 if big else 2, "little")
    return append(file, count_field + b"".join(entries) + following.to_bytes(width, "little"))


def header(first: int, *, big: bool = False) -> bytes:
    """Return the start of a file whose first directory is at `first`."""
    return struct.pack("<2sHHHQ", b"II", 43, 8, 0, first) if big else struct.pack("<2sHI", b"II", 42, first)


def _count(tag: Tag) -> int:
    size, parts = SIZES[tag.type]
    return len(tag.data) // (size * parts)
