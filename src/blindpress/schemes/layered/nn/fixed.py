"""Integer stand-ins for real arithmetic, the same on every processor. "Qn" means scaled by ``2**n``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel

ONE = 256  # Logarithms, and the inputs and outputs of networks, are Q8.
ROWS_AT_ONCE = 8


@inline
def clip(values: Any, limit: Any) -> Any:
    return simd.minimum(simd.maximum(values, -limit), limit)


@inline
def log2(values: Any) -> Any:
    """Return the Q8 logarithm of positive int32 lanes, to within 0.01."""
    zeros = simd.leading_zeros(values)
    fraction = ((values << (zeros - 1)) >> 15) & 0x7FFF
    bulge = (((fraction * (0x8000 - fraction)) >> 15) * 89) >> 8
    return ((31 - zeros) << 8) + ((fraction + bulge + 64) >> 7)


@inline
def exp2(exponents: Any) -> Any:
    """Raise 2 to Q8 int32 lanes below 30, to within 0.5 %, rounding down to integers."""
    fraction = exponents & 255
    mantissa = (1 << 30) + (fraction << 22) - fraction * (256 - fraction) * 5620
    return mantissa >> simd.minimum(30 - (exponents >> 8), 31)


@inline
def sigmoid(log_odds: Any) -> Any:
    """Turn Q8 base-2 log-odds, in int32 lanes, into Q10 probabilities."""
    log_odds = simd.minimum(log_odds, 12 * ONE)
    return exp2(log_odds + 26 * ONE - log2(exp2(log_odds + 16 * ONE) + (1 << 16)))


@kernel
def pair_rows(matrix: NDArray[np.int16]) -> NDArray[np.int32]:
    """Pack int16 (2 k, 32 m) into int32 (k, 32 m), each of which is ``(odd row << 16) | even row``."""
    rows, width = matrix.shape
    paired = np.empty((rows // 2, width), np.int32)
    for row in range(rows // 2):
        for column in range(0, width, 32):
            first = simd.convert(simd.load(matrix, 2 * row * width + column, 32), np.int32)
            second = simd.convert(simd.load(matrix, (2 * row + 1) * width + column, 32), np.int32)
            simd.store(paired, row * width + column, (first & 0xFFFF) | (second << 16))
    return paired


@inline
def _pair_products(pair: Any, weights: Any) -> Any:
    return simd.dot_pairs(simd.reinterpret(simd.splat(pair, 32), np.int16), weights)


@inline
def _add_products(sums: Any, left: NDArray[np.int32], at: int, row_step: int, weights: Any) -> Any:
    """Add one pair's products to the sums of each of four rows."""
    return (
        sums[0] + _pair_products(left[np.uint64(at)], weights),
        sums[1] + _pair_products(left[np.uint64(at + row_step)], weights),
        sums[2] + _pair_products(left[np.uint64(at + 2 * row_step)], weights),
        sums[3] + _pair_products(left[np.uint64(at + 3 * row_step)], weights),
    )


@kernel
def multiply(left: NDArray[np.int32], row_step: int, pair_step: int, right: NDArray[np.int32], product: Any) -> None:
    """Multiply matrices of int16, each held as pairs along the summed axis. Sums wrap at 32 bits.

    Parameters
    ----------
    left : ndarray of int32, flat
        Pair ``k`` of row ``r`` is at ``r * row_step + k * pair_step``, so a transposed matrix needs no copy.
    right : ndarray of int32, shape (pairs, width)
        As from `pair_rows`.
    product : ndarray of int32, shape (rows, width)
        Overwritten. `rows` is a multiple of `ROWS_AT_ONCE`.
    """
    pairs, width = right.shape
    for row in range(0, len(product), ROWS_AT_ONCE):
        for column in range(0, width, 32):
            zeros = simd.splat(np.int32(0), 32)
            upper = lower = zeros, zeros, zeros, zeros
            for pair in range(pairs):
                weights = simd.reinterpret(simd.load(right, pair * width + column, 32), np.int16)
                at = row * row_step + pair * pair_step
                upper = _add_products(upper, left, at, row_step, weights)
                lower = _add_products(lower, left, at + 4 * row_step, row_step, weights)
            for below, sums in enumerate(upper + lower):
                simd.store(product, (row + below) * width + column, sums)


@kernel
def column_products(left: NDArray[np.int16], right: NDArray[np.int16]) -> NDArray[np.int32]:
    """Return ``left.T @ right`` for the shapes (2 k, 32 a) and (2 k, 32 b)."""
    product = np.empty((left.shape[1], right.shape[1]), np.int32)
    multiply(pair_rows(left).ravel(), 1, left.shape[1], pair_rows(right), product)
    return product
