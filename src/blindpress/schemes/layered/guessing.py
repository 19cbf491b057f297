"""A blind cut: lengths that the relay guesses from what is typical, for a page that nobody has measured."""

import bisect

import numpy as np

from blindpress.codes.polar.code import UNMEASURED
from blindpress.codes.polar.design import RATE_BITS, RAW, erasure_rate, guess_lengths
from blindpress.container.records import section_cost
from blindpress.errors import OfferError
from blindpress.schemes.layered.blocks import Blocks, Lengths
from blindpress.schemes.layered.layout import Pass, Stage, is_document
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.sections import HEAD_BYTES, Form, Section

# Margins are factors on the typical rates, in eighths of an octave. Stages before the last get a wider one, so that
# a page that is harder than usual still gives a smaller picture.
_MARGINS = range(-32, 160)
_FALLBACK_MARGIN = 8
_GRADED_RATES = erasure_rate.py_func(np.arange(RAW + 1)) / 2**RATE_BITS  # type: ignore[attr-defined]


def cut_blindly(plan: Plan, sections: list[Section], max_bytes: int) -> list[Section]:
    """Keep as many stages as a typical page could be decoded from, with the widest margin that fits `max_bytes`."""
    if any(section.form != Form.UNMEASURED for section in sections):
        return _leading(sections, max_bytes)
    guesses = [_Guess(plan, stage, section) for stage, section in zip(plan.stages, sections, strict=False)]

    def margins(count: int, margin: int) -> list[tuple[_Guess, int]]:
        return [(guess, margin + _FALLBACK_MARGIN * (count - 1 - i > 0)) for i, guess in enumerate(guesses[:count])]

    def size(count: int, margin: int) -> int:
        return sum(guess.size(each) for guess, each in margins(count, margin))

    count = max((count for count in range(1, len(guesses) + 1) if size(count, 0) <= max_bytes), default=1)
    fitting = bisect.bisect_right(_MARGINS, max_bytes, key=lambda margin: size(count, margin))
    if not fitting:
        raise _too_small(size(1, _MARGINS[0]), max_bytes)
    return [guess.section(each) for guess, each in margins(count, _MARGINS[fitting - 1])]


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


def _typical_rate(plan: Plan, current: Pass, plane: int) -> float:
    """Return an erasure rate at which a plane decodes for about three in four of the training images."""
    if current.phase is None:
        return np.inf
    if is_document(plan.geometry):
        return (0.085, 0.065, 0.05)[current.phase] * 2.1**current.level
    unpredictable_planes = (
        current.planes - (4.6 if current.channel == 0 else 6.2) + 0.5 * current.level - 0.25 * current.phase
    )
    return 2.0 ** (1.3 * (unpredictable_planes - plane))


class _Guess:
    """One stage, cut with any margin."""

    def __init__(self, plan: Plan, stage: Stage, section: Section) -> None:
        self._blocks, self._section = Blocks(stage, UNMEASURED), section
        planes = [(current, plane) for current in stage.passes for plane in range(current.planes)]
        rates = [_typical_rate(plan, *plane) for plane in planes]
        self._rates = np.repeat(rates, np.array([len(current.codewords) for current, _ in planes], int))

    def size(self, margin: int) -> int:
        return section_cost(HEAD_BYTES + min(self._lengths(margin).cut_bytes, len(self._section.ciphertext)))

    def section(self, margin: int) -> Section:
        lengths, whole = self._lengths(margin), self._section
        if lengths.cut_bytes >= len(whole.ciphertext):
            return Section(whole.tag, Form.RAW, whole.ciphertext)
        return Section(
            whole.tag, Form.GUESSED, coded=lengths.encoded + self._blocks.syndromes(whole.ciphertext, lengths)
        )

    def _lengths(self, margin: int) -> Lengths:
        grades = np.searchsorted(_GRADED_RATES, np.minimum(self._rates * 2 ** (margin / 8), 1))
        return self._blocks.write_lengths(grades.tolist(), [guess_lengths(self._blocks.sizes, grades, UNMEASURED)])
