r"""Sum-product messages of a parity factor, in 16-bit fixed point and 32 factors at a time.

A log-likelihood ratio (LLR) is :math:`\log_2 P(0) / P(1)` in units of 1/32. A factor of strength :math:`c` holds that
its bits sum to zero with LLR :math:`c`. Its message to one bit is :math:`c` box-plus the messages from the others:

.. math:: a \boxplus b = \operatorname{sign}(ab) \, (\min(|a|, |b|) + f(|a| + |b|) - f(||a| - |b||)),
          \qquad f(x) = \log_2 (1 + 2^{-x})

A check of a code is such a factor at full strength, and a coupling in a binary Markov field is a weaker one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.ldpc.graph import LIFT
from blindpress.native.jit import inline
from blindpress.native.simd import load, maximum, minimum, splat, store, where

UNITS_PER_BIT = 32
STRONGEST = 511
"""The largest strength of a factor, and so the largest message."""

KNOWN = 16_383
"""The LLR of a known bit: 32 messages neither turn it nor make it overflow."""

_CLIP = 1023


@inline
def _correction(x: Any) -> Any:
    """Return 512 f(x), as the quartic (1 - x / 8)^4: that has f's value and slope at 0, and is within 0.03 bits."""
    root = maximum(256 - x, 0) >> 1
    square = (root * root) >> 7
    return square * square


@inline
def _box_plus(a: Any, b: Any) -> Any:
    """Combine two magnitudes."""
    return maximum(minimum(a, b) - ((_correction(abs(a - b)) - _correction(a + b) + 256) >> 9), 0)


@inline
def _magnitude(llr: Any) -> Any:
    return minimum(abs(llr), _CLIP)


@inline
def reply(strength: Any, llr: Any) -> Any:
    """Return the message that a factor of two bits sends to one, given the LLR from the other."""
    magnitude = _box_plus(abs(strength), _magnitude(llr))
    return where((strength ^ llr) < 0, -magnitude, magnitude)


@inline
def replies(strength: Any, messages: NDArray[np.int16], partial: NDArray[np.int16], count: int) -> None:
    """Replace `count` vectors of `messages` to a factor by its replies. `partial` is twice as long, and scratch.

    A reply combines the running result from the front, which starts from the strength, with that from the back.
    """
    signs, front, back = strength, abs(strength), splat(np.int16(_CLIP), LIFT)
    for index in range(count):  # Both chains in one loop, so that each fills the other's latency.
        mirror = count - 1 - index
        store(partial, 2 * index * LIFT, front)
        store(partial, (2 * mirror + 1) * LIFT, back)
        llr = load(messages, index * LIFT, LIFT)
        signs ^= llr
        front = _box_plus(front, _magnitude(llr))
        back = _box_plus(back, _magnitude(load(messages, mirror * LIFT, LIFT)))
    for index in range(count):
        magnitude = _box_plus(load(partial, 2 * index * LIFT, LIFT), load(partial, (2 * index + 1) * LIFT, LIFT))
        negative = (signs ^ load(messages, index * LIFT, LIFT)) < 0
        store(messages, index * LIFT, where(negative, -magnitude, magnitude))
