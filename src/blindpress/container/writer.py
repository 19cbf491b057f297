"""Writing a file: ``Manifest.encode()``, then each page in turn."""

from collections.abc import Sequence
from typing import BinaryIO

from blindpress.container.manifest import PageHeader
from blindpress.container.records import checksum, stored_size, table


def write_page(file: BinaryIO, header: PageHeader, sections: Sequence[bytes]) -> int:
    """Append a page's header, the table of its sections, and the sections. Return their size."""
    sizes = [len(section) for section in sections]
    start = header.encode() + table(sizes)
    file.write(start)
    for section in sections:
        if len(section):
            file.write(section)
            file.write(checksum(section))
    return len(start) + sum(map(stored_size, sizes))
