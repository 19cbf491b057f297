"""Rounding coefficients whose atoms are not orthogonal."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from blindpress.errors import UsageError
from blindpress.native.jit import compiler
from blindpress.native.workers import Workers
from blindpress.schemes.secure_omp.entropy import MAX_LEVEL

_SWEEPS = 3
_ROUND_UP_FROM = 0.54  # A smaller level takes fewer bits.


def quantise(codes: csc_array, gram: NDArray[np.float32], step: float, workers: Workers) -> csc_array:
    """Return the codes in whole multiples of `step`, without the zeros. `gram` is that of the unit atoms."""
    wanted = codes.data / np.float32(step)
    if np.abs(wanted).max(initial=0) > MAX_LEVEL / 2:
        raise UsageError("the dictionary's atoms are so alike that coefficients overflow", "ask for fewer atoms")
    levels = np.rint(wanted)
    workers.split(
        lambda start, stop: _descend(codes.indptr[start : stop + 1], codes.indices, wanted, levels, gram),
        codes.shape[1],
        grain=4096,
    )
    whole = csc_array((levels.astype(np.int32), codes.indices, codes.indptr), shape=codes.shape, copy=True)
    whole.eliminate_zeros()
    return whole


@compiler(_nrt=False)
def _descend(
    starts: NDArray[Any], atoms: NDArray[Any], wanted: NDArray[Any], levels: NDArray[Any], gram: NDArray[Any]
) -> None:
    """Round each level again in turn, so that it makes up for what the patch's other levels miss."""
    for patch in range(len(starts) - 1):
        for _ in range(_SWEEPS):
            moved = False
            for entry in range(starts[patch], starts[patch + 1]):
                best = levels[entry]
                for other in range(starts[patch], starts[patch + 1]):
                    best += gram[atoms[entry], atoms[other]] * (wanted[other] - levels[other])
                level = np.copysign(np.floor(abs(best) + 1 - _ROUND_UP_FROM), best)
                moved |= level != levels[entry]
                levels[entry] = level
            if not moved:
                break
