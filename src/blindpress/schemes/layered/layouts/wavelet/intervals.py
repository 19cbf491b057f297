"""What the passes so far have told of each coefficient.

One int32, a cell, holds an interval whose width ``w`` is a power of two. While only ``|c| < w`` is known, the cell is
``2w - 1``, which is odd. Once a bit of the magnitude is set, the cell is four times the middle of the interval, with
the coefficient's sign, which is even. Margins hold zero.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.layouts.wavelet.bands import bands
from blindpress.schemes.layered.layouts.wavelet.layout import Refinement, WaveletLayout
from blindpress.schemes.layered.layouts.wavelet.subbands import Members, Subbands
from blindpress.schemes.layered.layouts.wavelet.transform import Planes

FRACTION_BITS = 4


class Intervals(Subbands):
    """A cell for each coefficient."""

    def __init__(self, layout: WaveletLayout) -> None:
        super().__init__(layout.geometry)
        for band in bands(layout.geometry):
            self.of(band)[:] = (2 << layout.planes_of(band)) - 1

    def take(self, current: Refinement, values: NDArray[np.uint16]) -> None:
        """Take in the values of a pass, in the order of its members."""
        narrow(self.flat, self.members(current), values)

    def is_exact(self, level: int, channel: int) -> bool:
        """Whether every interval of a level is down to one number."""
        cells = (self.of(band) for band in bands(self.geometry) if (band.level, band.channel) == (level, channel))
        return all(map(_is_exact, cells))

    def estimate(self, level: int, channel: int, lowpass: Planes | None = None) -> Planes:
        """Return Q4 estimates of a level's bands, interleaved with `lowpass`; or with none, of the lowpass band."""
        estimates = _estimates(self.inside(level)[channel])
        if lowpass is None:
            return estimates[::2, ::2].copy()
        estimates[::2, ::2] = lowpass
        return estimates


@inline
def cell_of(coefficient: Any, plane: Any) -> int:
    """Return the cell of a coefficient once `plane` has been sent."""
    least = (abs(coefficient) >> plane) << plane
    middle = 4 * least + (2 << plane) - 2
    return (2 << plane) - 1 if not least else middle if coefficient > 0 else -middle


@inline
def width_of(cell: int) -> int:
    bound = abs(cell) + 2 - (cell & 1)
    return (bound & -bound) >> 1


@inline
def estimate_of(cell: int) -> int:
    """Return the usual Q4 value in an interval. It lies below the middle, and most so next to zero."""
    width = width_of(cell)
    magnitude = 4 * abs(cell) - (((width - 1) * (4 if abs(cell) < 8 * width else 1)) >> 1)
    return 0 if cell & 1 else magnitude if cell > 0 else -magnitude


@kernel
def narrow(cells: Any, members: Members, values: NDArray[np.uint16]) -> None:
    """Halve the intervals of the `members`, given a value for each."""
    for i in range(len(values)):
        at, step = np.uint64(members.positions[i]), 2 << members.planes[i]
        cell, bit = cells[at], values[i] & 1
        if not cell & 1:
            cells[at] = cell + (step if bit == (cell > 0) else -step)
        else:
            cells[at] = step - 1 if not bit else 2 - 3 * step if values[i] & 2 else 3 * step - 2


@kernel
def _estimates(cells: Any) -> Planes:
    estimates = np.empty(cells.shape, np.int32)
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            estimates[row, column] = estimate_of(cells[row, column])
    return estimates


@kernel
def _is_exact(cells: Any) -> bool:
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            if width_of(cells[row, column]) > 1:
                return False
    return True
