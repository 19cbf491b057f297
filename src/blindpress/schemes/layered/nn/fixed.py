"""Integer stand-ins for real arithmetic, the same on every processor. "Qn" means scaled by ``2**n``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd, target
from blindpress.native.jit import compiler, inline, kernel

ONE = 256  # Logarithms, and the inputs and outputs of networks, are Q8.
ROWS_AT_ONCE = 8

# `multiply` keeps a tile of sums in half of the registers, which leaves room for its operands.
_TILE_ROWS = ROWS_AT_ONCE if target.AVX512 else 4
PANEL = target.REGISTERS // 2 * target.REGISTER_BYTES // 4 // _TILE_ROWS


@inline
def clip(values: Any, limit: Any) -> Any:
    return simd.minimum(simd.maximum(values, -limit), limit)


@inline
def log2(values: Any) -> Any:
    """Return the Q8 logarithm of positive int32 lanes, to within 0.01."""
    # A float holds the exponent above the fraction. It has 24 bits, so any more are dropped lest it round up.
    linear = (simd.float_bits(simd.where(values >= (1 << 24), values & -128, values)) >> 8) - (127 << 15)
    fraction = linear & 0x7FFF
    bulge = (((fraction * (0x8000 - fraction)) >> 15) * 89) >> 8
    return (linear + bulge + 64) >> 7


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
    """Pack int16 (2 k, 32 m) for `multiply`, as int32 (panels, k, `PANEL`) of ``(odd row << 16) | even row``.

    A panel is a run of columns. It lies in one piece, so that it stays in the first cache.
    """
    rows, width = matrix.shape
    paired = np.empty((width // PANEL, rows // 2, PANEL), np.int32)
    for pair in range(rows // 2):
        for column in range(0, width, PANEL):
            even = simd.convert(simd.load(matrix, 2 * pair * width + column, PANEL), np.int32)
            odd = simd.convert(simd.load(matrix, (2 * pair + 1) * width + column, PANEL), np.int32)
            simd.store(paired, column * (rows // 2) + pair * PANEL, (even & 0xFFFF) | (odd << 16))
    return paired


@inline
def _pair_products(pair: Any, weights: Any) -> Any:
    return simd.dot_pairs(simd.reinterpret(simd.splat(pair, PANEL), np.int16), weights)


@inline
def _add_products(sums: Any, left: NDArray[np.int32], at: int, row_step: int, weights: Any) -> Any:
    """Add one pair's products to the sums of each of four rows."""
    return (
        sums[0] + _pair_products(left[np.uint64(at)], weights),
        sums[1] + _pair_products(left[np.uint64(at + row_step)], weights),
        sums[2] + _pair_products(left[np.uint64(at + 2 * row_step)], weights),
        sums[3] + _pair_products(left[np.uint64(at + 3 * row_step)], weights),
    )


@compiler(_nrt=False)
def multiply(left: NDArray[np.int32], row_step: int, pair_step: int, right: NDArray[np.int32], product: Any) -> None:
    """Multiply matrices of int16, each held as pairs along the summed axis. Sums wrap at 32 bits.

    Parameters
    ----------
    left : ndarray of int32, flat
        Pair ``k`` of row ``r`` is at ``r * row_step + k * pair_step``, so a transposed matrix needs no copy.
    right : ndarray of int32, shape (panels, pairs, `PANEL`)
        From `pair_rows`.
    product : ndarray of int32, shape (rows, width)
        The columns that the panels cover are overwritten. `rows` is a multiple of `ROWS_AT_ONCE`.
    """
    pairs, width = right.shape[1], product.shape[1]
    for column in range(0, len(right) * PANEL, PANEL):
        for row in range(0, len(product), _TILE_ROWS):
            zeros = simd.splat(np.int32(0), PANEL)
            upper = lower = zeros, zeros, zeros, zeros
            for pair in range(pairs):
                weights = simd.reinterpret(simd.load(right, column * pairs + pair * PANEL, PANEL), np.int16)
                at = row * row_step + pair * pair_step
                upper = _add_products(upper, left, at, row_step, weights)
                if _TILE_ROWS > 4:
                    lower = _add_products(lower, left, at + 4 * row_step, row_step, weights)
            for below in range(4):
                simd.store(product, (row + below) * width + column, upper[below])
                if _TILE_ROWS > 4:
                    simd.store(product, (row + 4 + below) * width + column, lower[below])


@kernel
def column_products(left: NDArray[np.int16], right: NDArray[np.int16]) -> NDArray[np.int32]:
    """Return ``left.T @ right`` for the shapes (2 k, 32 a) and (2 k, 32 b)."""
    product = np.empty((left.shape[1], right.shape[1]), np.int32)
    columns, paired = pair_rows(left), pair_rows(right)
    for panel in range(len(columns)):
        multiply(columns[panel].ravel(), 1, PANEL, paired, product[panel * PANEL : (panel + 1) * PANEL])
    return product


@inline
def round_off(sums: Any, bits: int, low: int, high: int) -> Any:
    """Round `bits` off int32 lanes, and hold them between `low` and `high`, as int16."""
    rounded = (sums + (1 << (bits - 1))) >> bits
    saturated = simd.convert(simd.minimum(simd.maximum(rounded, -32768), 32767), np.int16)  # One instruction.
    return simd.minimum(simd.maximum(saturated, low), high)
