"""The relay's recipes, which take no key: `compress` and `info`."""

import io
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import msgspec

from blindpress.container.page import StoredPage
from blindpress.container.reader import Container
from blindpress.container.receipts import read_receipt
from blindpress.container.records import body_size, section_cost
from blindpress.container.writer import write_page
from blindpress.errors import OfferError, UsageError
from blindpress.files import Readable, open_input
from blindpress.native.workers import Workers
from blindpress.progress import Meter, Progress
from blindpress.schemes import registry
from blindpress.schemes.budget import best_that_fit
from blindpress.schemes.contract import Cut, Relay

# `section_cost` leaves out the table's own checksum and length, which takes up to three bytes.
_TABLE_BYTES = body_size([]) + 2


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
    threads
        Defaults to every usable core.
    progress
        Called with the fraction that is finished.
    **options
        Settings of the file's scheme.
    """
    if sum(choice is not None for choice in (offer, receipt, bpp, max_bytes)) > 1:
        raise UsageError("offer, receipt, bpp and max_bytes each choose the cut", "give only one of them")
    with open_input(sealed) as file:
        container = Container(file)
        scheme = registry.stored(container.manifest.scheme)
        relay, settings = scheme.relay(), scheme.options("Compress", options)
        budget = _budget(container, bpp, max_bytes)
        if budget is not None:
            requests: Iterable[Cut | None] = _fit(container, relay, budget)
        elif receipt is not None:
            requests = _follow(receipt, container, scheme)
        else:
            requests = itertools.repeat(None, container.manifest.page_count)
        meter = Meter(progress, container.manifest.page_count)
        size = output.write(container.manifest.encode())
        with Workers(threads, meter.advance) as workers:
            for (header, page), request in zip(meter.over(container.pages()), requests, strict=True):
                request = request or _take(relay, page, header.index, offer, by_options=bool(options))
                size += write_page(output, header, relay.cut(page, request, settings, workers))
        if budget is not None and size > budget:
            raise OfferError(f"the smallest cut takes {size:,} bytes, and only {budget:,} are allowed", "allow more")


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


def _follow(receipt: Readable, container: Container, scheme: registry.Scheme) -> Iterator[Cut]:
    if not scheme.receipts:
        raise UsageError(f"the {scheme.name} scheme takes no receipts", "give a rate")
    with open_input(receipt) as file:
        for measurement in read_receipt(file, container.manifest):
            yield Cut(receipt=measurement)


def _budget(container: Container, bpp: float | None, max_bytes: int | None) -> int | None:
    for name, value in (("bpp", bpp), ("max_bytes", max_bytes)):
        if value is not None and (isinstance(value, str) or not 0 < value < 1e18):
            raise UsageError(f"{name} is {value!r}", "give a number above 0")
    if bpp is not None:
        return math.floor(bpp * sum(entry.header.geometry.pixels for entry in container.entries()) / 8)
    return None if max_bytes is None else int(max_bytes)


class _Survey:
    """One pass over a file: what no cut can shrink, and the size of each page's table and sections by offer."""

    def __init__(self, container: Container, relay: Relay) -> None:
        self.fixed_bytes = container.first_page
        self.pages: list[PageSummary] = []
        self.offers: list[dict[str, int]] = []
        for header, page in container.pages():
            shape = header.geometry
            self.fixed_bytes += len(header.encode())
            self.offers.append({offer.name: body_size(offer.section_sizes) for offer in relay.offers(page)})
            size = sum(section_cost(len(section)) for section in page.sections)
            self.pages.append(
                PageSummary(shape.width, shape.height, shape.channels, shape.depth, page.model.hex(), size)
            )
        self.pixels = [page.width * page.height for page in self.pages]


def _fit(container: Container, relay: Relay, budget: int) -> Sequence[Cut]:
    survey = _Survey(container, relay)
    choices = best_that_fit([list(offers.values()) for offers in survey.offers], budget - survey.fixed_bytes)
    if choices is not None:
        return [Cut(offer=list(offers)[choice]) for offers, choice in zip(survey.offers, choices, strict=True)]
    headers = survey.fixed_bytes + _TABLE_BYTES * len(survey.pages)
    if budget <= headers:
        raise OfferError(f"the headers alone take {headers:,} bytes, and only {budget:,} are allowed", "allow more")
    total = sum(survey.pixels)
    return [Cut(max_bytes=(budget - headers) * pixels // total) for pixels in survey.pixels]


class PageSummary(msgspec.Struct, frozen=True):
    """A page's public shape, the hash of its model, and the bytes of its sections."""

    width: int
    height: int
    channels: int
    depth: int
    model: str
    bytes: int


class OfferSummary(msgspec.Struct, frozen=True, omit_defaults=True):
    """An offer that every page holds, and the whole file that it gives. Only a key holder learns `psnr_db`."""

    name: str
    bytes: int
    bpp: float
    psnr_db: float | None = None


class Info(msgspec.Struct, frozen=True):
    """What anyone can read in a file. `id` stays the same however it is cut; `offers` go from worst to best."""

    id: str
    scheme: str
    bytes: int
    bpp: float
    pages: list[PageSummary]
    offers: list[OfferSummary]


def info(sealed: Readable) -> Info:
    """Test a file's checksums and describe it. Without the key, nothing here is authenticated."""
    with open_input(sealed) as file:
        container = Container(file)
        survey = _Survey(container, registry.stored(container.manifest.scheme).relay())
    pixels = sum(survey.pixels)
    common = [name for name in survey.offers[0] if all(name in offers for offers in survey.offers)]
    sizes = {name: survey.fixed_bytes + sum(offers[name] for offers in survey.offers) for name in common}
    return Info(
        id=container.manifest.digest().hex(),
        scheme=container.manifest.scheme,
        bytes=container.records.size,
        bpp=8 * container.records.size / pixels,
        pages=survey.pages,
        offers=[OfferSummary(name, size, 8 * size / pixels) for name, size in sizes.items()],
    )
