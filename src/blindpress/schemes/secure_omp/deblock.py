"""Removing the seams between patches, by thresholding cosine transforms on shifted grids."""

import numpy as np
from numpy.typing import NDArray

from blindpress.native.workers import Workers
from blindpress.sparse import from_patches, overcomplete_dct, to_patches

_SIDE = 8
# 16 of the 64 shifts of the grid, two in each row and each column.
_SHIFTS = [(row, (3 * row + turn) % _SIDE) for row in range(_SIDE) for turn in (2, 6)]
_STRIP_ROWS = 64
_THRESHOLD_IN_ERRORS = 1.8  # Tuned on training images.


def deblock(plane: NDArray[np.float32], error: float, workers: Workers) -> NDArray[np.float32]:
    """Denoise a plane whose root mean square `error` is known.

    A seam is weak in the transform of any block that straddles it, while true detail is strong in some. So each
    shifted grid drops its weak coefficients, and the results are averaged, the sparser blocks counting for more.
    """
    basis = overcomplete_dct(_SIDE, _SIDE).astype(np.float32)
    height, width = plane.shape
    padded = np.pad(plane, [(_SIDE, _SIDE + -height % _SIDE), (_SIDE, _SIDE + -width % _SIDE)], "symmetric")

    def smooth(top: int) -> NDArray[np.float32]:
        strip = padded[top : top + _STRIP_ROWS + 2 * _SIDE]
        rows, columns = strip.shape[0] - _SIDE, strip.shape[1] - _SIDE
        total, weights = np.zeros_like(strip), np.zeros_like(strip)
        for row, column in _SHIFTS:
            window = np.s_[row : row + rows, column : column + columns]
            spectra = to_patches(strip[window]) @ basis
            kept = np.abs(spectra) > _THRESHOLD_IN_ERRORS * error
            kept[:, 0] = True
            weight = 1 / kept.sum(axis=1, keepdims=True, dtype=np.float32)
            total[window] += from_patches((spectra * kept * weight) @ basis.T, rows, columns)
            weights[window] += weight.reshape(rows // _SIDE, -1).repeat(_SIDE, axis=1).repeat(_SIDE, axis=0)
        inside = np.s_[_SIDE:-_SIDE, _SIDE : _SIDE + width]
        return total[inside] / weights[inside]

    return np.concatenate(workers.map(smooth, range(0, height, _STRIP_ROWS)))[:height]
