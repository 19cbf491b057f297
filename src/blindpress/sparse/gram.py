"""The fast pursuit, which works on correlations alone.

Let :math:`q_t` be the part of the atom chosen at step :math:`t` that the earlier ones do not span, normalised. The
row :math:`u_t = D^T q_t` follows from one row of the Gram matrix and the earlier :math:`u`, and the correlations
:math:`c = D^T r` then lose :math:`(q_t^T y) u_t`. So a step costs :math:`t K` products, whatever the signal's length.

This squares the condition number. A signal for which that matters is marked `DEFERRED`, for the direct pursuit.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import compiler, inline
from blindpress.sparse import floats
from blindpress.sparse.arrays import aligned_zeros
from blindpress.sparse.batch import Batch, Precision, Rules
from blindpress.sparse.product import TILE_SIGNALS, correlate, pack

DEFERRED = -1
LANES = 64
_BLOCK_SIGNALS = 8 * TILE_SIGNALS
_MAX_GRAM_BYTES = 64 << 20


class _Tables(NamedTuple):
    """A dictionary. Rows indexed by atom are padded with zeros to a multiple of `LANES`."""

    atoms: NDArray[Any]
    panels: NDArray[Any]
    gram: NDArray[Any]
    lengths: NDArray[np.float64]
    precision: Precision
    least_pivot_squared: float
    safe_energies: tuple[float, float]


class _Scratch(NamedTuple):
    """The state of one signal's pursuit."""

    correlations: NDArray[Any]  # of a block of signals
    rows: NDArray[Any]  # the u, with all steps of each group of atoms together, in the order that they are read
    unspanned: NDArray[Any]  # the squared length of each atom outside the span of the chosen ones
    factor: NDArray[Any]  # the Cholesky factor of the chosen atoms' Gram matrix, its diagonal inverted
    growths: NDArray[Any]  # about the square of the factor by which each step magnifies rounding errors
    gains: NDArray[Any]  # the signal's coordinates along the q
    solution: NDArray[Any]
    chosen: NDArray[np.int32]
    residual: NDArray[np.float64]


class GramPursuit:
    """One real dictionary with its Gram matrix. `atoms` are rows of length 1 or 0, and `lengths` the original ones."""

    def __init__(self, atoms: NDArray[Any], lengths: NDArray[np.float64], dtype: np.dtype[Any]) -> None:
        count, size = atoms.shape
        width = -(-count // LANES) * LANES
        padded, gram = aligned_zeros(width, size, dtype), aligned_zeros(width, width, dtype)
        padded[:count] = atoms
        np.matmul(padded, padded.T, out=gram)
        real = np.finfo(dtype)
        epsilon, energies = float(real.eps), (float(real.smallest_normal) ** 0.5, float(real.max) ** 0.5)
        self._tables = _Tables(padded, pack(padded), gram, lengths, Precision.of(dtype), epsilon**0.5, energies)

    @staticmethod
    def suits(dictionaries: NDArray[Any], dtype: np.dtype[Any]) -> bool:
        """Tell whether a stack of dictionaries is a single real one whose Gram matrix is of modest size."""
        stacked, count, _ = dictionaries.shape
        return dtype.kind == "f" and stacked == 1 and count**2 * dtype.itemsize <= _MAX_GRAM_BYTES

    def pursue(self, signals: NDArray[Any], tolerances: NDArray[np.float64], rules: Rules) -> Batch:
        """Code the rows of `signals`, and return each one's atoms in increasing order."""
        dtype, (width, size), limit = signals.dtype, self._tables.atoms.shape, rules.limit
        signals = np.require(signals, requirements=["C", "A"]).view()
        signals.flags.writeable = False  # One compiled kernel then serves every array.
        batch = Batch.empty(len(signals), limit, dtype)
        scratch = _Scratch(
            correlations=aligned_zeros(_BLOCK_SIGNALS, width, dtype),
            rows=aligned_zeros(width // LANES, limit * LANES, dtype),
            unspanned=aligned_zeros(1, width, dtype),
            factor=np.empty((limit, limit), dtype),
            growths=np.empty(limit, dtype),
            gains=np.empty(limit, dtype),
            solution=np.empty(limit, dtype),
            chosen=np.empty(limit, np.int32),
            residual=np.empty(size),
        )
        _pursue_all(self._tables, signals, np.array(tolerances), rules, scratch, batch)
        return batch


@compiler(_nrt=False)
def _pursue_all(
    tables: _Tables, signals: NDArray[Any], tolerances: NDArray[Any], rules: Rules, scratch: _Scratch, batch: Batch
) -> None:
    for index in range(len(signals)):
        place, signal = index % _BLOCK_SIGNALS, signals[index]
        if place == 0:
            correlate(tables.panels, signals[index : index + _BLOCK_SIGNALS], scratch.correlations)
        energy = np.float64(_sum_of_squares(signal))
        if not tables.safe_energies[0] < energy < tables.safe_energies[1]:
            for sample in signal:
                if sample != 0:
                    batch.counts[index] = DEFERRED
            continue
        count = _select(tables, signal, scratch.correlations[place], energy, tolerances[index], rules, scratch)
        # Large coefficients that cancel are a sign of ill conditioning that no single pivot showed.
        if count > 0 and not _solve(scratch, count) * tables.least_pivot_squared <= energy:
            count = DEFERRED
        if count > 0:
            count = _drop_negligible(scratch, count, tables.precision.negligible * np.sqrt(energy))
        batch.counts[index] = count
        for step in range(count):
            atom, rank = scratch.chosen[step], 0
            for other in range(count):
                rank += scratch.chosen[other] < atom
            batch.support[index, rank] = atom
            batch.values[index, rank] = scratch.solution[step] / tables.lengths[atom]


@inline
def _select(
    tables: _Tables,
    signal: NDArray[Any],
    correlations: NDArray[Any],
    energy: float,
    tolerance: float,
    rules: Rules,
    scratch: _Scratch,
) -> int:
    """Choose one signal's atoms, and return how many there are, or `DEFERRED`."""
    noise = tables.precision.noise * np.sqrt(energy)
    doubt = tables.precision.noise * energy  # how far subtraction may have carried `energy` from the truth
    recursive = rules.order_recursive
    for step in range(rules.limit):
        if tolerance >= 0 and energy + doubt <= tolerance**2:
            return step
        in_doubt = tolerance >= 0 and energy - doubt <= tolerance**2
        if in_doubt and _residual_energy(tables, signal, scratch, step) <= tolerance**2:
            return step
        # With one dimension left, or a residual lost in rounding, atoms all but tie. The plain rule takes the safest.
        recursive &= step < len(signal) - 1 and energy > doubt
        atom = _advance(tables, correlations, scratch, step, recursive)
        if abs(correlations[atom]) <= noise:
            if _residual_energy(tables, signal, scratch, step) <= noise**2:
                return step
            if abs(correlations[atom]) <= noise / 16:  # Something is left, and the correlations no longer show it.
                return DEFERRED
        pivot_squared = growth = tables.gram[atom, atom]
        for earlier in range(step):
            weight = scratch.factor[step, earlier] = scratch.rows[atom // LANES, earlier * LANES + atom % LANES]
            pivot_squared -= weight * weight
            growth += weight * weight * scratch.growths[earlier]
        if not pivot_squared > growth * tables.least_pivot_squared:
            return DEFERRED
        inverse = scratch.factor[step, step] = tables.gram.dtype.type(1) / np.sqrt(pivot_squared)
        scratch.growths[step] = growth * inverse * inverse
        gain = scratch.gains[step] = correlations[atom] * inverse
        if abs(gain) <= rules.min_gain:
            return step
        scratch.chosen[step] = atom
        energy -= np.float64(gain) ** 2
        doubt += noise * abs(gain) * inverse * inverse
    return rules.limit


@inline
def _advance(tables: _Tables, correlations: NDArray[Any], scratch: _Scratch, step: int, order_recursive: bool) -> int:
    """Take the latest atom out of the correlations, and return the first of the best atoms, all in one pass."""
    width, latest = len(correlations), step - 1
    best = floats.magnitude(simd.load(correlations, 0, LANES)) & 0
    best_start = best
    for start in range(0, width, LANES):
        scores = simd.load(correlations, start, LANES)
        if step:
            rows = scratch.rows[start // LANES]
            row = simd.load(tables.gram, scratch.chosen[latest] * width + start, LANES)
            for earlier in range(latest):
                other = simd.load(rows, earlier * LANES, LANES)
                row = floats.subtract_product(row, other, scratch.factor[latest, earlier])
            row = floats.multiply(row, scratch.factor[latest, latest])
            simd.store(rows, latest * LANES, row)
            scores = floats.subtract_product(scores, row, scratch.gains[latest])
            simd.store(correlations, start, scores)
            if order_recursive:
                if latest:
                    unspanned = simd.load(scratch.unspanned, start, LANES)
                else:
                    unspanned = floats.add(floats.multiply(row, 0), 1)
                unspanned = floats.subtract_product(unspanned, row, row)
                simd.store(scratch.unspanned, start, unspanned)
                divisors = floats.add(floats.magnitude(unspanned), 4 * tables.precision.noise)
                scores = floats.divide(floats.multiply(scores, scores), divisors)
        sizes = floats.magnitude(scores)
        best_start = simd.where(sizes > best, start, best_start)
        best = simd.maximum(sizes, best)
    return simd.least(simd.where(best == simd.greatest(best), best_start + simd.lane_numbers(best), width))


@inline
def _solve(scratch: _Scratch, count: int) -> float:
    """Find the coefficients by back substitution, and return the sum of their squares."""
    squares = 0.0
    for step in range(count - 1, -1, -1):
        value = scratch.gains[step]
        for later in range(count - 1, step, -1):
            value -= scratch.factor[later, step] * scratch.solution[later]
        scratch.solution[step] = value * scratch.factor[step, step]
        squares += scratch.solution[step] ** 2
    return squares


@inline
def _drop_negligible(scratch: _Scratch, count: int, negligible: float) -> int:
    kept = 0
    for step in range(count):
        if abs(scratch.solution[step]) > negligible:
            scratch.chosen[kept], scratch.solution[kept] = scratch.chosen[step], scratch.solution[step]
            kept += 1
    return kept


@inline
def _residual_energy(tables: _Tables, signal: NDArray[Any], scratch: _Scratch, count: int) -> float:
    _solve(scratch, count)
    residual = scratch.residual
    for sample in range(len(signal)):
        residual[sample] = signal[sample]
    for step in range(count):
        value, atom = np.float64(scratch.solution[step]), tables.atoms[scratch.chosen[step]]
        for sample in range(len(signal)):
            residual[sample] -= value * atom[sample]
    return _sum_of_squares(residual)


@compiler(_nrt=False, fastmath={"reassoc", "contract"})
def _sum_of_squares(values: NDArray[Any]) -> float:
    total = values.dtype.type(0)
    for index in range(len(values)):
        total += values[index] * values[index]
    return total
