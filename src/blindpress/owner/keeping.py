"""The three ways to keep an original: as its pictures, as spans and plain bytes, or stored as it is."""

import contextlib
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from blindpress import files
from blindpress.errors import Error, FileAccessError, MissingExtraError
from blindpress.images.formats.contract import Account
from blindpress.images.page import FileInfo, Page
from blindpress.images.reading import Source, open_image, reader_for
from blindpress.images.spans.span import Proven
from blindpress.native.workers import Workers
from blindpress.originals import plain
from blindpress.originals.description import Description, Kept
from blindpress.originals.original import Original
from blindpress.owner.draft import Draft, Settings
from blindpress.owner.spans import SpanCoder
from blindpress.progress import Meter, Progress

log = logging.getLogger("blindpress")

_NO_GAIN = "it would not shrink"
_NO_RECIPE = "its coding has no recipe that gives the very bytes back"
_FRAMING_BYTES = 600  # The manifest and the trailer. A file gives up its very bytes only if it then gets smaller.


class Keeper:
    """Writes one encrypted file."""

    def __init__(self, output: files.Sink, settings: Settings, threads: int | None, progress: Progress | None) -> None:
        self._output, self._settings, self._threads, self._progress = output, settings, threads, progress

    def pictures(
        self,
        pages: Iterable[Page],
        count: int,
        description: Callable[[], Description],
        sha256: Callable[[], bytes] | None = None,
    ) -> None:
        """Keep these pages. The `description` is asked for once they have been read."""
        with self._drafting(count) as (draft, meter):
            _add_pages(draft, meter, pages)
            draft.write(self._output, description(), sha256)

    def file(self, original: Original, *, keep_bytes: bool) -> None:
        """Keep all of a file, in the smallest way that we know."""
        info, reason = FileInfo(), "it is no picture" if original.size else "it is empty"
        if reader_for(original.file):
            with contextlib.ExitStack() as stack:
                try:
                    source = stack.enter_context(open_image(original.file))
                except Error as error:
                    reason = _unreadable(error)
                else:
                    info, reason = source.info, self._shrink_if_able(original, source, keep_bytes)
        if not reason:
            return
        if not original.is_folder:
            log.info(f"stored as it is, because {reason}")
        with self._drafting(1) as (draft, meter):
            meter.begin(1)
            self._write_bytes(draft, original, describe(original, info, Kept.BYTES), [], meter.advance)
            meter.advance(1)

    def _shrink_if_able(self, original: Original, source: Source, keep_bytes: bool) -> str:
        """A sender that only encrypts stores what its install cannot take apart. One that is to measure must fail."""
        try:
            return self._shrink(original, source, keep_bytes)
        except ImportError as error:
            if not (lack := MissingExtraError.beyond_a_sender(error)):
                raise
            if self._settings.offers != "none":
                raise lack from error
            return f"a sender's install cannot take it apart without {error.name}"

    def _shrink(self, original: Original, source: Source, keep_bytes: bool) -> str:
        """Write the file with pages and return nothing, or else return why it is to be stored."""
        with self._drafting(source.page_count + source.attached) as (draft, meter):
            coder = SpanCoder(draft, source, original.file)
            coder.run(meter)
            if coder.table:
                description = describe(original, source.info, Kept.BYTES).with_pictures(source.page_count, coder.codes)
                written = self._write_bytes(draft, original, description, coder.table)
                meter.finish()
                return "" if written else _NO_GAIN
        if coder.failure is not None:
            return _why_no_span(source, coder.failure)
        return _NO_GAIN if coder.found_any else self._recode(original, source, keep_bytes)

    def _recode(self, original: Original, source: Source, keep_bytes: bool) -> str:
        with self._drafting(source.page_count) as (draft, meter):
            try:
                if reason := _why_not_recoded(source.account(), keep_bytes):
                    return reason
                if self._settings.offers == "exact" and original.size <= _FRAMING_BYTES:
                    return _NO_GAIN
                _add_pages(draft, meter, source)
            except Error as error:
                return _unreadable(error)
            if self._settings.offers == "exact" and draft.exact_size + _FRAMING_BYTES >= original.size:
                return _NO_GAIN
            draft.write(self._output, describe(original, source.info, Kept.RECODED), original.sha256)
        return ""

    def _write_bytes(
        self,
        draft: Draft,
        original: Original,
        description: Description,
        spans: Sequence[Proven],
        advance: Progress = lambda _: None,
    ) -> bool:
        """Add the bytes between the spans, and write the file, unless the spans have not paid for themselves."""
        try:
            gaps, table = plain.gaps_between(spans, original.size), plain.encode_table(spans) if spans else b""
        except Error:  # The spans overlap, or their patches are past the limit.
            return False
        level, gap_bytes = plain.deflate_level(original.file, gaps), int(np.diff(gaps).sum())
        spans_size = draft.exact_size + len(table) + len(description.picture_codes)
        if spans and self._settings.offers == "exact" and spans_size >= original.size - gap_bytes:
            return False
        pieces = _within(gaps, original.chunks(), lambda size: advance(size / original.size))
        stream = itertools.chain([table], plain.deflated(pieces, level) if level else pieces)
        if level:
            draft.add_plain(stream)
        late = None if level else (len(table) + gap_bytes, stream)
        draft.write(self._output, description.replace(deflated=level > 0), original.sha256, late)
        return True

    @contextlib.contextmanager
    def _drafting(self, page_count: int) -> Iterator[tuple[Draft, Meter]]:
        meter = Meter(self._progress, page_count)
        with Workers(self._threads, meter.advance) as workers, Draft(self._settings, workers) as draft:
            yield draft, meter


def describe(original: Original, info: FileInfo, kept: Kept) -> Description:
    description = Description.of(FileInfo(original.name, info.format, info.restore_as, info.plays))
    kept = Kept.FOLDER if original.is_folder else kept
    return description.replace(kept=kept, size=original.size, modified_ns=original.modified_ns)


def _add_pages(draft: Draft, meter: Meter, pages: Iterable[Page]) -> None:
    groups = draft.settings.scheme.page_groups(enumerate(pages), lambda each: each[1].samples.size, draft.workers.count)
    for group in meter.over_groups(groups):
        for coded in draft.workers.map(lambda each: draft.code(*each), group):
            draft.add(coded)


def _why_not_recoded(account: Account, keep_bytes: bool) -> str:
    if account.obstacle:
        return account.obstacle
    if account.extras:
        return f"it also holds {', '.join(account.extras)}"
    return _NO_RECIPE if keep_bytes else ""


def _why_no_span(source: Source, number: int) -> str:
    """Blame the file only if its picture cannot be read either."""
    try:
        if number < source.page_count:
            source.page(number)
    except Error as error:
        return _unreadable(error)
    return _NO_RECIPE


def _unreadable(error: Error) -> str:
    if isinstance(error, FileAccessError):
        raise error
    reason = (
        error.__cause__.cause if isinstance(error.__cause__, Error) else str(error.__cause__ or "")
    ) or error.cause
    return f"its picture cannot be read ({reason})"


def _within(gaps: NDArray[np.int64], chunks: Iterable[bytes], advance: Callable[[int], object]) -> Iterator[bytes]:
    """Yield the parts of a file's chunks that lie in the gaps."""
    position = 0
    for chunk in chunks:
        first, last = np.searchsorted(gaps[:, 1], position, "right"), np.searchsorted(gaps[:, 0], position + len(chunk))
        for start, stop in gaps[first:last].tolist():
            yield chunk[max(start - position, 0) : stop - position]
        position += len(chunk)
        advance(len(chunk))
