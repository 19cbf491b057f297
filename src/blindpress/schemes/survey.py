"""What anyone can read in a file, and the size that each cut would give it."""

from collections.abc import Collection
from dataclasses import dataclass

import msgspec

from blindpress.container.page import StoredPage
from blindpress.container.proofs import MAX_PROOF_BYTES, proof_size
from blindpress.container.reader import Container
from blindpress.container.records import body_size, chunks_size, record, section_cost
from blindpress.errors import OfferError
from blindpress.schemes import registry
from blindpress.schemes.budget import best_that_fit
from blindpress.schemes.contract import Cut, Offer, Relay

# `section_cost` leaves out the table's own checksum and length, which takes up to three bytes.
_TABLE_BYTES = body_size([]) + 2
_PLAIN_SHARE_OF_BLIND_CUT = 0.1  # A blind cut may decode in full, so it keeps the plain bytes if they are this cheap.


class PageSummary(msgspec.Struct, frozen=True):
    """A page's public shape, the hash of its model, the bytes of its sections, and its number from 1."""

    width: int
    height: int
    channels: int
    depth: int
    model: str
    bytes: int
    number: int


class OfferSummary(msgspec.Struct, frozen=True, omit_defaults=True):
    """An offer that every page holds, and the whole file that it gives. Only a key holder learns `psnr_db`."""

    name: str
    bytes: int
    bpp: float
    psnr_db: float | None = None


class OriginalSummary(msgspec.Struct, frozen=True):
    """What a key holder learns of a file's original without decoding it.

    Attributes
    ----------
    name, format, bytes, modified, sha256
        Empty or None where it had none. `modified` is in seconds since 1970.
    fidelity, dropped
        What the file gives if it is whole, as in a `Verdict`.
    signer
        The public key whose signature holds. Only decoding shows that the pages are those that it signed.
    """

    name: str
    format: str | None
    bytes: int | None
    modified: float | None
    sha256: str | None
    fidelity: str
    dropped: list[str]
    signer: str | None


class Info(msgspec.Struct, frozen=True, omit_defaults=True):
    """A file's description. `id` stays the same however it is cut or rekeyed; `offers` go from worst to best.

    Attributes
    ----------
    bpp
        Bits for each pixel of the pages, or 0 if there are none.
    page_count
        How many pages the owner wrote. An extract has fewer `pages`.
    stored_bytes
        The bytes that are no page's, and that the relay cannot shrink.
    original
        Only for a key holder.
    """

    id: str
    scheme: str
    bytes: int
    bpp: float
    pages: list[PageSummary]
    offers: list[OfferSummary]
    version: int
    page_count: int
    stored_bytes: int
    signed: bool
    original: OriginalSummary | None = None


@dataclass(frozen=True)
class _Page:
    summary: PageSummary
    offers: dict[str, int]

    @property
    def pixels(self) -> int:
        return self.summary.width * self.summary.height


class Survey:
    """The headers of a file and the ends of its sections, for the pages that are `held` (by default all)."""

    def __init__(self, container: Container, held: Collection[int] | None = None) -> None:
        self._container, self._manifest = container, container.manifest
        self._held = self._manifest.held if held is None else held
        self._pages: dict[int, _Page] = {}
        self._fixed_bytes = len(container.trailer.encode()) if container.trailer else 0
        relay = registry.stored(self._manifest.scheme).relay()
        for entry in container.entries():
            header, shape = entry.header, entry.header.geometry
            if held is None or header.index in held:
                page, size = container.skim(entry), sum(map(section_cost, entry.sizes))
                shown = (
                    shape.width,
                    shape.height,
                    shape.channels,
                    shape.depth,
                    header.model.hex(),
                    size,
                    header.index + 1,
                )
                offers = {offer.name: _page_size(relay, page, offer) for offer in relay.offers(page)}
                self._pages[header.index] = _Page(PageSummary(*shown), offers)
                self._fixed_bytes += len(header.encode())

    def info(self) -> Info:
        pages, manifest, size = list(self._pages.values()), self._manifest, self._container.records.size
        bpp_of_a_byte = 8 / sum(page.pixels for page in pages) if pages else 0.0
        names = [name for name in pages[0].offers if all(name in page.offers for page in pages)] if pages else ["exact"]
        sizes = {name: self._overhead(name == "exact") + sum(page.offers[name] for page in pages) for name in names}
        return Info(
            id=manifest.digest().hex(),
            scheme=manifest.scheme,
            bytes=size,
            bpp=size * bpp_of_a_byte,
            pages=[page.summary for page in pages],
            offers=[OfferSummary(name, size, size * bpp_of_a_byte) for name, size in sizes.items()],
            version=manifest.version,
            page_count=manifest.page_count,
            stored_bytes=manifest.held_plain_size,
            signed=manifest.signed,
        )

    def fit(self, budget: int) -> tuple[dict[int, Cut], bool]:
        """Return the cut of each page that makes the most of a budget, and whether the plain bytes are kept."""
        offers = [page.offers for page in self._pages.values()]
        if self._overhead(True) + sum(each.get("exact", budget) for each in offers) <= budget:
            return dict.fromkeys(self._pages, Cut(offer="exact")), True
        if not offers:
            raise OfferError(f"the file is stored as it is, in more than the {budget:,} bytes allowed", "allow more")
        choices = best_that_fit([list(each.values()) for each in offers], budget - self._overhead(False))
        if choices is not None:
            names = (list(each)[choice] for each, choice in zip(offers, choices, strict=True))
            return {index: Cut(offer=name) for index, name in zip(self._pages, names, strict=True)}, False
        plain = not any(offers) and self._manifest.plain_size <= _PLAIN_SHARE_OF_BLIND_CUT * budget
        framing = _TABLE_BYTES + self._manifest.signed * len(record(bytes(MAX_PROOF_BYTES)))
        headers = self._overhead(plain) + framing * len(offers)
        if budget <= headers:
            raise OfferError(f"the headers alone take {headers:,} bytes, and only {budget:,} are allowed", "allow more")
        total = sum(page.pixels for page in self._pages.values())
        return {
            index: Cut(max_bytes=(budget - headers) * page.pixels // total) for index, page in self._pages.items()
        }, plain

    def _overhead(self, plain: bool) -> int:
        """Return the bytes of a cut that are no page's table or sections."""
        manifest = self._manifest.holding(self._held, plain=plain)
        return len(manifest.encode()) + self._fixed_bytes + chunks_size(manifest.held_plain_size)


def _page_size(relay: Relay, page: StoredPage, offer: Offer) -> int:
    proof = b"" if page.proof is None else record(bytes(proof_size(len(relay.tags(page)), offer.tags)))
    return body_size(offer.section_sizes) + len(proof)
