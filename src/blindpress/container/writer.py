"""Writing a file: ``Manifest.encode()``, each page in turn, the chunks of plain bytes, and the trailer."""

from collections.abc import Iterable, Sequence

from blindpress.container.manifest import Manifest, PageHeader
from blindpress.container.page import StoredPage
from blindpress.container.reader import Container
from blindpress.container.records import checksum, record, table
from blindpress.files import Writable


def write_page(file: Writable, header: PageHeader, sections: Sequence[bytes], proof: bytes | None = None) -> None:
    """Append a page's header, the table of its sections, its proof if the file is signed, and the sections."""
    sizes = [len(section) for section in sections]
    file.write(header.encode() + table(sizes) + (b"" if proof is None else record(proof)))
    write_checked(file, filter(len, sections))


def write_checked(file: Writable, pieces: Iterable[bytes]) -> None:
    """Append sections or chunks, each with its checksum."""
    for piece in pieces:
        file.write(piece)
        file.write(checksum(piece))


def rewrite(
    file: Writable, container: Container, manifest: Manifest, pages: Iterable[tuple[PageHeader, StoredPage]]
) -> None:
    """Write a file again with these pages, and with its plain bytes if the new `manifest` keeps them."""
    file.write(manifest.encode())
    for header, page in pages:
        write_page(file, header, page.sections, page.proof)
    if manifest.held_plain_size:
        write_checked(file, container.chunks())
    if container.trailer:
        file.write(container.trailer.encode())
