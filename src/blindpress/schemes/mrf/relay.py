"""The relay: down-sample the ciphertext and keep syndromes of it."""

import logging
import math
from collections.abc import Sequence
from typing import Any

from blindpress.container.page import StoredPage
from blindpress.container.records import section_cost, unpack
from blindpress.errors import DamagedError, OfferError, UsageError
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Cut, Offer
from blindpress.schemes.mrf.guess import guess_lengths, lengths_within
from blindpress.schemes.mrf.layout import Level, encode, kept_pixels, level_kinds, levels_of
from blindpress.schemes.mrf.options import CODE_RATE, DOPING_RATE, Compress
from blindpress.schemes.mrf.sections import (
    WHOLE,
    Entry,
    Held,
    Length,
    Menu,
    Plan,
    read_bits,
    read_page,
    section_sizes,
    share_of,
    write_sections,
)

# The rate that most pictures decode from at Rd = 1. More levels mean more pixels, each of which says less.
_AMPLE_SINGLE_BPP, _AMPLE_PER_LEVEL, _AMPLE_PAGE_BPP = 0.5, 0.85, 0.18
_TENTHS = 10
_START_AGAIN = "start from the file that encrypt wrote"


def offers(page: StoredPage) -> list[Offer]:
    """List the measured entries."""
    measured = [entry for entry in _Cutter(page).entries if entry.plan.lengths]
    return [Offer(entry.plan.name, section_sizes(entry), [_leaf(entry.plan.share)]) for entry in measured]


def tags(page: StoredPage) -> list[bytes | None]:
    held = {_leaf(entry.plan.share): entry.tag for entry in _Cutter(page).entries}
    if len(held) < len(_Cutter(page).entries):
        raise DamagedError("an mrf page lists a share twice")
    return list(map(held.get, range(_TENTHS + 1)))


def settings(page: StoredPage) -> dict[str, Any]:
    parameters, header = read_page(page)
    measured = [entry for entry in header.entries if entry.plan.lengths] if isinstance(header, Menu) else [header.entry]
    return {
        "offers": ("none", "exact", "exact", "all")[min(len(measured), 3)],
        "preset": "paper" if parameters.potential else "tuned",
        "sampler": parameters.sampler,
    }


def _leaf(share: int) -> int:
    """Number the tags from the whole page down by tenths. The last is for the one other share on offer."""
    tenths, rest = divmod(share * _TENTHS, WHOLE)
    return _TENTHS if rest else _TENTHS - tenths


def cut(page: StoredPage, request: Cut, options: Compress, workers: Workers) -> Sequence[bytes]:
    """Keep what an offer, a receipt, a budget or the paper's rates ask for."""
    cutter = _Cutter(page)
    if request != Cut() and options != Compress():
        raise UsageError("rd, rc and doping choose the cut themselves", "leave out the offer, receipt or size")
    if request.offer is not None:
        return cutter.keep(next(entry.plan for entry in cutter.entries if entry.plan.name == request.offer))
    if request.receipt is not None:
        return cutter.keep(unpack(request.receipt, Plan, "the receipt"))
    if request.max_bytes is not None:
        return cutter.fit(request.max_bytes)
    if options == Compress():
        raise OfferError(
            "the page holds no exact offer",
            "give a receipt, --bpp, or --rd and --rc" if isinstance(cutter.header, Menu) else _START_AGAIN,
        )
    plan = cutter.entry(share_of(options.rd or 1)).plan
    if plan.lengths and options.rc is None and options.doping is None:
        return cutter.keep(plan)
    code_rate = CODE_RATE if options.rc is None else options.rc
    doping_rate = DOPING_RATE if options.doping is None else options.doping
    return cutter.keep(Plan(plan.share, guess_lengths(cutter.levels(plan.share), code_rate, doping_rate)), guessed=True)


class _Cutter:
    """A page, whole or already cut, with the entries that it can still give."""

    def __init__(self, page: StoredPage) -> None:
        self._page, self._shape = page, (page.geometry.height, page.geometry.width)
        self._parameters, self.header = read_page(page)
        self._levels: dict[int, list[Level]] = {}
        if isinstance(self.header, Menu):
            self.entries = self.header.entries
        else:
            plan, tag = self.header.entry
            self.entries = (Entry(Plan(plan.share) if self.header.blind else plan, tag),)

    def entry(self, share: int) -> Entry:
        for entry in self.entries:
            if entry.plan.share == share:
                return entry
        held = ", ".join(f"{entry.plan.share / WHOLE:g}" for entry in self.entries)
        raise OfferError(
            f"the page can be verified only at Rd {held}",
            f"encrypt it with --rd {share / WHOLE:g}" if isinstance(self.header, Menu) else _START_AGAIN,
        )

    def levels(self, share: int) -> list[Level]:
        if share not in self._levels:
            self._levels[share] = levels_of(self._parameters, kept_pixels(self._parameters, self._shape, share))
        return self._levels[share]

    def keep(self, plan: Plan, *, guessed: bool = False) -> Sequence[bytes]:
        """Return the sections of the page cut to `plan`."""
        blind = guessed and any(length.rows for length in plan.lengths)
        header, bits = Held(Entry(plan, self.entry(plan.share).tag), blind), read_bits(self._page, self.header)
        if isinstance(self.header, Held):
            if self.header.entry != header.entry:
                raise OfferError("the page is already cut to other lengths", _START_AGAIN)
            return write_sections(header, bits)
        if blind:
            logging.getLogger("blindpress").info("this cut is blind: keep the original until the result has decrypted")
        return write_sections(header, encode(self.levels(plan.share), plan.lengths, bits.reshape(self._shape)))

    def fit(self, max_bytes: int) -> Sequence[bytes]:
        """Spend a budget on the largest share that it is likely to decode, since a failure yields nothing."""
        if isinstance(self.header, Held):
            if sum(section_cost(len(section)) for section in self._page.sections) > max_bytes:
                raise OfferError("the page is already cut, and cannot shrink further", _START_AGAIN)
            return self._page.sections
        pixels, level_count = self._page.geometry.pixels, len(level_kinds(self._parameters, self._shape))
        longest = Entry(Plan(WHOLE, (Length(pixels, pixels),) * level_count), self.entries[0].tag)
        framing = section_cost(section_sizes(longest)[0]) + section_cost(max_bytes) - max_bytes
        bits = 8 * (max_bytes - framing)
        share = _likeliest_share([entry.plan.share for entry in self.entries], bits / pixels, level_count)
        return self.keep(Plan(share, lengths_within(self.levels(share), bits, DOPING_RATE)), guessed=True)


def _likeliest_share(shares: list[int], bpp: float, level_count: int) -> int:
    """Return the largest share that most pages decode at this rate, or else the one with the best chance."""
    # With less than a quarter of the pixels, the levels no longer feed one another and shrink little.
    codable = [share for share in shares if level_count == 1 or share >= WHOLE // 4]
    ample = max(_AMPLE_PAGE_BPP, _AMPLE_SINGLE_BPP * _AMPLE_PER_LEVEL ** (level_count - 1))
    likely = [share for share in codable if ample * math.sqrt(share / WHOLE) <= bpp]
    raw = [share for share in shares if share / WHOLE <= bpp]
    return max(likely + raw, default=min(codable or shares))
