"""Decoding the pages of a file, and keeping count of how well that went."""

from collections.abc import Generator, Sequence

from blindpress.container.limits import check_pixel_cap
from blindpress.container.reader import Container, Entry
from blindpress.container.salvage import surviving_entries, surviving_page
from blindpress.errors import DamagedError, Error, LimitError, OfferError
from blindpress.images.page import Page
from blindpress.native.workers import Workers
from blindpress.progress import Meter, Progress
from blindpress.receiver.unlocked import Unlocked
from blindpress.schemes.contract import Options, Restored

EXACT_HINT = "ask the relay for the whole file with its exact offer, or do not require it"


class PageDecoder:
    """Decodes pages by their index. See `Decryption` for the parameters.

    Attributes
    ----------
    entries
        The pages that the file holds, by index.
    exact, verified, offers, lost
        Of all that has been decoded so far.
    """

    def __init__(
        self,
        unlocked: Unlocked,
        options: Options,
        *,
        exact_only: bool,
        salvage: bool,
        max_pixels: int | None,
        threads: int | None,
        progress: Progress | None,
    ) -> None:
        self._unlocked, self._container, self._options = unlocked, unlocked.container, options
        self._exact_only, self._salvage, self._max_pixels = exact_only, salvage, max_pixels
        self._threads, self._progress = threads, progress
        found = surviving_entries(self._container) if salvage else self._container.entries()
        self.entries = {entry.header.index: entry for entry in found}
        self.exact = self.verified = True
        self.offers: dict[str, None] = {}
        self.lost: list[str] = []

    def check_work(self, indices: Sequence[int]) -> None:
        """Refuse, before any is decoded, pages that have more pixels in all than the receiver allows."""
        pixels = sum(self.entries[index].header.geometry.pixels for index in indices if index in self.entries)
        check_pixel_cap(pixels, self._max_pixels)

    def decode(self, indices: Sequence[int]) -> Generator[Page, None, None]:
        self.check_work(indices)
        meter, entries = Meter(self._progress, len(indices)), (self.entries[index] for index in indices)
        with Workers(self._threads, meter.advance) as workers:
            groups = self._unlocked.scheme.page_groups(
                entries, lambda each: each.header.geometry.samples, workers.count
            )
            for group in meter.over_groups(groups):
                yield from self._decode(group, workers)

    def survivors(self, indices: Sequence[int]) -> set[int]:
        """Decode pages on trial, and note each loss: an image file must know its page count before it is written."""
        self.check_work(indices)
        found = set()
        with Workers(self._threads) as workers:
            for index in indices:
                try:
                    self._try(self.entries.get(index), workers)
                    found.add(index)
                except LimitError:
                    raise
                except Error as error:
                    self.lost.append(f"page {self._number(index)} is lost: {error.cause}")
        return found

    def _try(self, entry: Entry | None, workers: Workers) -> None:
        if entry is None:
            raise DamagedError("its header is damaged or missing")
        kept = len(surviving_page(self._container, entry).sections)
        self._decode([entry], workers)
        if kept < len(entry.sizes):
            self.lost.append(
                f"page {self._number(entry.header.index)} keeps only {kept} of its {len(entry.sizes)} sections"
            )

    def _decode(self, entries: list[Entry], workers: Workers) -> list[Page]:
        load = surviving_page if self._salvage else Container.load
        loaded = [(entry.header, load(self._container, entry)) for entry in entries]
        decoded = workers.map(lambda page: self._unlocked.restore(*page, self._options, workers), loaded)
        for entry, (_, restored) in zip(entries, decoded, strict=True):
            self._judge(entry, restored)
        return [page for page, _ in decoded]

    def _judge(self, entry: Entry, restored: Restored) -> None:
        exact, verified = bool(restored.exact), bool(restored.verified)
        if self._exact_only and not (exact and verified):
            quality = f"lossy ({restored.offer})" + " and unverified" * (not verified)
            raise OfferError(f"page {self._number(entry.header.index)} is {quality}", EXACT_HINT)
        self.offers[restored.offer] = None
        self.exact &= exact
        self.verified &= verified

    def _number(self, index: int) -> int:
        return self._unlocked.pictures.numbers[index] + 1
