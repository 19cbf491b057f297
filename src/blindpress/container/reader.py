"""Reading a file page by page, without a key."""

import mmap
from collections.abc import Container as Membership
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

from blindpress.container import limits
from blindpress.container.manifest import SIGNATURE, VERSION, Manifest, PageHeader, Trailer
from blindpress.container.page import TAG_BYTES, StoredPage
from blindpress.container.records import CHUNK_BYTES, RecordReader, chunks_size, parse_table, stored_size, unpack
from blindpress.errors import DamagedError, FormatError

SKIMMED_BYTES = 2048
"""A scheme can list a page's offers from this much of the start and of the end of each section, and their sizes."""


@dataclass(frozen=True)
class Entry:
    """A page whose header and table have been read. Its sections begin at `offset`."""

    header: PageHeader
    sizes: Sequence[int]
    proof: bytes | None
    offset: int

    @property
    def end(self) -> int:
        return self.offset + sum(map(stored_size, self.sizes))

    def holding(self, sections: Sequence[bytes]) -> StoredPage:
        return StoredPage(self.header.geometry, self.header.model, self.header.parameters, sections, self.proof)


class Container:
    """An open file. Only the page or the chunk in hand is held in memory.

    Parameters
    ----------
    file
        Seekable, and standing at the signature.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.records = RecordReader(file)
        version = _version(self.records.peek(len(SIGNATURE) + 1))
        self.records.position = len(SIGNATURE) + 1
        self.manifest = Manifest.parse(version, self.records.record("the manifest"))
        self.first_page = self.records.position
        self._ending: tuple[int, Trailer | None] | None = None

    def entry_at(self, position: int, what: str) -> Entry:
        """Read the header and the table of the page that starts at `position`."""
        self.records.position = position
        header = unpack(self.records.record(f"the header of {what}"), PageHeader, f"the header of {what}")
        limits.check_geometry(header.geometry)
        sizes = parse_table(self.records.record(f"the table of {what}"))
        proof = self.records.record(f"the proof of {what}") if self.manifest.signed else None
        return Entry(header, sizes, proof, self.records.position)

    def entries(self) -> Iterator[Entry]:
        """Yield the entry of every page that the file holds, then check that it ends as it should."""
        position = self.first_page
        for index in self.manifest.held:
            entry = self.entry_at(position, f"page {index + 1}")
            if entry.header.index != index:
                raise DamagedError(f"page {entry.header.index + 1} stands where page {index + 1} should")
            position = entry.end
            self.records.require(position - entry.offset, f"page {index + 1}")
            yield entry
        self.records.position, trailer = position, None
        self.records.require(size := chunks_size(self.manifest.held_plain_size), "the manifest")
        self.records.position += size
        if self.manifest.has_trailer:
            trailer = unpack(self.records.record("the trailer"), Trailer, "the trailer")
        self.records.finish()
        self._ending = position, trailer

    def sections(self, entry: Entry) -> Iterator[bytes]:
        """Yield a page's sections, each once its checksum has held."""
        position = entry.offset
        for number, size in enumerate(entry.sizes, 1):
            self.records.position = position
            yield self.records.checked(size, f"section {number} of page {entry.header.index + 1}") if size else b""
            position += stored_size(size)

    def load(self, entry: Entry) -> StoredPage:
        return entry.holding(list(self.sections(entry)))

    def skim(self, entry: Entry) -> StoredPage:
        """Return a page with no checksum tested, and with zeros for the unread middle of each long section."""
        sections, position = list[Any](), entry.offset
        for size in entry.sizes:
            self.records.position = position
            if size <= 16 * SKIMMED_BYTES:
                sections.append(self.records.peek(size))
            else:
                section = mmap.mmap(-1, size)  # Only the pages of memory that are written come to exist.
                section[:SKIMMED_BYTES] = self.records.peek(SKIMMED_BYTES)
                self.records.position += size - SKIMMED_BYTES
                section[-SKIMMED_BYTES:] = self.records.peek(SKIMMED_BYTES)
                sections.append(section)
            position += stored_size(size)
        return entry.holding(sections)

    def pages(self) -> Iterator[tuple[PageHeader, StoredPage]]:
        for entry in self.entries():
            yield entry.header, self.load(entry)

    @property
    def chunk_count(self) -> int:
        return -(-self.manifest.held_plain_size // CHUNK_BYTES)

    def chunk(self, number: int) -> bytes:
        """Return an encrypted chunk of the plain bytes, with its tag, once its checksum has held."""
        start = self._end[0] if self.manifest.page_count else self.first_page
        self.records.position = start + chunks_size(number * CHUNK_BYTES)
        size = min(self.manifest.plain_size - number * CHUNK_BYTES, CHUNK_BYTES)
        return self.records.checked(size + TAG_BYTES, f"chunk {number + 1} of the stored bytes")

    def chunks(self) -> Iterator[bytes]:
        return map(self.chunk, range(self.chunk_count))

    @property
    def trailer(self) -> Trailer | None:
        return self._end[1]

    def check_pages(self, indices: Membership[int] | None = None) -> None:
        """Test every header, table and length, and the sections of the pages at `indices`, by default all."""
        for entry in self.entries():
            if indices is None or entry.header.index in indices:
                for _ in self.sections(entry):
                    pass

    def check(self) -> None:
        """Test every length and checksum."""
        self.check_pages()
        for _ in self.chunks():
            pass

    @property
    def _end(self) -> tuple[int, Trailer | None]:
        """Where the last page ends, and the trailer."""
        if self._ending is None:
            self.check_pages(())
        assert self._ending
        return self._ending


def _version(preamble: bytes) -> int:
    if SIGNATURE.startswith(preamble):
        raise DamagedError("the file ends before the manifest" if preamble else "the file is empty")
    if not preamble.startswith(SIGNATURE):
        raise FormatError("this is not a blindpress file", "give a file that blindpress encrypt or compress wrote")
    if not 1 <= preamble[-1] <= VERSION:
        raise FormatError(
            f"the file has format version {preamble[-1]}, and this blindpress reads up to version {VERSION}",
            "upgrade blindpress; if no such version exists, the file is damaged",
        )
    return preamble[-1]
