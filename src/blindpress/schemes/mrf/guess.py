"""Lengths for a page that nobody has measured."""

import bisect
from collections.abc import Sequence

from blindpress.codes.ldpc.graph import LIFT
from blindpress.schemes.mrf.layout import Level
from blindpress.schemes.mrf.sections import Length

_RESOLUTION = 2**20  # Rates are bisected as whole numbers of these parts of 1.


def guess_lengths(levels: Sequence[Level], code_rate: float, doping_rate: float) -> tuple[Length, ...]:
    """Share :math:`N (1 - R_c)` checks among the levels, and dope the coarsest: equation (30).

    A level gets twice the checks for each pixel that the next finer one gets. That is generous, since a coarse level
    is cheap and everything depends on it.
    """
    checks = sum(level.raw.bits for level in levels) * (1 - code_rate)

    def shares(rate: int) -> list[float]:
        return [level.raw.bits * min(rate * level.step / _RESOLUTION, 1) for level in levels]

    rate = bisect.bisect_left(range(_RESOLUTION), checks, key=lambda rate: sum(shares(rate)))
    lengths = []
    for level, share in zip(levels, shares(rate), strict=True):
        length = Length(round(share * doping_rate) if level is levels[0] else 0, max(round(share / LIFT), 1))
        lengths.append(length if max(length.bits, share) < level.raw.bits else level.raw)
    return tuple(lengths)


def lengths_within(levels: Sequence[Level], bits: int, doping_rate: float) -> tuple[Length, ...]:
    """Return the longest guess that takes at most `bits`, or failing that the shortest."""

    def guess(code_rate: int) -> tuple[Length, ...]:
        return guess_lengths(levels, code_rate / _RESOLUTION, doping_rate)

    def fits(code_rate: int) -> bool:
        return sum(length.bits for length in guess(code_rate)) <= bits

    return guess(bisect.bisect_left(range(_RESOLUTION), True, key=fits))
