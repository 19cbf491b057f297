"""The framing: variable-length integers, checksums, and records made of them."""

import os
from collections.abc import Sequence
from typing import BinaryIO, TypeVar

import msgspec
from zlib_ng.zlib_ng import crc32  # Five times as fast as zlib's, which would hold up the relay.

from blindpress.container.limits import MAX_RECORD_BYTES, MAX_SECTIONS, check_limit
from blindpress.container.page import TAG_BYTES
from blindpress.errors import DamagedError

CHECKSUM_BYTES = 4
MAX_VARINT_BYTES = 6
CHUNK_BYTES = 1 << 20

Fields = TypeVar("Fields")


def varint(number: int) -> bytes:
    """Write a number seven bits at a time, low bits first (LEB128).

    Examples
    --------
    >>> varint(300).hex()
    'ac02'
    """
    digits = bytearray()
    while number >= 0x80:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def parse_varint(data: bytes, start: int = 0) -> tuple[int, int]:
    """Return the number at `start`, and where it ends. Only the shortest spelling is accepted."""
    number = 0
    for place, digit in enumerate(data[start : start + MAX_VARINT_BYTES]):
        number |= (digit & 0x7F) << 7 * place
        if digit < 0x80 and (digit or not place):
            return number, start + place + 1
        if not digit:
            break
    raise DamagedError("a length is malformed or cut short")


def checksum(data: bytes) -> bytes:
    return crc32(data).to_bytes(CHECKSUM_BYTES, "little")


def record(payload: bytes) -> bytes:
    """Frame a payload with its length, and a checksum over both."""
    check_limit("bytes in a record", len(payload), MAX_RECORD_BYTES)
    framed = varint(len(payload)) + payload
    return framed + checksum(framed)


def unpack(payload: bytes, kind: type[Fields], what: str) -> Fields:
    """Decode MessagePack that has just the fields of `kind`, in their shortest spelling."""
    try:
        fields = msgspec.msgpack.decode(payload, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise DamagedError(f"{what} is malformed") from None
    if msgspec.msgpack.encode(fields) != payload:
        raise DamagedError(f"{what} is malformed")
    return fields


def table(sizes: Sequence[int]) -> bytes:
    """Return the record that lists the sizes of a page's sections."""
    check_limit("sections in a page", len(sizes), MAX_SECTIONS)
    return record(b"".join(map(varint, sizes)))


def parse_table(payload: bytes) -> list[int]:
    sizes: list[int] = []
    position = 0
    while position < len(payload):
        size, position = parse_varint(payload, position)
        sizes.append(size)
        check_limit("sections in a page", len(sizes), MAX_SECTIONS)
    return sizes


def stored_size(size: int) -> int:
    """Return the bytes of a section with its checksum. An empty section has none."""
    return size + CHECKSUM_BYTES if size else 0


def section_cost(size: int) -> int:
    """Return the bytes that a section of `size` bytes adds to a file, its entry in the table included.

    Examples
    --------
    >>> section_cost(0), section_cost(100), section_cost(5000)
    (1, 105, 5006)
    """
    return len(varint(size)) + stored_size(size)


def body_size(sizes: Sequence[int]) -> int:
    """Return the bytes of a page's table and sections."""
    return len(table(sizes)) + sum(map(stored_size, sizes))


def chunks_size(plain_size: int) -> int:
    """Return the bytes that a stream of plain bytes takes in a file: each chunk gains a tag and a checksum.

    Examples
    --------
    >>> chunks_size(0), chunks_size(100), chunks_size(2**30) - 2**30
    (0, 120, 20480)
    """
    return plain_size + -(-plain_size // CHUNK_BYTES) * (TAG_BYTES + CHECKSUM_BYTES)


class RecordReader:
    """Reads a seekable file from where it stands, and never allocates more than the file still holds."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._origin = file.tell()
        self.size = file.seek(0, os.SEEK_END) - self._origin
        self.position = 0
        self.bytes_checked = 0

    def peek(self, size: int) -> bytes:
        """Return up to `size` bytes, and stay in place."""
        self._file.seek(self._origin + self.position)
        return self._file.read(size)

    def require(self, size: int, what: str) -> None:
        """Raise a `DamagedError` unless `size` more bytes follow."""
        left = max(self.size - self.position, 0)
        if size > left:
            raise DamagedError(
                f"{what} declares {size:,} bytes but only {left:,} follow",
                "the file looks cut short; fetch it again, or restore it from a copy",
            )

    def checked(self, size: int, what: str) -> bytes:
        """Read `size` bytes, and test the checksum that follows them."""
        self.require(size + CHECKSUM_BYTES, what)
        self.bytes_checked += size
        data = self.peek(size)
        if self._file.read(CHECKSUM_BYTES) != checksum(data):
            raise DamagedError(f"the checksum of {what} does not match")
        self.position += size + CHECKSUM_BYTES
        return data

    def record(self, what: str) -> bytes:
        """Read a record, and return its payload."""
        if self.position >= self.size:
            raise DamagedError(f"the file ends before {what}")
        size, prefix = parse_varint(self.peek(MAX_VARINT_BYTES))
        if size > MAX_RECORD_BYTES:
            raise DamagedError(f"{what} declares {size:,} bytes, past the limit of {MAX_RECORD_BYTES:,}")
        return self.checked(prefix + size, what)[prefix:]

    def finish(self) -> None:
        """Raise a `DamagedError` unless the file ends here."""
        if self.position != self.size:
            raise DamagedError(f"{self.size - self.position:,} stray bytes follow its end")
