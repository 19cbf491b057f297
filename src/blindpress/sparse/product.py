"""The correlations of a few signals with every atom.

BLAS would pack the dictionary again for each call, so it needs chunks whose correlations leave the cache before the
pursuit reads them. Here the dictionary is packed once, in panels two registers wide, and six signals at a time keep
their twelve registers of sums on the processor.
"""

from typing import Any

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from blindpress.native import simd, target
from blindpress.native.jit import inline
from blindpress.sparse import floats
from blindpress.sparse.arrays import aligned_zeros

TILE_SIGNALS = 6
_PANEL_BYTES = max(2 * target.REGISTER_BYTES, 64)


def pack(atoms: NDArray[Any]) -> NDArray[Any]:
    """Cut the negated atoms (K, n) into panels (K / lanes, n, lanes). Negation lets the sums be subtractions."""
    (count, size), lanes = atoms.shape, _PANEL_BYTES // atoms.itemsize
    panels = aligned_zeros(count, size, atoms.dtype).reshape(-1, size, lanes)
    return np.negative(atoms.reshape(-1, lanes, size).mT, out=panels)


def _load_panel(panels: NDArray[Any], index: int) -> Any:
    """Read one row of a panel, as a vector. Only kernels can call this."""


@overload(_load_panel, inline="always")
def _type_load_panel(panels, index):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
    lanes = 8 * _PANEL_BYTES // panels.dtype.bitwidth
    return lambda panels, index: simd.load(panels, index, lanes)


@inline
def correlate(panels: NDArray[Any], signals: NDArray[Any], correlations: NDArray[Any]) -> None:
    """Fill the first rows of `correlations`, which has room for the `signals` rounded up to whole tiles."""
    count, size, lanes = panels.shape
    width, last = count * lanes, len(signals) - 1
    for panel in range(count):
        for first in range(0, len(signals), TILE_SIGNALS):
            y0, y1, y2 = signals[first], signals[min(first + 1, last)], signals[min(first + 2, last)]
            y3, y4, y5 = signals[min(first + 3, last)], signals[min(first + 4, last)], signals[min(first + 5, last)]
            c0 = c1 = c2 = c3 = c4 = c5 = floats.multiply(_load_panel(panels, 0), 0)
            for sample in range(size):
                atoms = _load_panel(panels, (panel * size + sample) * lanes)
                c0 = floats.subtract_product(c0, atoms, y0[sample])
                c1 = floats.subtract_product(c1, atoms, y1[sample])
                c2 = floats.subtract_product(c2, atoms, y2[sample])
                c3 = floats.subtract_product(c3, atoms, y3[sample])
                c4 = floats.subtract_product(c4, atoms, y4[sample])
                c5 = floats.subtract_product(c5, atoms, y5[sample])
            corner = first * width + panel * lanes
            simd.store(correlations, corner, c0)
            simd.store(correlations, corner + width, c1)
            simd.store(correlations, corner + 2 * width, c2)
            simd.store(correlations, corner + 3 * width, c3)
            simd.store(correlations, corner + 4 * width, c4)
            simd.store(correlations, corner + 5 * width, c5)
