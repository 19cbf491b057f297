"""A blind cut: lengths that the relay guesses from what is typical, for a page that nobody has measured.

``python -m training.relay.guesses`` measures tiers of ever more generous guesses at the erasure rate of each plane, and
how often each tier suffices. The relay gives each stage a tier, so that as many as possible should decode.
"""

import functools
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar.code import BLIND
from blindpress.codes.polar.design import RATE_BITS, UNCODED, erasure_rate, guess_lengths, padded_size
from blindpress.container.records import section_cost
from blindpress.errors import OfferError
from blindpress.schemes.layered.blocks import Blocks, Lengths
from blindpress.schemes.layered.layout import Layout
from blindpress.schemes.layered.sections import HEAD_BYTES, Form, Section

TYPICAL = Path(__file__).with_name("trained") / "typical_rates.npz"
GRADED_RATES = erasure_rate.py_func(np.arange(UNCODED + 1)) / 2**RATE_BITS  # type: ignore[attr-defined]

_WORTH_OF_ANY_PICTURE = 10_000  # So high that the first stage is kept whole if it fits, and then always decodes.
_EVEN_CHANCE = 500  # A cut that would probably give no picture at all is refused.


def cut_blindly(layout: Layout, sections: list[Section], max_bytes: int) -> list[Section]:
    """Spend `max_bytes` so that a typical page would decode to as fine a level as can be."""
    if not layout.cuts_blindly or any(section.form != Form.UNMEASURED for section in sections):
        return _leading(sections, max_bytes)
    rates, chances = _tiers(layout.statistics)
    guesses = [_Guess(layout, section, rates) for section in sections]
    # The last tier drops a stage. None gets a more generous tier than the one before, without which it is of no use.
    choices = _ascending(len(rates) + 1, len(guesses))
    choices = choices[choices[:, 0] < np.count_nonzero(chances >= _EVEN_CHANCE)]
    sizes = np.array([[*map(guess.size, range(len(rates))), 0] for guess in guesses])
    totals = sizes[np.arange(len(guesses)), choices].sum(1)
    if totals.min() > max_bytes:
        raise _too_small(totals.min(), max_bytes)
    hopes = np.append(chances, 0)[choices]
    best = choices[np.argmax(np.where(totals <= max_bytes, _WORTH_OF_ANY_PICTURE * hopes[:, 0] + hopes.sum(1), -1))]
    return [guess.section(tier) for guess, tier in zip(guesses, best, strict=True) if tier < len(rates)]


def fullness(sizes: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the share of each block's codeword that is not padding, by which its rate is diluted."""
    return sizes / [padded_size.py_func(size) for size in sizes]  # type: ignore[attr-defined]


@functools.cache
def _tiers(kind: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the rates of each tier, from the one that keeps every bit downwards, and its chance in thousandths."""
    with np.load(TYPICAL) as tables:
        return tables[f"{kind}.rates"], tables[f"{kind}.chances"]


@functools.cache
def _ascending(options: int, length: int) -> NDArray[np.uint8]:
    return np.array(list(itertools.combinations_with_replacement(range(options), length)), np.uint8)


def _leading(sections: list[Section], max_bytes: int) -> list[Section]:
    """Drop the last stages of a page for which no guess would do better, or none can be made."""
    sizes = np.cumsum([section_cost(section.offered_size) for section in sections])
    if sizes[0] > max_bytes:
        raise _too_small(sizes[0], max_bytes)
    return sections[: np.count_nonzero(sizes <= max_bytes)]


def _too_small(smallest: int, max_bytes: int) -> OfferError:
    return OfferError(
        f"the smallest picture takes {smallest:,} bytes, and only {max_bytes:,} are left for it",
        "allow more; for lower rates at full size, the owner must encrypt a photograph with --offers all",
    )


class _Guess:
    """One stage, cut at any tier."""

    def __init__(self, layout: Layout, section: Section, tiers: NDArray[Any]) -> None:
        self._blocks, self._section, rows = Blocks(section.stage, BLIND), section, []
        for current in section.stage.passes:
            for index in (layout.rate_class(current, plane) for plane in range(current.planes)):
                rows += [np.moveaxis(tiers, 0, -1)[index] if index else np.ones(len(tiers))] * len(current.codewords)
        rates = np.array(rows, float).reshape(-1, len(tiers)).T
        self._grades = np.where(rates < 1, np.searchsorted(GRADED_RATES, rates * fullness(self._blocks.sizes)), UNCODED)

    def size(self, tier: int) -> int:
        return section_cost(HEAD_BYTES + min(self._lengths(tier).cut_bytes, len(self._section.ciphertext)))

    def section(self, tier: int) -> Section:
        lengths, whole = self._lengths(tier), self._section
        if lengths.cut_bytes >= len(whole.ciphertext):
            return Section(whole.stage, whole.tag, Form.RAW, whole.ciphertext)
        return Section(whole.stage, whole.tag, Form.GUESSED, coded=lengths.cut(whole.ciphertext))

    def _lengths(self, tier: int) -> Lengths:
        """A block whose syndrome would be nearly as long as itself is kept as it is, which cannot fail."""
        first = self._write(self._grades[tier])
        kept = np.diff(np.append(0, first.segments.cumsum())[first.firsts])
        return self._write(np.where(kept > 0.95 * self._blocks.sizes, UNCODED, self._grades[tier]))

    def _write(self, grades: NDArray[np.int64]) -> Lengths:
        lengths = guess_lengths(self._blocks.sizes, np.ascontiguousarray(grades), BLIND)
        return self._blocks.write_lengths(grades, [lengths])
