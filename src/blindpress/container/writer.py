"""Writing a file: ``Manifest.encode()``, then each page in turn."""

from collections.abc import Sequence
from typing import BinaryIO

from blindpress.container.manifest import PageHeader
from blindpress.container.records import checksum, table


def write_page(file: BinaryIO, header: PageHeader, sections: Sequence[bytes]) -> None:
    """Append a page's header, the table of its sections, and the sections."""
    file.write(header.encode() + table([len(section) for section in sections]))
    for section in sections:
        if len(section):
            file.write(section)
            file.write(checksum(section))
