"""Tuning a network whose first two outputs are the log-odds of bits.

Most bits are foreseen, and teach it little. So lessons are drawn in proportion to how far it missed them, and weighted
to undo that bias: importance sampling.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.models.fixed import ONE, chance, clip
from blindpress.schemes.layered.models.network import OUTPUTS, Matrix, Network, forward
from blindpress.schemes.layered.models.tuning import BATCH, batch, descend
from blindpress.schemes.layered.traversal import Indices, Llrs, Values

_GREATEST_MISS = 256  # Q10. A bit that was missed by more is no likelier to be drawn.


class Lessons(NamedTuple):
    """Whole batches. Bit ``j`` of a target is what output ``j`` gives the odds of; bit 2 lets the second count."""

    inputs: Matrix
    targets: Values
    weights: Values


@kernel
def draw(llrs: Llrs, bits: Values, count: int) -> tuple[Indices, NDArray[np.uint16]]:
    """Choose `count` of the lowest bits of `bits`, given their LLRs. Return which, and their Q4 weights."""
    misses = np.zeros(len(llrs) + 16, np.int32)
    for i in range(len(llrs)):
        misses[i] = 8 * llrs[i] if bits[i] & 1 else -8 * llrs[i]
    for i in range(0, len(llrs), 16):
        simd.store(misses, i, simd.minimum(chance(simd.load(misses, i, 16)), _GREATEST_MISS) + 1)
    drawn, weights = np.empty(count, np.uint32), np.empty(count, np.uint16)
    total, reached, i = misses[: len(llrs)].sum(), 0, -1
    for lesson in range(count):
        while reached * count <= lesson * total:
            reached, i = reached + misses[i + 1], i + 1
        drawn[lesson], weights[lesson] = i, 16 * _GREATEST_MISS // misses[i]
    return drawn, weights


@kernel
def tune(network: Network, lessons: Lessons, rate: int, first: int, stop: int) -> None:
    """Take a range of the steps of the lessons."""
    steps = len(lessons.targets) // BATCH
    for step in range(first, stop):
        signals = forward(network.paired, batch(lessons.inputs, step, steps))
        targets, weights = batch(lessons.targets, step, steps), batch(lessons.weights, step, steps)
        errors = np.zeros_like(signals[-1])
        for i in range(BATCH):
            chances = chance(simd.convert(simd.load(signals[-1], i * OUTPUTS, 2), np.int32))
            misses = chances - ((targets[i] >> simd.lane_numbers(chances) & 1) << 10)
            weighted = clip(misses * weights[i] >> 4, 8 * ONE)
            errors[i, 0], errors[i, 1] = simd.lane(weighted, 0), simd.lane(weighted, 1) * (targets[i] >> 2)
        descend(network, signals, errors, rate)
