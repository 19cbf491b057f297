"""The relay's recipes, which take no key: `compress` and `info`."""

import io
import math
import numbers
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from blindpress import files
from blindpress.arguments import check_types
from blindpress.container import ranges
from blindpress.container.manifest import Manifest, PageHeader
from blindpress.container.page import StoredPage
from blindpress.container.reader import Container
from blindpress.container.receipts import read_receipt
from blindpress.container.writer import rewrite
from blindpress.errors import OfferError, UsageError
from blindpress.files import Readable, open_input
from blindpress.native.workers import Workers
from blindpress.progress import Meter, Progress
from blindpress.schemes import registry
from blindpress.schemes.contract import Cut, Relay
from blindpress.schemes.survey import Info, Survey

_STORED_HINT = "compress it as it is; for offers, encrypt a picture with --images-only"


def compress(sealed: Readable, **options: Any) -> bytes:
    """Shrink an encrypted file without its key, and return the result. See `compress_to` for the options."""
    output = io.BytesIO()
    compress_to(output, sealed, **options)
    return output.getvalue()


def compress_to(
    output: BinaryIO,
    sealed: Readable,
    *,
    offer: str | None = None,
    receipt: Readable | None = None,
    bpp: float | None = None,
    max_bytes: int | None = None,
    pages: ranges.Selection | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> None:
    """Shrink an encrypted file without its key, page by page. By default it takes the ``exact`` offer.

    Parameters
    ----------
    output
        A binary file. After an error, what it holds is to be thrown away.
    sealed
        Bytes, a path or a binary file, from `encrypt` or from an earlier `compress`.
    offer
        The name of an offer that `info` lists.
    receipt
        What the key holder's `receipt` returned for this file.
    bpp, max_bytes
        The most that the whole file may take, in bits for each pixel or in bytes. The best offers that fit are
        taken; if none does, the cut is blind, and the receiver gets as much as verifies.
    pages
        Extract these pages, as `info` numbers them: ``3``, ``"2-4,7"`` or ``[2, 3]``.
    threads
        Defaults to every usable core.
    progress
        Called with the fraction that is finished.
    **options
        Settings of the file's scheme.
    """
    check_types(offer=(offer, str | None), progress=(progress, Callable | None))
    if sum(choice is not None for choice in (offer, receipt, bpp, max_bytes)) > 1:
        raise UsageError("offer, receipt, bpp and max_bytes each choose the cut", "give only one of them")
    sink = files.Sink(output)
    with open_input(sealed) as file:
        container = Container(file)
        scheme, held = registry.stored(container.manifest.scheme), _held(container.manifest, pages)
        settings, budget = scheme.options("Compress", options), _budget(container, held, bpp, max_bytes)
        if not held and offer not in (None, "exact"):
            raise OfferError(f"the file is stored as it is, and has no offer {offer!r}", _STORED_HINT)
        requests, whole = dict[int, Cut](), offer in (None, "exact")
        if budget is not None:
            requests, whole = Survey(container, held).fit(budget)
        elif receipt is not None:
            requests = _follow(receipt, container, scheme)
        meter = Meter(progress, len(held))

        def cut(workers: Workers) -> Iterator[tuple[PageHeader, StoredPage]]:
            for entry in meter.over(entry for entry in container.entries() if entry.header.index in held):
                page, index = container.load(entry), entry.header.index
                request = requests.get(index) or _take(scheme.relay(), page, index, offer, by_options=bool(options))
                yield entry.header, scheme.cut(page, request, settings, workers)

        with Workers(threads, meter.advance) as workers:
            rewrite(sink, container, container.manifest.holding(held, plain=whole), cut(workers))
        meter.finish()
        if budget is not None and sink.size > budget:
            raise OfferError(
                f"the smallest cut takes {sink.size:,} bytes, and only {budget:,} are allowed", "allow more"
            )


def _held(manifest: Manifest, pages: ranges.Selection | None) -> set[int]:
    held = set(manifest.held)
    if pages is None:
        return held
    chosen = set(ranges.select(pages, manifest.page_count))
    if manifest.version == 1 and chosen != held:
        raise OfferError("a file of version 1 cannot lose pages", "have the key holder run rekey --fresh on it")
    if not chosen <= held:
        raise OfferError(
            f"the file holds only {ranges.spelled(manifest.held, manifest.page_count)}", "choose from those"
        )
    return chosen


def _take(relay: Relay, page: StoredPage, index: int, offer: str | None, by_options: bool) -> Cut:
    names = [each.name for each in relay.offers(page)]
    if offer is None:
        return Cut(offer="exact") if "exact" in names and not by_options else Cut()
    if offer not in names:
        raise OfferError(
            f"page {index + 1} does not hold the offer {offer!r}",
            f"choose from {', '.join(names)}, or start from the file that encrypt wrote"
            if names
            else "it holds no offers: give a receipt or a rate, or encrypt again with offers",
        )
    return Cut(offer=offer)


def _follow(receipt: Readable, container: Container, scheme: registry.Scheme) -> dict[int, Cut]:
    if not scheme.receipts:
        raise UsageError(f"the {scheme.name} scheme takes no receipts", "give a rate")
    with open_input(receipt) as file:
        measurements = list(read_receipt(file, container.manifest))
    return {index: Cut(receipt=each) for index, each in zip(container.manifest.held, measurements, strict=True)}


def _budget(container: Container, held: set[int], bpp: float | None, max_bytes: int | None) -> int | None:
    for name, value in (("bpp", bpp), ("max_bytes", max_bytes)):
        if value is not None and not (isinstance(value, numbers.Real) and 0 < float(value) < 1e18):
            raise UsageError(f"{name} is {value!r}", "give a number above 0")
    if bpp is None:
        return None if max_bytes is None else int(max_bytes)
    if not held:
        raise OfferError("the file is stored as it is, and cannot be cut to a rate", _STORED_HINT)
    return math.floor(
        bpp * sum(each.header.geometry.pixels for each in container.entries() if each.header.index in held) / 8
    )


def info(sealed: Readable) -> Info:
    """Test a file's checksums and describe it. Without the key, nothing here is authenticated."""
    with open_input(sealed) as file:
        container = Container(file)
        container.check()
        return Survey(container).info()
