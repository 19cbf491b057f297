"""Adapting a network whose first two outputs are the log-odds of bits.

Most bits are foreseen, and teach it little. So samples are drawn in proportion to how far it missed them, and weighted
to undo that bias: importance sampling.
"""

import numpy as np

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.arrays import Indices, Llrs, Values
from blindpress.schemes.layered.nn.adaptation import MINIBATCH, minibatch, take_steps
from blindpress.schemes.layered.nn.fixed import ONE, clip, sigmoid
from blindpress.schemes.layered.nn.network import OUTPUTS, Matrix, Network

SUREST_LLR = 20 * 32
Targets = tuple[Values, Values]
"""For each sample a label, ``(second counts << 2) | (second is true << 1) | first is true``, and a Q4 weight."""

_GREATEST_MISS = 256  # Q10. A bit that was missed by more is no likelier to be drawn.


@kernel
def draw(llrs: Llrs, bits: Values, count: int) -> tuple[Indices, Values]:
    """Choose `count` of the lowest bits of `bits`, given as many `llrs`. Return which, and their Q4 weights."""
    misses = np.zeros(len(llrs) + 16, np.int32)
    for i in range(len(llrs)):
        misses[i] = 8 * llrs[i] if bits[i] & 1 else -8 * llrs[i]
    for i in range(0, len(llrs), 16):
        simd.store(misses, i, simd.minimum(sigmoid(simd.load(misses, i, 16)), _GREATEST_MISS) + 1)
    drawn, weights = np.empty(count, np.uint32), np.empty(count, np.uint16)
    total = 0
    for i in range(len(llrs)):
        total += misses[i]
    reached, i = 0, -1
    for sample in range(count):
        while reached * count <= sample * total:
            reached, i = reached + misses[i + 1], i + 1
        drawn[sample], weights[sample] = i, 16 * _GREATEST_MISS // misses[i]
    return drawn, weights


@kernel
def _errors(outputs: Matrix, targets: Targets, step: int, steps: int) -> Matrix:
    """Return the Q8 derivatives of the code length by `outputs`, both of shape (`MINIBATCH`, `OUTPUTS`)."""
    labels, weights = minibatch(targets[0], step, steps), minibatch(targets[1], step, steps)
    errors = np.zeros_like(outputs)
    for i in range(MINIBATCH):
        probabilities = sigmoid(simd.convert(simd.load(outputs, i * OUTPUTS, 2), np.int32))
        misses = probabilities - (((labels[i] >> simd.lane_numbers(probabilities)) & 1) << 10)
        weighted = clip((misses * weights[i]) >> 4, 8 * ONE)
        errors[i, 0], errors[i, 1] = simd.lane(weighted, 0), simd.lane(weighted, 1) * (labels[i] >> 2)
    return errors


@kernel
def adapt(network: Network, inputs: Matrix, targets: Targets, rate: int, first: int, stop: int) -> None:
    take_steps(_errors, network, inputs, targets, rate, first, stop)
