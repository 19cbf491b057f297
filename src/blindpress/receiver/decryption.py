"""A file that is decrypted as it is read."""

import contextlib
import logging
import numbers
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, Literal

import msgspec

from blindpress import files
from blindpress.arguments import check_types
from blindpress.container import ranges
from blindpress.container.reader import Container
from blindpress.crypto.keys import Key
from blindpress.crypto.signing import Signers, trusted_signers
from blindpress.errors import DamagedError, OfferError, UsageError
from blindpress.images.page import Page
from blindpress.images.writing import default_format, write_image
from blindpress.originals.description import Kept
from blindpress.progress import Progress, rising
from blindpress.receiver import naming, rebuilding
from blindpress.receiver.originals import RebuiltPictures
from blindpress.receiver.pages import EXACT_HINT, PageDecoder
from blindpress.receiver.unlocked import Unlocked
from blindpress.receiver.verdict import Verdict

log = logging.getLogger("blindpress")


class Decryption:
    """Iterate over its pages or `write` it, once, and then read its `verdict`.

    Parameters
    ----------
    file
        Seekable and binary.
    page
        Decode only these pages, counting from 1: ``3``, ``"2-4,7"`` or ``[2, 3]``.
    require
        ``"exact"`` refuses a lossy, partial or unverified result.
    salvage
        Take the pages, levels and bytes of a damaged file that verify, and list the rest in the verdict.
    cut_for_page
        The file is what a pull took of a whole one for this `page`, so the verdict is as of the whole one.
    signer
        Refuse a file that none of these signed: a file of OpenSSH public keys, the text of one, or a list.
    max_pixels
        Refuse to decode more pixels than this in all.
    threads
        Defaults to every usable core.
    progress
        Called with the fraction that is finished.
    **options
        Settings of the file's scheme.
    """

    def __init__(
        self,
        file: BinaryIO,
        key: Key,
        *,
        page: ranges.Selection | None = None,
        require: Literal["exact"] | None = None,
        salvage: bool = False,
        cut_for_page: bool = False,
        signer: Signers | None = None,
        max_pixels: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> None:
        check_types(require=(require, str | None), salvage=(salvage, bool), progress=(progress, Callable | None))
        if require not in (None, "exact"):
            raise UsageError(f"require is {require!r}", "give 'exact', or leave it out")
        if max_pixels is not None and not (isinstance(max_pixels, numbers.Real) and float(max_pixels) >= 0):
            raise UsageError(f"max_pixels is {max_pixels!r}", "give 0 or more")
        signers, container = [] if signer is None else trusted_signers(signer), Container(files.checked_seekable(file))
        if not salvage:
            container.check_pages(None if page is None else ())
        self.unlocked = unlocked = Unlocked(container, key, signers, salvage=salvage)
        self.description, self.info = unlocked.description, unlocked.description.info
        self._chosen = list(page) if isinstance(page, Iterator) else page
        self._exact_only, self._salvage, self._max_pixels = bool(require), salvage, max_pixels
        self._progress, self._is_stored = rising(progress), not container.manifest.page_count
        self._decoder = PageDecoder(
            unlocked,
            unlocked.scheme.options("Decrypt", options),
            exact_only=self._exact_only,
            salvage=salvage,
            max_pixels=max_pixels,
            threads=threads,
            progress=self._progress,
        )
        self._has_bytes = self.description.kept >= Kept.BYTES and container.manifest.runs is None
        self._whole = container.manifest.runs is None or (cut_for_page and page is not None)
        self._converted, self._part = False, ""
        self._dropped = list(self.description.dropped)
        self._indices, self._needs_bytes = ([], True) if self._is_stored else self._choose_pages()
        if self._is_coarser_jpeg():
            self.info = msgspec.structs.replace(self.info, restore_as="jpeg")
        if self._exact_only and not self.verdict.exact:
            raise OfferError(f"the file is {self.verdict.describe()}", EXACT_HINT)

    def _choose_pages(self) -> tuple[list[int], bool]:
        """Return the pages that show the wanted pictures, and whether the original's bytes would show them better."""
        pictures, held = self.unlocked.pictures, set(self.unlocked.container.manifest.held)
        count = len(pictures.pages)
        wanted = range(count) if self._chosen is None else ranges.select(self._chosen, count)
        if self._salvage:
            held = self._survivors(held if self._chosen is None else held & {pictures.pages[each] for each in wanted})
        shown = {number: index for number in wanted if (index := pictures.pages[number]) is not None and index in held}
        if not self._has_bytes:
            if not shown or (self._chosen is not None and len(shown) < len(wanted) and not self._decoder.lost):
                present = [number for number, index in enumerate(pictures.pages) if index in held]
                holds = f"only {ranges.spelled(present, count)}" if present else "no page that can be shown alone"
                raise OfferError(f"the file holds {holds}", "choose from those, or ask the relay for the whole file")
            wanted = list(shown)
        self._part = ranges.spelled(wanted, count) if len(wanted) < count else ""
        own = all(number in shown and pictures.numbers[shown[number]] == number for number in wanted)
        return list(shown.values()), self._has_bytes and (self._chosen is None or not own)

    def _is_coarser_jpeg(self) -> bool:
        """Whether all that is left of a JPEG file is its picture at full size, which a JPEG file holds as it is."""
        is_jpeg = self.description.kept == Kept.BYTES and self.info.format == "jpeg"
        if not is_jpeg or self._has_bytes or self._salvage or len(self._indices) != 1:
            return False
        page = self.unlocked.container.skim(self._decoder.entries[self._indices[0]])
        return any(offer.reduction == 1 for offer in self.unlocked.scheme.relay().offers(page))

    def _survivors(self, indices: set[Any]) -> set[int]:
        found, lost = self._decoder.survivors(sorted(indices)), self._decoder.lost
        if self._has_bytes and not lost:
            try:
                self.unlocked.container.check()
            except DamagedError as error:
                lost.append(f"all but its pictures is lost: {error.cause}")
        if lost and (self._exact_only or not found):
            raise DamagedError(f"{'not all' if found else 'nothing'} can be salvaged: {lost[0]}")
        self._has_bytes &= not lost
        return found

    @property
    def verdict(self) -> Verdict:
        decoder, inherited = self._decoder, self.description.offer
        exact = decoder.exact and self._whole and not (decoder.lost or inherited)
        fidelity = "less" if self._dropped or self._part or not exact else self.unlocked.fidelity
        return Verdict(
            exact,
            decoder.verified,
            inherited or ", ".join(decoder.offers) or "exact",
            decoder.lost,
            fidelity="same content" if fidelity == "identical" and self._converted else fidelity,
            dropped=self._dropped,
            part=self._part,
            signer=self.unlocked.signer,
        )

    @property
    def gives_bytes(self) -> bool:
        """Whether `rebuild` can be tried."""
        return self._has_bytes and self._chosen is None

    @property
    def as_itself(self) -> bool:
        """Whether the result can be the original file, in its own format."""
        return self.gives_bytes or (self.description.kept == Kept.RECODED and self._whole and self._chosen is None)

    @property
    def is_folder(self) -> bool:
        """Whether the original was an empty folder."""
        return self.description.kept == Kept.FOLDER

    def converts(self, name: files.PathLike) -> bool:
        """Tell whether `write` would give something else under this name than the original file."""
        return naming.format_under(name, self.info, as_itself=self.as_itself) is not None

    def modified_ns(self, name: files.PathLike) -> int | None:
        """Return the modification time that belongs to what `write` gives under this name."""
        return None if self.converts(name) else self.description.modified_ns

    def name_for(self, name: str, extension: str | None = None) -> str:
        """Complete a name, so that it asks for `extension`, or else for a form that loses nothing."""
        return naming.default_name(name, self.info, as_itself=self.as_itself, extension=extension)

    def __iter__(self) -> Iterator[Page]:
        with self._pictures() as (pages, _):
            yield from pages

    def write(self, file: BinaryIO, name: files.PathLike, *, allow_loss: bool = False) -> None:
        """Decrypt into an empty, seekable file: the original itself, unless the extension of `name` asks otherwise."""
        image_format = naming.format_under(name, self.info, as_itself=self.as_itself)
        if image_format or not self.gives_bytes or not self.rebuild(file):
            if not (image_format or self.as_itself):  # A blind cut has fallen short.
                image_format = naming.format_under(name, self.info, as_itself=False)
            with self._pictures(converting=True) as (pages, count):
                image_format = image_format or default_format(self.info)
                self._dropped += write_image(file, pages, count, self.info, image_format, allow_loss=allow_loss)
        self.announce()

    def rebuild(self, file: BinaryIO) -> bool:
        """Write the original's very bytes into an empty, seekable file, unless a page turns out not to be exact."""
        if not self._is_stored:
            self._has_bytes = self._needs_bytes = rebuilding.rebuild(file, self.unlocked, self._decoder)
            return self._has_bytes
        lost = self._decoder.lost if self._salvage and not self._exact_only else None
        rebuilding.copy_stored(file, self.unlocked, self._progress, lost)
        return True

    def check(self) -> None:
        """Decode everything, and keep nothing."""
        if self._is_stored:
            rebuilding.copy_stored(_Nowhere(), self.unlocked, self._progress, None)
            return
        with files.spool() as scratch:
            if not (self.gives_bytes and self.rebuild(scratch)):
                for _ in self._decoder.decode(list(self._decoder.entries)):
                    pass

    def announce(self) -> None:
        """Tell the user of anything short of the whole original, verified."""
        for loss in self._decoder.lost:
            log.warning(loss)
        if self.verdict.fidelity == "less":
            log.info(f"the result is {self.verdict.describe()}")

    @contextlib.contextmanager
    def _pictures(self, *, converting: bool = False) -> Iterator[tuple[Iterable[Page], int]]:
        """Give the wanted pages and their number: if need be from the original, which has all their metadata."""
        self._converted = converting
        with files.spool() as scratch:
            if self._needs_bytes and self.rebuild(scratch):
                pictures = RebuiltPictures(scratch, self._chosen, self._max_pixels)
                self._part = pictures.part
                self._dropped += pictures.source.account().extras if converting else []
                yield pictures, len(pictures.numbers)
                return
        if self._chosen is None and len(self._indices) < (count := len(self.unlocked.pictures.pages)):
            present = [number for number, index in enumerate(self.unlocked.pictures.pages) if index in self._indices]
            self._part = ranges.spelled(present, count)
        yield self._decoder.decode(self._indices), len(self._indices)


class _Nowhere:
    def write(self, data: object) -> None:
        """Take anything."""
