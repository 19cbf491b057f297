"""What the owner writes once and no one may change: the manifest of a file, and the header of each page."""

import hashlib
from typing import Annotated

import msgspec

from blindpress.container.page import Geometry
from blindpress.container.records import record

SIGNATURE = b"\x89BLP"
VERSION = 1
PREAMBLE = SIGNATURE + bytes([VERSION])


class Manifest(msgspec.Struct, frozen=True, array_like=True):
    """The start of a file. `metadata` is encrypted, and authenticates the other fields."""

    scheme: Annotated[str, msgspec.Meta(pattern=r"\A[a-z0-9-]{1,32}\Z")]
    page_count: Annotated[int, msgspec.Meta(ge=1)]
    wrapped_key: bytes
    metadata: bytes = b""

    def associated_data(self) -> bytes:
        return PREAMBLE + msgspec.msgpack.encode((self.scheme, self.page_count, self.wrapped_key))

    def encode(self) -> bytes:
        """Return the file up to its first page."""
        return PREAMBLE + record(msgspec.msgpack.encode(self))

    def digest(self) -> bytes:
        """Return the hash that names this file, however it is cut. Every page key depends on it."""
        return hashlib.sha256(self.encode()).digest()


class PageHeader(msgspec.Struct, frozen=True, array_like=True):
    """The start of a page. `metadata` is encrypted, and authenticates the other fields."""

    geometry: Geometry
    index: Annotated[int, msgspec.Meta(ge=0)]
    model: Annotated[bytes, msgspec.Meta(max_length=64)]
    parameters: bytes
    metadata: bytes = b""

    def associated_data(self) -> bytes:
        return msgspec.msgpack.encode((self.geometry, self.index, self.model, self.parameters))

    def encode(self) -> bytes:
        return record(msgspec.msgpack.encode(self))
