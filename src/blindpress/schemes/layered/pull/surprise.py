"""What bits cost under a model's odds. This only guides how much is asked for, so it need not be exact."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.schemes.layered.planes import add_plane
from blindpress.schemes.layered.traversal import Llrs, Odds

_SUREST = 1024
_LLRS = np.arange(-_SUREST, _SUREST + 1) / 32
_COST_OF_ZERO, _CHANCE_OF_ONE = np.logaddexp2(0, -_LLRS), 1 / (1 + 2**_LLRS)
_ENTROPY = _COST_OF_ZERO + _CHANCE_OF_ONE * _LLRS
_VARIANCE = _CHANCE_OF_ONE * (1 - _CHANCE_OF_ONE) * _LLRS**2


class Surprise(NamedTuple):
    """The mean information in a bit of a block, and the variance that the model expects of it."""

    bits: float
    variance: float


def surprise(llrs: Llrs, found: NDArray[np.uint8]) -> Surprise:
    """Return what the bits that were found cost.

    Examples
    --------
    >>> round(surprise(np.zeros(100, np.int16), np.ones(100, np.uint8)).bits, 6)
    1.0
    """
    rows = _rows(llrs * (1 - 2 * found.view(np.int8)))
    return Surprise(float(_COST_OF_ZERO.take(rows).mean()), float(_VARIANCE.take(rows).mean()))


def expectations(odds: Odds, size: int, planes: int) -> list[Surprise]:
    """Return what the model expects each plane of a codeword to cost, drawing the planes below it from the model."""
    draws, values, expected = np.random.default_rng(0), np.zeros(size, np.uint16), []
    for plane in range(planes):
        rows = _rows(odds(plane, values))
        expected.append(Surprise(float(_ENTROPY.take(rows).mean()), float(_VARIANCE.take(rows).mean())))
        add_plane(values, plane, (draws.random(size) < _CHANCE_OF_ONE.take(rows)).view(np.uint8))
    return expected


def _rows(llrs: Llrs) -> NDArray[np.intp]:
    return np.clip(llrs, -_SUREST, _SUREST).astype(np.intp) + _SUREST
