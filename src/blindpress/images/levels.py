"""Renumber the values of a page that uses few of those that its depth allows."""

import numpy as np

from blindpress.images.bands import Samples, histogram, look_up, sample_type
from blindpress.images.colours import glimpse
from blindpress.images.info import Narrowing, Spread
from blindpress.images.packing import deflate, to_steps
from blindpress.images.page import Raster

# Renumbering bends smooth gradients, so closing a few stray gaps costs more than it saves.
LEAST_GAIN_BITS = 0.1


def spread_out(values: Samples, spread: Spread, depth: int, maxval: int) -> Samples:
    """Return `values` of `depth` bits as a page that reaches `maxval` stores them.

    Examples
    --------
    >>> [int(spread_out(np.array(0xABC), spread, 12, 65535)) for spread in Spread] == [0xABC, 0xABC0, 0xABCA, 0xABCA]
    True
    """
    spare = max(maxval.bit_length() - depth, 0)
    values = values.astype(np.int64)
    if spread == Spread.SCALED:
        return np.rint(values * (maxval / (2**depth - 1))).astype(np.int64)
    if spread == Spread.REPLICATED:
        return np.bitwise_or.reduce([values << spare >> shift for shift in range(0, spare + depth, depth)])
    return values << spare if spread == Spread.SHIFTED else values


def pack_levels(samples: Samples, maxval: int, *, keep_scale: bool) -> tuple[Raster, Narrowing]:
    """Close the gaps between the values that a page uses, by a rule if one fits and else by a table if that pays."""
    depth = maxval.bit_length()
    unchanged = Raster(samples, depth), Narrowing()
    if depth == 1 or (depth <= 8 and _is_dense(histogram(glimpse(samples, 80), maxval))):
        return unchanged
    counts = histogram(samples, maxval)
    used = np.flatnonzero(counts)
    if len(used) <= 2 and samples.shape[2] == 1:
        return _by_table(samples, used, maxval)
    rule = _find_rule(used, maxval)
    numbers = used if rule is None else _numbers(used, rule, maxval)
    gain_bits = _gain_bits(numbers, counts[used]) - 8 * len(_table(used, maxval))
    if gain_bits > LEAST_GAIN_BITS * samples.size and not keep_scale:
        return _by_table(samples, used, maxval)
    return unchanged if rule is None else (_renumber(samples, used, numbers, rule.depth), rule)


def _is_dense(counts: Samples) -> bool:
    """Whether the counts of part of a page already rule out any gain: the rest can only fill more gaps."""
    used = np.flatnonzero(counts)
    return len(used) > 2 and _gain_bits(used, counts[used]) < LEAST_GAIN_BITS * counts.sum()


def _gain_bits(values: Samples, counts: Samples) -> float:
    """Estimate what closing the gaps saves: a coder that expects any value wastes log2 of the gap at each sample."""
    return float((counts * np.log2(np.gradient(values))).sum()) if len(values) > 1 else 0.0


def _find_rule(used: Samples, maxval: int) -> Narrowing | None:
    for depth in range(2, maxval.bit_length()):
        for spread in Spread:
            if spread == Spread.LOW and depth < 8:  # A dark picture is still an 8-bit one.
                continue
            rule = Narrowing(spread=spread, depth=depth)
            if all(
                np.array_equal(spread_out(_numbers(part, rule, maxval), spread, depth, maxval), part)
                for part in (used[-8:], used)
            ):
                return rule
    return None


def _numbers(used: Samples, rule: Narrowing, maxval: int) -> Samples:
    if rule.spread == Spread.LOW:
        return np.minimum(used, 2**rule.depth - 1)
    return used >> maxval.bit_length() - rule.depth


def _table(used: Samples, maxval: int) -> bytes:
    return deflate(to_steps(used.astype(sample_type(maxval))))


def _by_table(samples: Samples, used: Samples, maxval: int) -> tuple[Raster, Narrowing]:
    if len(used) == 1:
        used = np.union1d(used, [0 if used[0] > maxval // 2 else maxval])  # A blank page is white, as at one bit.
    if len(used) == 2 and samples.shape[2] == 1:
        raster = Raster(np.greater(samples, int(used[0])).view(np.uint8), 1)
    else:
        raster = _renumber(samples, used, np.arange(len(used)), (len(used) - 1).bit_length())
    return raster, Narrowing(table=_table(used, maxval))


def _renumber(samples: Samples, used: Samples, numbers: Samples, depth: int) -> Raster:
    table = np.zeros(used[-1] + 1, sample_type(2**depth - 1))
    table[used] = numbers
    return Raster(look_up(table, samples), depth)
