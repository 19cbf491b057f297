"""Giving back the very bytes of an original."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any, BinaryIO

from blindpress import files
from blindpress.container.limits import MAX_PAGES
from blindpress.container.records import CHUNK_BYTES
from blindpress.errors import DamagedError, FormatError, TamperedError
from blindpress.originals import plain
from blindpress.originals.original import Digest
from blindpress.progress import Progress
from blindpress.receiver.pages import PageDecoder
from blindpress.receiver.unlocked import Unlocked


def rebuild(file: BinaryIO, unlocked: Unlocked, decoder: PageDecoder) -> bool:
    """Write the spans and plain bytes into an empty, seekable file. Return False at a page that is not exact."""
    reader = plain.Reader(map(unlocked.chunk, range(unlocked.container.chunk_count)))
    spans = reader.table()
    gaps, wanted = plain.gaps_between(spans, unlocked.description.size), [range(*span.pages) for span in spans]
    page_count = unlocked.container.manifest.page_count
    if not all(0 <= span.pages[0] < span.pages[1] <= page_count for span in spans) or sum(map(len, wanted)) > MAX_PAGES:
        raise FormatError("a span has no pages", "encrypt the original again")
    with contextlib.closing(decoder.decode(list(itertools.chain.from_iterable(wanted)))) as pages:
        for span, indices in zip(spans, wanted, strict=True):
            own = list(itertools.islice(pages, len(indices)))
            if not decoder.exact:
                file.truncate(file.seek(0))
                return False
            for offset, piece in span.pieces(own):
                file.seek(offset)
                file.write(piece)
        next(pages, None)  # Lets it report that it has finished.
    if unlocked.description.deflated:
        reader.inflate()
    for start, stop in gaps.tolist():
        file.seek(start)
        file.writelines(reader.take(stop - start))
    reader.finish()
    _check(files.sha256_of(file), unlocked)
    return True


def copy_stored(file: files.Writable, unlocked: Unlocked, progress: Progress | None, lost: list[str] | None) -> None:
    """Write an original that has no spans. With a list for what is `lost`, write what survives of it."""
    description = unlocked.description
    reader = plain.Reader(_chunks(unlocked, None if description.deflated else lost))
    if description.deflated:
        reader.inflate()
    with Digest() as digest:
        try:
            for piece in reader.take(description.size):
                digest.update(piece)
                file.write(piece)
                if progress:
                    progress(digest.size / description.size)
            reader.finish()
        except (DamagedError, TamperedError) as error:
            if lost is None or not digest.size:
                raise
            lost.append(f"all after the first {digest.size:,} of {description.size:,} bytes is lost: {error.cause}")
        if not lost and (unlocked.sha256 or lost is None):
            _check(digest.value(), unlocked)


def _chunks(unlocked: Unlocked, lost: list[str] | None) -> Iterator[Any]:
    """Yield the chunks. With a list for what is `lost`, zeros stand in for a damaged one that the file has room for."""
    container = unlocked.container
    for number in range(container.chunk_count):
        try:
            yield unlocked.chunk(number)
        except (DamagedError, TamperedError):
            start, stop = number * CHUNK_BYTES, min((number + 1) * CHUNK_BYTES, container.manifest.plain_size)
            if lost is None or container.chunk_count == 1 or stop > container.records.size or not unlocked.sha256:
                raise
            lost.append(f"bytes {start:,} to {stop - 1:,} are lost, and zeros stand in their place")
            yield bytes(stop - start)


def _check(sha256: bytes, unlocked: Unlocked) -> None:
    if sha256 != unlocked.sha256:
        raise TamperedError("the bytes that it gives do not have the original's SHA-256")
