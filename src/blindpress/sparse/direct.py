"""The pursuit on the residuals themselves, in double precision.

It serves what the Gram matrix cannot: complex numbers, a dictionary for each signal, very many atoms, nearly
dependent atoms, and signals whose squares overflow or vanish.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.sparse.arrays import require_finite, unit_length
from blindpress.sparse.batch import Batch, Precision, Rules

_SCRATCH_BYTES = 2 << 20


def pursue_directly(
    atoms: NDArray[Any], lengths: NDArray[Any], signals: NDArray[Any], tolerances: NDArray[Any], rules: Rules
) -> Batch:
    """Code some signals, and return each one's atoms in increasing order.

    Parameters
    ----------
    atoms : ndarray of float64 or complex128, shape (1 or N, K, n)
        Rows of length 1 or 0.
    lengths : ndarray, shape (1 or N, K)
        The atoms' lengths in the caller's dictionary.
    signals : ndarray, shape (N, n)
        Their type is that of the result, and sets the level of rounding noise.
    tolerances : ndarray, shape (N,)
    """
    require_finite(signals, "the signals")
    total, size = signals.shape
    batch = Batch.empty(total, rules.limit, signals.dtype)
    precision = Precision.of(signals.dtype)
    step = max(1, _SCRATCH_BYTES // (atoms.itemsize * (rules.limit * size + atoms.shape[1])))
    for start in range(0, total, step):
        rows = slice(start, start + step)
        own = rows if len(atoms) > 1 else slice(None)
        unit, scales = unit_length(signals[rows], axis=1)
        with np.errstate(over="ignore", invalid="ignore"):  # The caller refuses coefficients that overflow.
            stops = np.array([tolerances[rows], np.full(len(unit), rules.min_gain)]) / np.where(scales > 0, scales, 1)
            support, values = _pursue(atoms[own], unit, stops, precision.noise, rules)
            used = np.abs(values) > precision.negligible
            divisors = np.take_along_axis(lengths[own], support, axis=1)
            values *= scales[:, None] / np.where(divisors > 0, divisors, 1)
            order = np.argsort(np.where(used, support, atoms.shape[1]), axis=1)
            batch.counts[rows] = used.sum(axis=1)
            batch.support[rows] = np.take_along_axis(support, order, axis=1)
            batch.values[rows] = np.take_along_axis(values, order, axis=1)
    return batch


def _pursue(
    atoms: NDArray[Any], residuals: NDArray[Any], stops: NDArray[Any], noise: float, rules: Rules
) -> tuple[NDArray[np.int32], NDArray[Any]]:
    """Grow a QR factorisation of each signal's atoms. Unused steps get a coefficient of zero.

    The two rows of `stops` are the tolerances and the least gains.
    """
    total, size = residuals.shape
    most, support = 0, np.zeros((total, rules.limit), np.int32)
    basis = np.zeros((total, rules.limit, size), residuals.dtype)
    triangle = np.tile(np.eye(rules.limit, dtype=residuals.dtype), (total, 1, 1))
    inverse, gains = triangle.copy(), np.zeros((total, rules.limit), residuals.dtype)
    unspanned = np.ones((total, atoms.shape[1]))
    going = np.ones(total, bool)
    for step in range(rules.limit):
        scores = _correlate(atoms, residuals)
        if rules.order_recursive and step < size - 1:  # With one dimension left, all atoms would tie.
            scores /= np.sqrt(unspanned.clip(0) + noise)
        best = scores.argmax(axis=1)
        direction, weights = _outside(basis[:, :step], np.take_along_axis(atoms, best[:, None, None], axis=1)[:, 0])
        direction, pivots = unit_length(direction, axis=1)
        gain = np.vecdot(direction, residuals)
        # The atom is new only if rounding the chosen atoms, times its coefficients on them, could not explain it.
        coefficients = (inverse[:, :step, :step] @ weights[..., None])[..., 0]
        going &= pivots > noise * (1 + np.linalg.norm(coefficients, axis=1))
        going &= (np.linalg.norm(residuals, axis=1) > stops[0]) & (np.abs(gain) > stops[1].clip(noise))
        if not going.any():
            break
        most += 1
        support[going, step], basis[going, step], gains[going, step] = best[going], direction[going], gain[going]
        triangle[going, :step, step], triangle[going, step, step] = weights[going], pivots[going]
        inverse[going, :step, step] = -coefficients[going] / pivots[going, None]
        inverse[going, step, step] = 1 / pivots[going]
        residuals, _ = _outside(basis[:, : step + 1], residuals)
        if rules.order_recursive:
            unspanned -= _correlate(atoms, basis[:, step]) ** 2
    gains[:, :most] = np.linalg.solve(triangle[:, :most, :most], gains[:, :most, None])[..., 0]
    return support, gains


def _outside(basis: NDArray[Any], vectors: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Split each vector into its part outside the span of its orthonormal rows, and its coordinates along them."""
    rest, coordinates = vectors[:, None], np.zeros((len(basis), 1, basis.shape[1]), basis.dtype)
    for _ in range(2):  # A second pass restores the orthogonality that cancellation loses.
        shares = (rest.conj() @ basis.mT).conj()
        rest = rest - shares @ basis
        coordinates += shares
    return rest[:, 0], coordinates[:, 0]


def _correlate(atoms: NDArray[Any], vectors: NDArray[Any]) -> NDArray[np.float64]:
    """Return the magnitudes of the inner products of each vector with each of its atoms."""
    stacked = vectors.conj().reshape(len(atoms), -1, vectors.shape[1])
    return np.abs(stacked @ atoms.mT).reshape(len(vectors), -1)
