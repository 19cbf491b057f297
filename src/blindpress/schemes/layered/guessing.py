"""A blind cut: lengths that the relay guesses from what is typical, for a page that nobody has measured.

``python -m training.relay.guesses`` measures a ladder of ever more generous guesses at the erasure rate of each plane,
and how often each rung suffices. The relay gives each stage a rung, so that as many as possible should decode.
"""

import functools
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar.code import UNMEASURED
from blindpress.codes.polar.design import RATE_BITS, RAW, erasure_rate, guess_lengths, padded_size
from blindpress.container.page import Geometry
from blindpress.container.records import section_cost
from blindpress.errors import OfferError
from blindpress.schemes.layered.blocks import Blocks, Lengths
from blindpress.schemes.layered.layout import Pass, Stage, is_document
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.sections import HEAD_BYTES, Form, Section

TYPICAL = Path(__file__).with_name("typical_rates.npz")
GRADED_RATES = erasure_rate.py_func(np.arange(RAW + 1)) / 2**RATE_BITS  # type: ignore[attr-defined]
CLASSES = 6, 2, 3, 8
"""Planes are classed by level, by whether they are of a later colour, by phase, and by their place from the top."""

_WORTH_OF_ANY_PICTURE = 10_000  # So high that the first stage is kept whole if it fits, and then always decodes.
_EVEN_CHANCE = 500  # A cut that would probably give no picture at all is refused.


def cut_blindly(plan: Plan, sections: list[Section], max_bytes: int) -> list[Section]:
    """Spend `max_bytes` so that a typical page would decode to as fine a level as can be."""
    if plan.ladder or any(section.form != Form.UNMEASURED for section in sections):
        return _leading(sections, max_bytes)
    rates, chances = _ladder(kind_of(plan.geometry))
    guesses = [_Guess(plan.geometry, *pair, rates) for pair in zip(plan.stages, sections, strict=False)]
    # The last rung drops a stage. None gets a more generous rung than the one before, without which it is of no use.
    choices = _ascending(len(rates) + 1, len(guesses))
    choices = choices[choices[:, 0] < np.count_nonzero(chances >= _EVEN_CHANCE)]
    sizes = np.array([[*map(guess.size, range(len(rates))), 0] for guess in guesses])
    totals = sizes[np.arange(len(guesses)), choices].sum(1)
    if totals.min() > max_bytes:
        raise _too_small(totals.min(), max_bytes)
    odds = np.append(chances, 0)[choices]
    best = choices[np.argmax(np.where(totals <= max_bytes, _WORTH_OF_ANY_PICTURE * odds[:, 0] + odds.sum(1), -1))]
    return [guess.section(rung) for guess, rung in zip(guesses, best, strict=True) if rung < len(rates)]


def kind_of(geometry: Geometry) -> str:
    return "documents" if is_document(geometry) else "photographs"


def class_of(geometry: Geometry, current: Pass, plane: int) -> tuple[int, int, int, int] | None:
    """Return the index of a plane in `CLASSES`, or None if it is always kept as it is."""
    place = current.planes - 1 - plane
    if current.phase is None or current.level >= CLASSES[0] or place >= CLASSES[3]:
        return None
    return current.level, int(geometry.channels >= 3 and current.channel in (1, 2)), current.phase, place


def fullness(sizes: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the share of each block's codeword that is not padding, by which its rate is diluted."""
    return sizes / [padded_size.py_func(size) for size in sizes]  # type: ignore[attr-defined]


@functools.cache
def _ladder(kind: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the rates of each rung, from the one that keeps every bit downwards, and its chance in thousandths."""
    with np.load(TYPICAL) as tables:
        return tables[f"{kind}.rates"], tables[f"{kind}.chances"]


@functools.cache
def _ascending(options: int, length: int) -> NDArray[np.uint8]:
    return np.array(list(itertools.combinations_with_replacement(range(options), length)), np.uint8)


def _leading(sections: list[Section], max_bytes: int) -> list[Section]:
    """Drop the last stages of a page that is measured or cut already. No guess would do better."""
    sizes = np.cumsum([section_cost(section.offered_size) for section in sections])
    if sizes[0] > max_bytes:
        raise _too_small(sizes[0], max_bytes)
    return sections[: np.count_nonzero(sizes <= max_bytes)]


def _too_small(smallest: int, max_bytes: int) -> OfferError:
    return OfferError(
        f"the smallest picture takes {smallest:,} bytes, and only {max_bytes:,} are left for it", "allow more"
    )


class _Guess:
    """One stage, cut at any rung of a ladder."""

    def __init__(self, geometry: Geometry, stage: Stage, section: Section, ladder: NDArray[Any]) -> None:
        self._blocks, self._section = Blocks(stage, UNMEASURED), section
        rates = np.ones((len(self._blocks.sizes), len(ladder)))
        for current in stage.passes:
            for codeword in range(len(current.codewords)):
                for plane, block in enumerate(self._blocks.of_codeword(current, codeword)):
                    if index := class_of(geometry, current, plane):
                        rates[block] = ladder[:, *index]
        self._grades = np.where(rates.T < 1, np.searchsorted(GRADED_RATES, rates.T * fullness(self._blocks.sizes)), RAW)

    def size(self, rung: int) -> int:
        return section_cost(HEAD_BYTES + min(self._lengths(rung).cut_bytes, len(self._section.ciphertext)))

    def section(self, rung: int) -> Section:
        lengths, whole = self._lengths(rung), self._section
        if lengths.cut_bytes >= len(whole.ciphertext):
            return Section(whole.tag, Form.RAW, whole.ciphertext)
        syndromes = self._blocks.syndromes(whole.ciphertext, lengths)
        return Section(whole.tag, Form.GUESSED, coded=lengths.encoded + syndromes)

    def _lengths(self, rung: int) -> Lengths:
        """A block whose syndrome would be nearly as long as itself is kept as it is, which cannot fail."""
        first = self._write(self._grades[rung])
        kept = np.diff(np.append(0, first.segments.cumsum())[first.firsts])
        return self._write(np.where(kept > 0.95 * self._blocks.sizes, RAW, self._grades[rung]))

    def _write(self, grades: NDArray[np.int64]) -> Lengths:
        lengths = guess_lengths(self._blocks.sizes, np.ascontiguousarray(grades), UNMEASURED)
        return self._blocks.write_lengths(grades.tolist(), [lengths])
