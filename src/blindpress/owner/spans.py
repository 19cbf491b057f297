"""Making pages of the spans of a file, where that pays."""

import hashlib
import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import msgspec

from blindpress.errors import Error, FileAccessError
from blindpress.images.jpeg.page import JpegPage
from blindpress.images.page import Page
from blindpress.images.reading import Source
from blindpress.images.spans.span import Proven, Span
from blindpress.originals.description import NEXT_PAGE, NO_PAGE, REPEAT, UNSHOWN_PAGE
from blindpress.owner.draft import Coded, Draft
from blindpress.progress import Meter

_SMALLEST_PAGE_BYTES = 250  # Its header, tags and checksums.
_SMALL_SPAN_BYTES = 1 << 16
# A blank sheet may cost this much more as a page, so that previews and extracts of a book have all its pages.
_SHEET_PIXELS, _SHEET_ALLOWANCE = 1 << 19, 600
# These are in the plain bytes too, and do not change how a page looks. So its header holds them only if they are short.
_DESCRIPTIVE = {"exif": b"", "xmp": b"", "photoshop": b"", "comment": b"", "properties": (), "output_intent": None}
_SHORT_METADATA_BYTES = 700


@dataclass(frozen=True)
class _Candidate:
    """A proven span, or a picture drawn again. It has `pages` unless an earlier picture, `first`, is the same."""

    number: int
    first: int
    proven: Proven | None = None
    pages: tuple[Page, ...] = ()
    shown: bool = True
    worth: int = 0


class SpanCoder:
    """Adds the pictures of a file to a draft.

    Attributes
    ----------
    table
        The spans whose pages were added.
    codes
        What became of each picture, for `Description.with_pictures`.
    failure
        The number of the first picture whose span could not be found or proved.
    """

    def __init__(self, draft: Draft, source: Source, file: BinaryIO) -> None:
        self._draft, self._source, self._file = draft, source, file
        self._pages: dict[int, tuple[int, int]] = {}
        self.table: list[Proven] = []
        self.codes = [NO_PAGE] * (source.page_count + source.attached)
        self.failure: int | None = None
        self.found_any = False

    def run(self, meter: Meter) -> None:
        draft = self._draft
        groups = draft.settings.scheme.page_groups(self._candidates(), _samples, draft.workers.count)
        for group in meter.over_groups(groups):
            for candidate, coded in zip(group, draft.workers.map(self._code, group), strict=True):
                self._take(candidate, coded)

    def _candidates(self) -> Iterator[_Candidate]:
        firsts: dict[bytes, int] = {}
        for number in range(len(self.codes)):
            try:
                span = self._source.span(number)
                if isinstance(span, int):
                    yield _Candidate(number, first=span)
                elif span is not None:
                    self.found_any = True
                    yield from self._proven(number, span, firsts)
            except FileAccessError:
                raise
            except Error:
                self.failure = number if self.failure is None else self.failure

    def _proven(self, number: int, span: Span, firsts: dict[bytes, int]) -> Iterator[_Candidate]:
        proven = span.prove(self._file)
        worth, patched = self._worth(span, proven), sum(map(len, proven.patches.values()))
        has_offers = self._draft.settings.offers == "all"
        if worth - patched > _SMALLEST_PAGE_BYTES * len(span.pages) or (has_offers and not patched):
            first = firsts.setdefault(_fingerprint(span), number) if len(self.codes) > 1 else number
            pages = tuple(map(_lightened, span.pages)) if first == number else ()
            yield _Candidate(
                number, first, proven, pages, span.shown and number < self._source.page_count, worth - patched
            )

    def _worth(self, span: Span, proven: Proven) -> int:
        """Return the most that a span's pages may cost: what its bytes would if they were plain."""
        size = int(proven.places[:, 1].sum())
        if size <= _SMALL_SPAN_BYTES:
            size = min(size, len(zlib.compress(b"".join(piece for _, piece in proven.pieces(span.pages)), 1)))
        if isinstance(span.pages[0], JpegPage):  # Its recipe has tables, and may be long.
            size -= len(zlib.compress(msgspec.msgpack.encode(proven.recipe), 1))
        return size + _SHEET_ALLOWANCE * (span.pages[0].height * span.pages[0].width >= _SHEET_PIXELS)

    def _code(self, candidate: _Candidate) -> list[Coded]:
        return [self._draft.code(number, page) for number, page in enumerate(candidate.pages, candidate.number)]

    def _take(self, candidate: _Candidate, coded: list[Coded]) -> None:
        draft, number = self._draft, candidate.number
        if coded and (draft.settings.offers != "exact" or sum(each.exact_size for each in coded) < candidate.worth):
            self._pages[number] = draft.page_count, draft.page_count + len(coded)
            self.codes[number : number + len(coded)] = [NEXT_PAGE if candidate.shown else UNSHOWN_PAGE] * len(coded)
            for each in coded:
                draft.add(each)
        if not (pages := self._pages.get(candidate.first)):
            return
        if candidate.proven:
            self.table.append(msgspec.structs.replace(candidate.proven, pages=pages))
        if not coded and candidate.shown and self.codes[candidate.first] == NEXT_PAGE:
            self.codes[number : number + pages[1] - pages[0]] = range(REPEAT + pages[0], REPEAT + pages[1])


def _samples(candidate: _Candidate) -> int:
    return sum(math.prod(page.shape) for page in candidate.pages)


def _lightened(page: Page) -> Page:
    bare = page.info.with_metadata(**_DESCRIPTIVE)
    return page if len(page.info.packed) - len(bare.packed) <= _SHORT_METADATA_BYTES else page.with_info(bare)


def _fingerprint(span: Span) -> bytes:
    """Hash all that decides how the pages look."""
    digest = hashlib.sha256()
    for page in span.pages:
        digest.update(msgspec.msgpack.encode((page.shape, page.info.with_metadata(**_DESCRIPTIVE))))
        if isinstance(page, JpegPage):
            digest.update(msgspec.msgpack.encode((page.coefficients.frame, page.coefficients.rendering)))
        digest.update(page.coefficients.blocks.data if isinstance(page, JpegPage) else page.samples.tobytes())
    return digest.digest()
