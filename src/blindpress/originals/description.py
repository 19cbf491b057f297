"""The encrypted metadata of a file, of its pages and of its trailer.

Anyone who has the public key can make these, so decoding enforces the range of every field.
"""

import enum
from dataclasses import dataclass
from typing import Annotated, Self, TypeVar

import msgspec
import numpy as np
from msgspec import Meta

from blindpress.container.limits import MAX_METADATA_BYTES, MAX_PAGES, check_limit
from blindpress.crypto.signing import Signature
from blindpress.errors import FormatError, UsageError
from blindpress.images.info import Colour, FileInfo, Format, PageInfo
from blindpress.images.packing import deflate, inflate

Metadata = TypeVar("Metadata")

# In the list of pictures. From REPEAT up, a code is that plus the index of the page that has the same picture.
NEXT_PAGE, UNSHOWN_PAGE, NO_PAGE, REPEAT = range(4)

_NAME_STEP, _FILE_STEP, _PAGE_STEP = 128, 16, 32
_BYTES_PER_COLOUR = 5  # Four channels and a rank, which Deflate cannot always shrink.


class Kept(enum.IntEnum):
    """What a file keeps of its original."""

    PICTURES = 0
    """Its pages and their metadata."""
    RECODED = 1
    """The same, where that is all that it held, so that it can be written again in its own format."""
    BYTES = 2
    """Every byte: spans of pages, and plain bytes."""
    FOLDER = 3
    """It was an empty folder."""


class Description(msgspec.Struct, frozen=True, omit_defaults=True, array_like=True):
    """The metadata of the manifest.

    Attributes
    ----------
    name, format, restore_as, plays
        As in `FileInfo`.
    size, modified_ns
        Of the original, if it was a file.
    deflated
        Whether the plain bytes are.
    picture_count, picture_codes
        How many pictures the original shows, and for those and any attached ones, what became of each: deflated
        little-endian uint32. With no codes, each picture is the page of the same index.
    dropped
        In words, what the original held besides.
    offer
        If the pages were themselves decoded from a lossy offer, its name.
    """

    name: bytes = b""
    format: Format | None = None
    restore_as: Format | None = None
    plays: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 0
    kept: Kept = Kept.PICTURES
    size: Annotated[int, Meta(ge=0, le=2**62)] = 0
    modified_ns: int | None = None
    deflated: bool = False
    picture_count: Annotated[int, Meta(ge=0, le=MAX_PAGES)] = 0
    picture_codes: bytes = b""
    dropped: tuple[str, ...] = ()
    offer: str = ""

    @classmethod
    def of(cls, info: FileInfo) -> Self:
        try:
            return cls(info.name.encode(errors="surrogateescape"), info.format, info.restore_as, info.plays)
        except UnicodeEncodeError:
            raise UsageError("the name is not valid text", "give another") from None

    @classmethod
    def decode(cls, metadata: bytes, version: int) -> Self:
        return cls.of(_decode(metadata, FileInfo, version)) if version == 1 else _decode(metadata, cls, version)

    def encode(self) -> bytes:
        """Pad the name to a multiple of 128 bytes, so that the relay cannot tell its length."""
        encoded = _encode(self)
        return _padded(encoded, len(encoded) + -len(self.name) % _NAME_STEP, _FILE_STEP)

    @property
    def info(self) -> FileInfo:
        return FileInfo(self.name.decode(errors="surrogateescape"), self.format, self.restore_as, self.plays)

    def replace(self, **changes: object) -> Self:
        return msgspec.structs.replace(self, **changes)

    def with_pictures(self, count: int, codes: list[int]) -> Self:
        if codes == [NEXT_PAGE] * count:
            return self
        return self.replace(picture_count=count, picture_codes=deflate(np.array(codes, "<u4").tobytes()))

    def pictures(self, page_count: int) -> "Pictures":
        if not self.picture_codes:
            return Pictures(list(range(page_count)), list(range(page_count)))
        data = inflate(self.picture_codes)
        codes = np.frombuffer(data, "<u4", min(len(data) // 4, MAX_PAGES)).tolist()
        numbers = [number for number, code in enumerate(codes) if code in (NEXT_PAGE, UNSHOWN_PAGE)]
        if (
            len(numbers) != page_count
            or len(codes) < self.picture_count
            or max(codes, default=0) >= REPEAT + page_count
        ):
            raise _malformed()
        own = {number: index for index, number in enumerate(numbers) if codes[number] == NEXT_PAGE}
        pages = [code - REPEAT if code >= REPEAT else own.get(number) for number, code in enumerate(codes)]
        return Pictures(pages[: self.picture_count], numbers)


@dataclass(frozen=True)
class Pictures:
    """Between the pictures of an original, which users count as its pages, and the pages of the file.

    Attributes
    ----------
    pages
        For each picture, the index of the page that shows it, or None if only the original's bytes can.
    numbers
        For each page, the picture that it was made from.
    """

    pages: list[int | None]
    numbers: list[int]


class Closing(msgspec.Struct, frozen=True, omit_defaults=True, array_like=True):
    """The metadata of the trailer. `sha256` is the original's, or empty if that was no file."""

    sha256: bytes
    signature: Signature | None = None

    @classmethod
    def decode(cls, metadata: bytes) -> Self:
        return _decode(metadata, cls)

    def encode(self) -> bytes:
        return _padded(encoded := _encode(self), len(encoded), 1)


def encode_page(info: PageInfo, private: bytes, depth: int) -> bytes:
    """Return a page's metadata. A table of colours is padded to the most that the page's public `depth` could use."""
    has_colours = info.colour == Colour.PALETTE or (info.narrowing and info.narrowing.columns > 1)
    encoded = _encode((info, private))
    return _padded(
        encoded, len(encoded), 2 * _PAGE_STEP + (_BYTES_PER_COLOUR << min(depth, 8)) if has_colours else _PAGE_STEP
    )


def decode_page(metadata: bytes, version: int) -> tuple[PageInfo, bytes]:
    return _decode(metadata, tuple[PageInfo, bytes], version)


def _encode(metadata: object) -> bytes:
    encoded = msgspec.msgpack.encode(metadata)
    check_limit("bytes of metadata", len(encoded), MAX_METADATA_BYTES, "strip the metadata")
    return encoded


def _padded(encoded: bytes, size: int, step: int) -> bytes:
    """Add the byte 0x80, then zeros up to the first multiple of `step` above `size`."""
    return (encoded + b"\x80").ljust((size // step + 1) * step, b"\0")


def _decode(metadata: bytes, kind: type[Metadata], version: int = 2) -> Metadata:
    metadata = metadata if version == 1 else metadata.rstrip(b"\0").removesuffix(b"\x80")
    check_limit("bytes of metadata", len(metadata), MAX_METADATA_BYTES)
    try:
        return msgspec.msgpack.decode(metadata, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise _malformed() from None


def _malformed() -> FormatError:
    return FormatError("the encrypted metadata is malformed", "encrypt the original again")
