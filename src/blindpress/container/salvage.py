"""Finding what is left of a damaged file."""

import contextlib
from collections.abc import Iterator

from blindpress.container.page import StoredPage
from blindpress.container.reader import Container, Entry
from blindpress.container.records import MAX_VARINT_BYTES, RecordReader, parse_varint
from blindpress.errors import DamagedError, LimitError

_HEADER_START = b"\x95\x94"  # MessagePack: an array of five fields, the first an array of four.
_WINDOW = 1 << 16
_SEARCH_PASSES = 64


def surviving_entries(container: Container) -> Iterator[Entry]:
    """Yield, in order, each page whose header and table are whole. After a damaged one, search for the next."""
    position, expected = container.first_page, 0
    records = container.records
    allowance = records.bytes_checked + _SEARCH_PASSES * records.size  # False starts cannot order more than this.
    held = container.manifest.held
    while held and expected <= held[-1]:
        for start in _candidates(records, position):
            if records.bytes_checked > allowance:
                return
            with contextlib.suppress(DamagedError, LimitError):
                entry = container.entry_at(start, "a page")
                if expected <= entry.header.index < container.manifest.page_count:
                    break
        else:
            return
        yield entry
        # Bytes may be missing from the page, so the search for the next starts at its sections if they are damaged.
        whole = len(surviving_page(container, entry).sections) == len(entry.sizes)
        position, expected = entry.end if whole else entry.offset, entry.header.index + 1


def surviving_page(container: Container, entry: Entry) -> StoredPage:
    """Return a page with the sections that precede its first damaged one."""
    sections = []
    with contextlib.suppress(DamagedError):
        for section in container.sections(entry):
            sections.append(section)
    return entry.holding(sections)


def _candidates(records: RecordReader, position: int) -> Iterator[int]:
    """Yield the start of whatever looks like a page header from `position` on."""
    for base in range(position, records.size, _WINDOW):
        records.position = base
        window = records.peek(_WINDOW + MAX_VARINT_BYTES)
        found = 0
        while (found := window.find(_HEADER_START, found + 1)) > 0:
            for start in range(max(found - 4, 0), found):
                with contextlib.suppress(DamagedError):
                    size, end = parse_varint(window, start)
                    if end == found and base + end + size <= records.size:
                        yield base + start
