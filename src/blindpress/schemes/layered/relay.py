"""The relay's side of the layered scheme."""

from collections.abc import Callable, Sequence

from blindpress.container.page import StoredPage
from blindpress.container.records import unpack
from blindpress.errors import DamagedError, OfferError
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Cut, Offer, Options
from blindpress.schemes.layered.layout import Stage
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.sections import HEAD_BYTES, Form, Section


def offers(page: StoredPage) -> list[Offer]:
    plan = Plan.of(page)
    measured, found, sizes = plan.sections(page), list[Offer](), list[int]()
    if not all(section.is_offered for section in measured):
        return []  # A blind cut keeps its first stages whole. As offers, they would be preferred to its guesses.
    for stage, section in zip(plan.stages, measured, strict=False):
        for (name, _), stop in zip(stage.stops, section.stops, strict=False):
            found.append(Offer(name, [*sizes, HEAD_BYTES + stop.cut_bytes]))
        sizes = [*sizes, section.without_stops().offered_size]
        found.append(Offer(stage.offer, [each.offered_size for each in measured] if stage.offer == "exact" else sizes))
    return found


def cut(page: StoredPage, request: Cut, options: Options, workers: Workers) -> Sequence[bytes]:
    plan = Plan.of(page)
    sections = plan.sections(page)
    if request.offer is not None:
        sections = sections if request.offer == "exact" else _take(plan, sections, request.offer)
    elif request.receipt is not None:
        sections = _attach(unpack(request.receipt, list[tuple[bytes, int]], "the receipt"), sections)
    elif request.max_bytes is not None:
        from blindpress.schemes.layered.guessing import cut_blindly  # Listing the offers needs no kernel.

        sections = cut_blindly(plan, sections, request.max_bytes)
    elif held := offers(page):
        raise OfferError(
            f"the page holds only {', '.join(offer.name for offer in held)}, and that is not what was asked for",
            "name one of them with --offer, or start from the file that encrypt wrote",
        )
    else:
        raise OfferError("the file has no offers", "give --receipt from the key holder, or --bpp for a blind cut")
    return [_shrink(plan, stage, section).encode() for stage, section in zip(plan.stages, sections, strict=False)]


def outline(page: StoredPage) -> Sequence[bytes]:
    from blindpress.schemes.layered.pull.asks import summary  # Listing the offers needs no kernel.

    sections = Plan.of(page).sections(page)
    return list(map(summary, sections)) if all(each.form == Form.UNMEASURED for each in sections) else []


def answer(read: Callable[[int, int], bytes], size: int, question: bytes) -> bytes:
    from blindpress.schemes.layered.pull import asks

    asked = unpack(question, list[asks.Ask], "the question")
    return asks.answer(lambda offset, count: read(HEAD_BYTES + offset, count), size - HEAD_BYTES, asked)


def _take(plan: Plan, sections: list[Section], offer: str) -> list[Section]:
    """Keep what a lossy offer needs. Dropping the other stops leaves more of a budget for the picture."""
    count, stop = plan.places[offer]
    *earlier, last = sections[:count]
    if stop:
        from blindpress.schemes.layered.wavelet.stops import cut_short  # Listing the offers needs no kernel.

        last = cut_short(plan.stages[count - 1], last, stop, plan.code)
    return [section.without_stops() for section in (*earlier, last)]


def _attach(receipt: list[tuple[bytes, int]], sections: list[Section]) -> list[Section]:
    if len(receipt) != len(sections):
        raise OfferError(
            f"the receipt is for {len(receipt)} stages, and the page holds {len(sections)}",
            "use the receipt with the copy that it was made from",
        )
    return [
        section.measured(*measurement) if section.form == Form.UNMEASURED else section
        for section, measurement in zip(sections, receipt, strict=True)
    ]


def _shrink(plan: Plan, stage: Stage, section: Section) -> Section:
    if section.form != Form.MEASURED:
        return section
    from blindpress.schemes.layered.blocks import Blocks  # Listing the offers needs no kernel.

    blocks = Blocks(stage, plan.code)
    lengths = blocks.read_lengths(section.coded)
    if lengths.cut_bytes != section.cut_bytes:
        raise DamagedError(f"the lengths of the stage {stage.offer!r} do not add up")
    coded = lengths.encoded + blocks.syndromes(section.ciphertext, lengths)
    return Section(section.tag, Form.CUT, coded=coded, stops=section.stops)
