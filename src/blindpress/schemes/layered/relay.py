"""The relay's side of the layered scheme."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from blindpress.codes.polar.code import Code
from blindpress.container.page import TAG_BYTES, StoredPage
from blindpress.container.proofs import held
from blindpress.container.records import unpack
from blindpress.errors import OfferError
from blindpress.native.workers import Workers
from blindpress.schemes.contract import Cut, Memory, Offer, Options
from blindpress.schemes.layered.layout import PREVIEWS
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.sections import HEAD_BYTES, Form, Section

# Listing the offers loads no kernel, so whatever needs one is imported where it is used.


def offers(page: StoredPage) -> list[Offer]:
    plan = Plan.of(page)
    sections, found, sizes = plan.sections(page), list[Offer](), list[int]()
    if not all(section.is_offered for section in sections):
        return []  # A blind cut keeps its first stages whole. As offers, they would be preferred to its guesses.
    leaves = _leaves(plan)
    for count, section in enumerate(sections):
        for (name, _), point in zip(section.stage.points, section.points, strict=False):
            found.append(Offer(name, [*sizes, HEAD_BYTES + point.cut_bytes], [*range(count), leaves[name]]))
        name, sizes = section.stage.offer, [*sizes, section.ending().offered_size]
        found += [Offer(each, sizes, range(count + 1), PREVIEWS[each]) for each in section.previews]
        if name == "exact":
            found.append(Offer(name, [each.offered_size for each in sections], held(tags(page))))
        else:
            found.append(Offer(name, sizes, [*range(count), leaves[name]], section.ending().stage.reduction))
    return found


def tags(page: StoredPage) -> list[bytes | None]:
    plan, found = Plan.of(page), dict[str, bytes]()
    for data, stage in zip(page.sections, plan.layout.stages, strict=False):
        if stage.points:
            section = Section.parse(data, stage)
            found |= {name: point.tag for (name, _), point in zip(stage.points, section.points, strict=False)}
            found[section.stage.offer] = section.tag
        else:  # It may be an outline's, which has the tag alone.
            found[stage.offer] = bytes(data[:TAG_BYTES])
    return list(map(found.get, _leaves(plan)))


def settings(page: StoredPage) -> dict[str, Any]:
    plan = Plan.of(page)
    stages, forms = plan.layout.stages, [section.form for section in plan.sections(page)]
    is_lossy = "q1" in _leaves(plan)
    offered = "none" if forms == [Form.UNMEASURED] * len(stages) else "all" if is_lossy else "exact"
    return {"offers": offered, "effort": plan.generation.effort}


def _leaves(plan: Plan[Any]) -> dict[str, int]:
    """Number the offers of the whole page: those that end a stage, and then the truncation points."""
    stages = plan.layout.stages
    names = [stage.offer for stage in stages] + [name for stage in stages for name, _ in stage.points]
    return {name: leaf for leaf, name in enumerate(names)}


def cut(page: StoredPage, request: Cut, options: Options, workers: Workers) -> Sequence[bytes]:
    plan = Plan.of(page)
    sections, code = plan.sections(page), plan.generation.code
    if request.offer is not None:
        sections = sections if request.offer == "exact" else list(_take(sections, code, request.offer))
    elif request.receipt is not None:
        sections = _attach(unpack(request.receipt, list[tuple[bytes, int]], "the receipt"), sections)
    elif request.max_bytes is not None:
        from blindpress.schemes.layered.blind import cut_blindly

        sections = cut_blindly(plan.layout, sections, request.max_bytes)
    elif left := offers(page):
        raise OfferError(
            f"the page holds only {', '.join(offer.name for offer in left)}, and that is not what was asked for",
            "name one of them with --offer, or start from the file that encrypt wrote",
        )
    else:
        raise OfferError("the file has no offers", "give --receipt from the key holder, or --bpp for a blind cut")
    return [(_shrink(each, code) if each.form == Form.MEASURED else each).encode() for each in sections]


def outline(page: StoredPage) -> Sequence[bytes]:
    from blindpress.schemes.layered.feedback.asks import summary

    sections = Plan.of(page).sections(page)
    return list(map(summary, sections)) if all(each.form == Form.UNMEASURED for each in sections) else []


def answer(read: Callable[[int, int], bytes], size: int, question: bytes, memory: Memory) -> bytes:
    from blindpress.schemes.layered.feedback import asks

    asked = asks.decode(question, memory)
    return asks.answer(lambda offset, count: read(HEAD_BYTES + offset, count), size - HEAD_BYTES, asked)


def _take(sections: list[Section], code: Code, offer: str) -> Iterator[Section]:
    """Keep what a lossy offer needs. Dropping the other truncation points leaves more of a budget for the picture."""
    for section in sections:
        names = [name for name, _ in section.stage.points]
        yield _shrink(section, code, names.index(offer) + 1) if offer in names else section.ending(offer)
        if offer in (*names, *section.previews, section.stage.offer):
            break


def _attach(receipt: list[tuple[bytes, int]], sections: list[Section]) -> list[Section]:
    if len(receipt) != len(sections):
        raise OfferError(
            f"the receipt is for {len(receipt)} stages, and the page holds {len(sections)}",
            "use the receipt with the copy that it was made from",
        )
    pairs = zip(sections, receipt, strict=True)
    return [each.measured(*lengths) if each.form == Form.UNMEASURED else each for each, lengths in pairs]


def _shrink(section: Section, code: Code, point: int = 0) -> Section:
    from blindpress.schemes.layered.cuts import shrink

    return shrink(section, code, point)
