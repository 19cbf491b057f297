"""A linear forecast fitted to the samples decoded so far, in exact integers."""

from typing import Any

import numpy as np

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.nn.fixed import ONE, PANEL, log2, multiply, pair_rows
from blindpress.schemes.layered.nn.network import Matrix

WEIGHT_BITS = 13

_RIDGE = 40 << 14
_ROWS_PER_SUM = 256  # Entries are at most 2**11, so this many products fit 32 bits.
_SWEEPS = 24


class LeastSquares:
    r"""Ridge regression by coordinate descent, which resumes from the last solution.

    .. math:: w = \arg\min_w \|X w - y\|^2 + \lambda \|w\|^2

    Attributes
    ----------
    weights : ndarray of int16
        Q13.
    log_error : int
        The Q8 logarithm of the root-mean-square error, in units of the rows' scale.
    """

    def __init__(self, width: int) -> None:
        self.weights = np.zeros(width, np.int16)
        self.log_error = 0
        self._gram = np.zeros((width, width), np.int64)
        self._rows = 0

    def fade(self) -> None:
        """Let the rows so far count for an eighth, as the next level is finer than theirs."""
        self._gram >>= 3
        self._rows >>= 3

    def add(self, rows: Matrix) -> None:
        """Take in an even number of rows of Q7 regressors, with the target in place of the last, and refit."""
        self._rows += len(rows)
        self.log_error = _refit(self._gram, rows, self._rows, self.weights)


@kernel
def _refit(gram: Any, rows: Matrix, row_count: int, weights: Any) -> int:
    """Add `rows`, of shape (n, width), to `gram`, of shape (width, width). Refit, and return the log error."""
    width, target = len(gram), len(gram) - 1
    products = np.empty((PANEL, width), np.int32)
    for start in range(0, len(rows), _ROWS_PER_SUM):
        paired = pair_rows(rows[start : start + _ROWS_PER_SUM])
        for panel in range(len(paired)):  # The matrix is symmetric, so what lies above the diagonal is only copied.
            multiply(paired[panel].ravel(), 1, PANEL, paired[: panel + 1], products)
            for i in range(PANEL):
                for j in range((panel + 1) * PANEL):
                    gram[panel * PANEL + i, j] += products[i, j]
    for i in range(width):
        for j in range(i):
            gram[j, i] = gram[i, j]

    unexplained = np.empty(width, np.int64)  # X'y - X'X w
    for i in range(width):
        unexplained[i] = gram[target, i] << WEIGHT_BITS
        for j in range(width):
            unexplained[i] -= gram[i, j] * weights[j]
    for _ in range(_SWEEPS):
        for i in range(target):
            curvature = gram[i, i] + _RIDGE
            # Overshooting by half speeds the descent along the valleys that correlated neighbours make.
            step = (3 * (unexplained[i] - _RIDGE * weights[i]) + curvature) // (2 * curvature)
            step = min(max(weights[i] + step, -32767), 32767) - weights[i]
            if step:
                weights[i] += step
                for j in range(width):
                    unexplained[j] -= gram[i, j] * step
    mean_square = max(unexplained[target] >> WEIGHT_BITS, 0) // (row_count + 1)
    return (simd.lane(log2(simd.splat(np.int32(min(mean_square, 1 << 24) + 16), 1)), 0) - 14 * ONE) >> 1
