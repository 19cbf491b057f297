"""The key holder's recipes: `decrypt`, `verify` and `receipt`."""

import contextlib
import io
import logging
import math
from collections.abc import Iterator
from typing import Any, BinaryIO, Literal, TypeVar

import msgspec
import numpy as np

from blindpress.container.limits import MAX_METADATA_BYTES, check_limit
from blindpress.container.manifest import Manifest, PageHeader
from blindpress.container.page import StoredPage
from blindpress.container.reader import Container, Entry
from blindpress.container.receipts import write_receipt
from blindpress.container.salvage import surviving_entries, surviving_page
from blindpress.crypto.file_key import FileKey
from blindpress.crypto.keys import Key
from blindpress.crypto.secrets import PageSecrets
from blindpress.errors import DamagedError, Error, FormatError, MismatchError, OfferError, UsageError
from blindpress.files import PathLike, Readable, open_input
from blindpress.images.narrowing import widen
from blindpress.images.page import FileInfo, Page, PageInfo
from blindpress.images.reading import open_image
from blindpress.images.writing import default_suffix, format_for, write_image
from blindpress.native.workers import Workers
from blindpress.progress import Meter, Progress
from blindpress.result import Result, Verdict
from blindpress.schemes import registry
from blindpress.schemes.contract import Options, Restored

log = logging.getLogger("blindpress")
Metadata = TypeVar("Metadata")


class Unlocked:
    """A manifest that the key has authenticated, which opens the pages of its file."""

    def __init__(self, manifest: Manifest, key: Key) -> None:
        self._file_key, metadata = FileKey.unlock(manifest, key)
        self.scheme = registry.stored(manifest.scheme)
        self.info = _decode(metadata, FileInfo)

    def open(self, header: PageHeader) -> tuple[PageInfo, bytes, PageSecrets]:
        """Authenticate a page's header. Return its metadata, the scheme's private data, and its secrets."""
        page_info, private = _decode(self._file_key.open_header(header), tuple[PageInfo, bytes])
        return page_info, private, self._file_key.page_secrets(header.index)

    def restore(
        self, header: PageHeader, page: StoredPage, options: Options, workers: Workers
    ) -> tuple[Page, Restored]:
        """Authenticate and decode a page. Return it as the owner had it, and what its scheme says of it."""
        page_info, private, secrets = self.open(header)
        restored = self.scheme.receiver().restore(page, private, secrets, options, workers)
        return widen(restored.samples, page_info, reduction=restored.reduction), restored

    def measure(self, header: PageHeader, page: StoredPage, workers: Workers) -> bytes:
        """Verify a page, and return its part of a receipt."""
        _, private, secrets = self.open(header)
        return self.scheme.receiver().measure(page, private, secrets, workers)


class Decryption:
    """A file that is decrypted as it is read: iterate over it, then read its `verdict`.

    Parameters
    ----------
    file
        Seekable and binary.
    page
        Decode only this page, counting from 1.
    require
        ``"exact"`` refuses a lossy or unverified result.
    salvage
        Take the pages and levels of a damaged file that verify, and list the rest in the verdict.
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
        page: int | None = None,
        require: Literal["exact"] | None = None,
        salvage: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> None:
        if require not in (None, "exact"):
            raise UsageError(f"require is {require!r}", "give 'exact', or leave it out")
        self._container = container = Container(file)
        count = container.manifest.page_count
        if page is not None and page not in range(1, count + 1):
            raise UsageError(f"there is no page {page!r}", f"give a number from 1 to {count}")
        self._wanted = range(count) if page is None else range(int(page) - 1, int(page))
        self._require, self._salvage, self._threads, self._progress = require, salvage, threads, progress
        if not salvage:
            container.check(self._wanted)
        self._unlocked = Unlocked(container.manifest, key)
        self._options = self._unlocked.scheme.options("Decrypt", options)
        self._offers: dict[str, None] = {}
        self._exact = self._verified = True
        self._lost: list[str] = []
        self._survivors = self._survey() if salvage else None
        self.info = self._unlocked.info
        self.page_count = len(self._wanted if self._survivors is None else self._survivors)

    @property
    def verdict(self) -> Verdict:
        return Verdict(self._exact and not self._lost, self._verified, ", ".join(self._offers), self._lost)

    def __iter__(self) -> Iterator[Page]:
        entries = self._survivors or (each for each in self._container.entries() if each.header.index in self._wanted)
        meter = Meter(self._progress, self.page_count)
        with Workers(self._threads, meter.advance) as workers:
            scheme = self._unlocked.scheme
            groups = scheme.page_groups(entries, lambda each: each.header.geometry.samples, workers.count)
            for group in meter.over_groups(groups):
                yield from self._decode(group, workers)

    def suffix(self, extension: str | None = None) -> str:
        """Return `extension` with its dot, or else that of a format that keeps everything."""
        return f".{extension.lstrip('.')}" if extension else default_suffix(self.info)

    def write(self, file: BinaryIO, name: PathLike, *, allow_loss: bool = False) -> None:
        """Decrypt into an empty, seekable file, in the format that the extension of `name` stands for."""
        write_image(file, self, self.page_count, self.info, format_for(name), allow_loss=allow_loss)
        self.announce()

    def announce(self) -> None:
        """Tell the user of anything short of an exact, verified result."""
        for loss in self._lost:
            log.warning(loss)
        if not (self.verdict.exact and self.verdict.verified):
            log.info(f"the result is {self.verdict.describe()}")

    def _decode(self, entries: list[Entry], workers: Workers) -> list[Page]:
        load = surviving_page if self._salvage else Container.load
        loaded = [(entry.header, load(self._container, entry)) for entry in entries]
        decoded = workers.map(lambda page: self._unlocked.restore(*page, self._options, workers), loaded)
        for entry, (_, restored) in zip(entries, decoded, strict=True):
            self._judge(entry, restored)
        return [page for page, _ in decoded]

    def _judge(self, entry: Entry, restored: Restored) -> None:
        exact, verified = bool(restored.exact), bool(restored.verified)
        if self._require and not (exact and verified):
            raise OfferError(
                f"page {entry.header.index + 1} is {Verdict(exact, verified, restored.offer, []).describe()}",
                "ask the relay for the exact offer, or do not require it",
            )
        self._offers[restored.offer] = None
        self._exact &= exact
        self._verified &= verified

    def _survey(self) -> list[Entry]:
        """Decode every page on trial: an image file must know its page count before the first is written."""
        found = {entry.header.index: entry for entry in surviving_entries(self._container)}
        survivors = []
        with Workers(self._threads) as workers:
            for index in self._wanted:
                try:
                    survivors.append(self._try(found.get(index), workers))
                except Error as error:
                    self._lost.append(f"page {index + 1} is lost: {error.cause}")
        if not survivors or (self._lost and self._require):
            raise DamagedError(f"{'not all' if survivors else 'nothing'} can be salvaged: {self._lost[0]}")
        return survivors

    def _try(self, entry: Entry | None, workers: Workers) -> Entry:
        if entry is None:
            raise DamagedError("its header is damaged or missing")
        kept = len(surviving_page(self._container, entry).sections)
        self._decode([entry], workers)
        if kept < len(entry.sizes):
            self._lost.append(f"page {entry.header.index + 1} keeps only {kept} of its {len(entry.sizes)} sections")
        return entry


def decrypt(sealed: Readable, key: Key, **options: Any) -> Result:
    """Decode, decrypt and verify a file, compressed or not.

    Parameters
    ----------
    sealed
        Bytes, a path or a binary file.
    **options
        `page`, `require`, `salvage`, `threads`, `progress` and the scheme's settings: see `Decryption`.
    """
    with open_input(sealed) as file:
        decryption = Decryption(file, key, **options)
        pages = list(decryption)
    decryption.announce()
    verdict = decryption.verdict
    return Result(verdict.exact, verdict.verified, verdict.offer, verdict.lost, pages, decryption.info)


def verify(sealed: Readable, key: Key, *, against: Any = None, images_only: bool = False, **options: Any) -> Verdict:
    """Decode every page, keep none, and raise an `Error` unless the owner's tags vouch for them all.

    Parameters
    ----------
    against
        An image, as `encrypt` takes it, that the result must equal: in its pixels, and in whatever metadata it has.
    images_only
        Compare with the images of a PDF that holds more than images.
    **options
        `require`, `threads`, `progress` and the scheme's settings: see `Decryption`.
    """
    with open_input(sealed) as file, contextlib.ExitStack() as stack:
        decryption = Decryption(file, key, page=None, salvage=False, **options)
        source = None if against is None else stack.enter_context(open_image(against, images_only=images_only))
        if source is not None and source.page_count != decryption.page_count:
            raise MismatchError(f"the file has {decryption.page_count} pages, and the image {source.page_count}")
        originals = None if source is None else iter(source)
        for number, page in enumerate(decryption, 1):
            if originals is not None:
                _compare(page, next(originals), number, decryption.verdict)
        if not decryption.verdict.verified:
            raise OfferError(f"the result is {decryption.verdict.describe()}", "no tag covers it; decrypt it and look")
    return decryption.verdict


def _compare(page: Page, original: Page, number: int, verdict: Verdict) -> None:
    if not np.array_equal(page.samples, original.samples):
        raise MismatchError(f"the pixels of page {number} differ from the image's; the file is {verdict.describe()}")
    for field in msgspec.structs.fields(PageInfo):
        kept, wanted = getattr(page.info, field.name), getattr(original.info, field.name)
        matters = field.name in ("maxval", "colour") or (wanted != field.default and field.name != "other_polarity")
        if matters and kept != wanted:
            raise MismatchError(f"the metadata of page {number} differs from the image's")


def receipt(sealed: Readable, key: Key, *, threads: int | None = None, progress: Progress | None = None) -> bytes:
    """Verify a file that was encrypted without offers, and measure how far the relay can cut it without loss.

    The receipt holds lengths and no secret. It fits this one file.
    """
    output = io.BytesIO()
    with open_input(sealed) as file:
        container = Container(file)
        container.check()
        unlocked = Unlocked(container.manifest, key)
        if not unlocked.scheme.receipts:
            raise UsageError(f"the {unlocked.scheme.name} scheme takes no receipts", "compress it to a rate")
        meter = Meter(progress, container.manifest.page_count)
        with Workers(threads, meter.advance) as workers:
            measurements = (unlocked.measure(header, page, workers) for header, page in meter.over(container.pages()))
            write_receipt(output, container.manifest, measurements)
    return output.getvalue()


def qualities(sealed: Readable, key: Key) -> dict[str, float]:
    """Return the PSNR in dB, over all pages, of each lossy offer whose quality the owner recorded."""
    errors: dict[str, list[tuple[float, int]]] = {}  # For each page, the mean squared error at a peak of 1, and pixels.
    with open_input(sealed) as file:
        container = Container(file)
        container.check()
        unlocked = Unlocked(container.manifest, key)
        measure: Any = getattr(unlocked.scheme.receiver(), "qualities", lambda *_: {})
        for header, page in container.pages():
            for name, psnr_db in measure(page, unlocked.open(header)[1]).items():
                errors.setdefault(name, []).append((10 ** (-max(psnr_db, 0) / 10), page.geometry.pixels))
    means = {
        name: sum(error * pixels for error, pixels in pages) / sum(pixels for _, pixels in pages)
        for name, pages in errors.items()
        if len(pages) == container.manifest.page_count
    }
    return {name: -10 * math.log10(mean) for name, mean in means.items() if mean > 0}


def _decode(metadata: bytes, kind: type[Metadata]) -> Metadata:
    check_limit("bytes of metadata", len(metadata), MAX_METADATA_BYTES)
    try:
        return msgspec.msgpack.decode(metadata, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise FormatError("the encrypted metadata is malformed", "encrypt the image again") from None
