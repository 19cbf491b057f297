"""The records of a file: its manifest, the header of each page, and its trailer."""

import hashlib
import itertools
from collections.abc import Collection, Sequence
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta

from blindpress.container import limits
from blindpress.container.page import Geometry
from blindpress.container.ranges import runs_of
from blindpress.container.records import record, unpack
from blindpress.errors import DamagedError

SIGNATURE = b"\x89BLP"
VERSION = 2

_Name = Annotated[str, Meta(pattern=r"\A[a-z0-9-]{1,32}\Z")]
_Count = Annotated[int, Meta(ge=0)]
_Envelopes = Annotated[tuple[bytes, ...], Meta(min_length=1)]
_Runs = tuple[tuple[_Count, _Count], ...]
_VERSION_1 = tuple[_Name, Annotated[int, Meta(ge=1)], bytes, bytes]
_VERSION_2 = tuple[_Name, _Count, _Count, bool, bool, bytes, bytes, _Envelopes, _Runs | None]


class Manifest(msgspec.Struct, frozen=True):
    """The start of a file. Its last two fields may change without changing its id.

    Attributes
    ----------
    page_count, plain_size
        The pages that the owner wrote, and the size of the stream of plain bytes: those that are no picture's.
    has_trailer, signed
        Whether the file ends in a `Trailer`, and whether that holds a signature.
    commitment
        A hash of the file key, so that one id cannot stand for two files.
    metadata
        Encrypted. It authenticates the fields before it.
    envelopes
        age messages that each hold the file key.
    runs
        None in a whole file. Otherwise the relay has dropped the plain bytes, and all pages but those from `start` up
        to `stop` of each run.
    """

    scheme: str
    page_count: int
    plain_size: int = 0
    has_trailer: bool = False
    signed: bool = False
    commitment: bytes = b""
    metadata: bytes = b""
    envelopes: tuple[bytes, ...] = ()
    runs: tuple[tuple[int, int], ...] | None = None
    version: int = VERSION

    @classmethod
    def parse(cls, version: int, payload: bytes) -> Self:
        if version == 1:
            fields: Any = unpack(payload, _VERSION_1, "the manifest")  # type: ignore[arg-type]
            scheme, page_count, envelope, metadata = fields
            manifest = cls(scheme, page_count, metadata=metadata, envelopes=(envelope,), version=1)
        else:
            manifest = cls(*unpack(payload, _VERSION_2, "the manifest"))  # type: ignore[arg-type]
        limits.check_limit("pages", manifest.page_count, limits.MAX_PAGES)
        limits.check_envelopes(manifest.envelopes)
        edges = [-1, *itertools.chain.from_iterable(manifest.runs or ()), manifest.page_count + 1]
        if manifest.runs == () or manifest.signed > manifest.has_trailer or edges != sorted(set(edges)):
            raise DamagedError("the manifest is malformed")
        return manifest

    @property
    def held(self) -> Sequence[int]:
        """The index of each page that the file still holds."""
        return range(self.page_count) if self.runs is None else [i for run in self.runs for i in range(*run)]

    @property
    def held_plain_size(self) -> int:
        return self.plain_size if self.runs is None else 0

    def holding(self, pages: Collection[int], *, plain: bool) -> Self:
        """Return the manifest of a cut to these pages. It keeps the `plain` bytes only if they are all the pages."""
        whole = self.runs is None and len(pages) == self.page_count and (plain or not self.plain_size or not pages)
        return self if whole else msgspec.structs.replace(self, runs=runs_of(sorted(pages)))

    def associated_data(self) -> bytes:
        return self._preamble + msgspec.msgpack.encode(self._public)

    def encode(self) -> bytes:
        """Return the file up to its first page."""
        changing = () if self.version == 1 else (self.envelopes, self.runs)
        return self._preamble + record(msgspec.msgpack.encode((*self._public, self.metadata, *changing)))

    def digest(self) -> bytes:
        """Return the id: the hash that names this file, however it is cut and whoever it is for."""
        return hashlib.sha256(self.encode() if self.version == 1 else self.associated_data() + self.metadata).digest()

    @property
    def _preamble(self) -> bytes:
        return SIGNATURE + bytes([self.version])

    @property
    def _public(self) -> tuple[object, ...]:
        if self.version == 1:
            return self.scheme, self.page_count, *self.envelopes
        return self.scheme, self.page_count, self.plain_size, self.has_trailer, self.signed, self.commitment


class PageHeader(msgspec.Struct, frozen=True, array_like=True):
    """The start of a page. `metadata` is encrypted, and authenticates the other fields."""

    geometry: Geometry
    index: _Count
    model: Annotated[bytes, Meta(max_length=64)]
    parameters: bytes
    metadata: bytes = b""

    def associated_data(self) -> bytes:
        return msgspec.msgpack.encode((self.geometry, self.index, self.model, self.parameters))

    def encode(self) -> bytes:
        return record(msgspec.msgpack.encode(self))


class Trailer(msgspec.Struct, frozen=True, array_like=True):
    """The end of a file: what is known only once its source has been read.

    `metadata` is encrypted. By the `stamp`, a batch that is run again knows its own work.
    """

    metadata: bytes
    stamp: Annotated[bytes, Meta(max_length=32)] = b""

    def encode(self) -> bytes:
        return record(msgspec.msgpack.encode(self))
