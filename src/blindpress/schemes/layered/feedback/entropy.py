"""What bits cost under a model's LLRs. This only guides how much is asked for, so it need not be exact."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.schemes.layered.arrays import Bits, Llrs
from blindpress.schemes.layered.traversal import Codeword

_SUREST = 1024
_LLRS = np.arange(-_SUREST, _SUREST + 1) / 32
_COST_OF_ZERO, _PROBABILITY_OF_ONE = np.logaddexp2(0, -_LLRS), 1 / (1 + 2**_LLRS)
_ENTROPY = _COST_OF_ZERO + _PROBABILITY_OF_ONE * _LLRS
_VARIANCE = _PROBABILITY_OF_ONE * (1 - _PROBABILITY_OF_ONE) * _LLRS**2


class Entropy(NamedTuple):
    """The mean information in a bit of a block, and the variance that the model expects of it."""

    bits: float
    variance: float


def observed(llrs: Llrs, found: Bits) -> Entropy:
    """Return what the bits that were found cost.

    Examples
    --------
    >>> round(observed(np.zeros(100, np.int16), np.ones(100, np.uint8)).bits, 6)
    1.0
    """
    rows = _rows(llrs * (1 - 2 * found.view(np.int8)))
    return Entropy(float(_COST_OF_ZERO.take(rows).mean()), float(_VARIANCE.take(rows).mean()))


def expected(codeword: Codeword) -> list[Entropy]:
    """Return what the model expects each plane of a codeword to cost, drawing the planes below it from the model."""
    draws, planes = np.random.default_rng(0), []

    def draw(_: int, llrs: Callable[[], Llrs]) -> Bits:
        rows = _rows(llrs())
        planes.append(Entropy(float(_ENTROPY.take(rows).mean()), float(_VARIANCE.take(rows).mean())))
        return (draws.random(len(rows)) < _PROBABILITY_OF_ONE.take(rows)).view(np.uint8)

    codeword.copy().fill(draw)
    return planes


def _rows(llrs: Llrs) -> NDArray[np.intp]:
    return np.clip(llrs, -_SUREST, _SUREST).astype(np.intp) + _SUREST
