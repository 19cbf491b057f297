"""Reading a file page by page, without a key."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from blindpress.container import limits
from blindpress.container.manifest import PREAMBLE, SIGNATURE, VERSION, Manifest, PageHeader
from blindpress.container.page import StoredPage
from blindpress.container.records import RecordReader, parse_table, stored_size, unpack
from blindpress.errors import DamagedError, FormatError


@dataclass(frozen=True)
class Entry:
    """A page whose header and table have been read. Its sections begin at `offset`."""

    header: PageHeader
    sizes: Sequence[int]
    offset: int

    @property
    def end(self) -> int:
        return self.offset + sum(map(stored_size, self.sizes))

    def holding(self, sections: Sequence[bytes]) -> StoredPage:
        return StoredPage(self.header.geometry, self.header.model, self.header.parameters, sections)


class Container:
    """An open file. Only the page in hand is held in memory.

    Parameters
    ----------
    file
        Seekable, and standing at the signature.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.records = RecordReader(file)
        _check_preamble(self.records.peek(len(PREAMBLE)))
        self.records.position = len(PREAMBLE)
        self.manifest = unpack(self.records.record("the manifest"), Manifest, "the manifest")
        limits.check_limit("pages", self.manifest.page_count, limits.MAX_PAGES)
        limits.check_wrapped_key(self.manifest.wrapped_key)
        self.first_page = self.records.position

    def entry_at(self, position: int, what: str) -> Entry:
        """Read the header and the table of the page that starts at `position`."""
        self.records.position = position
        header = unpack(self.records.record(f"the header of {what}"), PageHeader, f"the header of {what}")
        limits.check_geometry(header.geometry)
        return Entry(header, parse_table(self.records.record(f"the table of {what}")), self.records.position)

    def entries(self) -> Iterator[Entry]:
        """Yield every page's entry, then check that the file ends there."""
        position = self.first_page
        for index in range(self.manifest.page_count):
            entry = self.entry_at(position, f"page {index + 1}")
            if entry.header.index != index:
                raise DamagedError(f"page {entry.header.index + 1} stands where page {index + 1} should")
            position = entry.end
            self.records.require(position - entry.offset, f"page {index + 1}")
            yield entry
        self.records.position = position
        self.records.finish()

    def sections(self, entry: Entry) -> Iterator[bytes]:
        """Yield a page's sections, each once its checksum has held."""
        position = entry.offset
        for number, size in enumerate(entry.sizes, 1):
            self.records.position = position
            yield self.records.checked(size, f"section {number} of page {entry.header.index + 1}") if size else b""
            position += stored_size(size)

    def load(self, entry: Entry) -> StoredPage:
        return entry.holding(list(self.sections(entry)))

    def pages(self) -> Iterator[tuple[PageHeader, StoredPage]]:
        for entry in self.entries():
            yield entry.header, self.load(entry)

    def check(self, indices: range | None = None) -> None:
        """Test every header, table and length, and the sections of the pages at `indices`, by default all."""
        for entry in self.entries():
            if indices is None or entry.header.index in indices:
                for _ in self.sections(entry):
                    pass


def _check_preamble(found: bytes) -> None:
    if found == PREAMBLE:
        return
    if PREAMBLE.startswith(found):
        raise DamagedError("the file ends before the manifest" if found else "the file is empty")
    if not found.startswith(SIGNATURE):
        raise FormatError("this is not a blindpress file", "give a file that blindpress encrypt or compress wrote")
    raise FormatError(
        f"the file has format version {found[-1]}, and this blindpress reads version {VERSION}",
        "upgrade blindpress; if no such version exists, the file is damaged",
    )
