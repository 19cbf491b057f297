"""Orthogonal matching pursuit over many signals."""

import functools
import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array

from blindpress.errors import UsageError
from blindpress.native.workers import Workers
from blindpress.sparse.arrays import numeric, require_count, require_finite, unit_length, working_dtype
from blindpress.sparse.batch import Batch, Rules
from blindpress.sparse.blas import one_blas_thread
from blindpress.sparse.direct import pursue_directly
from blindpress.sparse.gram import DEFERRED, GramPursuit

_CHUNK_BYTES = 1 << 20  # A copy of this many bytes of signals is still in cache when the pursuit reads it.
_CHUNK_SIGNALS = (48, 2500)
_ROUND_BYTES = 8 << 20  # Codes wait in buffers of this size before they join the result.


class Coder:
    """A dictionary prepared once, for any number of calls.

    Parameters
    ----------
    dictionary : array_like, shape (n, K) or (N, n, K)
        The atoms are columns, real or complex, of any length. With three dimensions, each of `N` signals has a
        dictionary of its own. The array is copied.

    Examples
    --------
    >>> coder = Coder([[1.0, 0.0, 1.0], [0.0, 1.0, 1.0]])
    >>> coder.omp([[3.0, 2.0], [0.0, 2.0]], sparsity=1).toarray().round(9).tolist()
    [[3.0, 0.0], [0.0, 0.0], [0.0, 2.0]]
    """

    def __init__(self, dictionary: ArrayLike) -> None:
        columns = numeric(dictionary, "the dictionary", 2, 3)
        if not columns.size:
            raise UsageError(f"the shape of the dictionary is {columns.shape}", "give at least one atom")
        require_finite(columns, "the dictionary")
        self._dtype, self._shape = working_dtype(columns), columns.shape
        self._atoms, self._lengths = unit_length(columns.reshape(-1, *columns.shape[-2:]).mT, axis=2)
        self._fast: dict[np.dtype[Any], GramPursuit] = {}

    def omp(
        self,
        signals: ArrayLike,
        *,
        sparsity: int | None = None,
        tolerance: ArrayLike | None = None,
        min_gain: float = 0.0,
        order_recursive: bool = False,
        threads: int | None = None,
    ) -> csc_array:
        """Code `signals`. The arguments and the result are those of `omp`."""
        rows = self._signal_rows(signals)
        rules = self._rules(sparsity, tolerance is not None, min_gain, order_recursive)
        tolerances = _tolerances(tolerance, len(rows))
        dtype = working_dtype(np.empty(0, self._dtype), rows)
        size, atoms = self._shape[-2:]
        chunk = int(np.clip(_CHUNK_BYTES // (dtype.itemsize * size), *_CHUNK_SIGNALS))
        starts = range(0, len(rows), chunk)
        codes = _Codes(atoms, len(rows), dtype)
        with Workers(threads) as workers, one_blas_thread():
            if dtype not in self._fast and GramPursuit.suits(self._atoms, dtype):
                self._fast[dtype] = GramPursuit(self._atoms[0], self._lengths[0], dtype)
            code = functools.partial(self._code_chunk, rows, tolerances, rules, dtype, chunk)
            per_round = max(workers.count, _ROUND_BYTES // (chunk * rules.limit * (dtype.itemsize + 4)))
            for first in range(0, len(starts), per_round):
                codes.extend(workers.map(code, starts[first : first + per_round]))
        return codes.matrix()

    def _signal_rows(self, signals: ArrayLike) -> NDArray[Any]:
        rows = np.atleast_2d(numeric(signals, "the signals", 1, 2).T)
        if rows.shape[1] != self._shape[-2] or self._shape[:-2] not in ((), (len(rows),)):
            raise UsageError(
                f"signals of shape {rows.T.shape} do not fit a dictionary of shape {self._shape}",
                "give n x N signals, and an n x K or N x n x K dictionary",
            )
        return rows

    def _rules(self, sparsity: int | None, has_tolerance: bool, min_gain: float, order_recursive: bool) -> Rules:
        if not isinstance(min_gain, numbers.Real) or not 0 <= min_gain < math.inf:
            raise UsageError(f"min_gain is {min_gain!r}", "give a finite number, 0 or more")
        if sparsity is None and not has_tolerance and not min_gain:
            raise UsageError("nothing says when the pursuit should stop", "give sparsity, tolerance or min_gain")
        limit = min(self._shape[-2:])
        if sparsity is not None:
            require_count(sparsity, "sparsity", 1)
            limit = min(limit, int(sparsity))
        return Rules(limit, float(min_gain), bool(order_recursive))

    def _code_chunk(
        self, rows: NDArray[Any], tolerances: NDArray[Any], rules: Rules, dtype: np.dtype[Any], chunk: int, start: int
    ) -> Batch:
        span = slice(start, start + chunk)
        signals, tolerances = rows[span].astype(dtype, copy=False), tolerances[span]
        own = span if len(self._atoms) > 1 else slice(None)
        directly = functools.partial(pursue_directly, self._atoms[own], self._lengths[own], rules=rules)
        if dtype not in self._fast:
            return directly(signals, tolerances)
        batch = self._fast[dtype].pursue(signals, tolerances, rules)
        deferred = np.flatnonzero(batch.counts == DEFERRED)
        if len(deferred):
            for whole, part in zip(batch, directly(signals[deferred], tolerances[deferred]), strict=True):
                whole[deferred] = part
        return batch


def omp(
    dictionary: ArrayLike,
    signals: ArrayLike,
    *,
    sparsity: int | None = None,
    tolerance: ArrayLike | None = None,
    min_gain: float = 0.0,
    order_recursive: bool = False,
    threads: int | None = None,
) -> csc_array:
    r"""Write each signal as a combination of a few atoms, by orthogonal matching pursuit.

    .. math:: \min_x \|y - D x\|_2 \quad \text{with few non-zeros in } x

    Each step adds the atom with the largest :math:`|d^* r| / \|d\|`, and fits all the chosen atoms again by least
    squares (Pati, Rezaiifar and Krishnaprasad, 1993). Only inner products enter, so :math:`QD` and :math:`Qy` give
    the same result for any unitary :math:`Q`.

    A signal's pursuit ends at the first of the given rules that it meets, or when the best atom adds only
    rounding noise. So it takes no zero or repeated atom, and no more atoms than the rank.
    Coefficients that end as rounding noise are left out.

    Parameters
    ----------
    dictionary : array_like, shape (n, K) or (N, n, K)
        The atoms :math:`d` as columns, of any length; or a dictionary for each signal. Not modified.
    signals : array_like, shape (n, N) or (n,)
        The signals :math:`y` as columns. Not modified.
    sparsity : int, optional
        The most atoms for one signal.
    tolerance : float or array_like of shape (N,), optional
        Stop once the norm of the residual, not its square, is at most this.
    min_gain : float
        Stop rather than take an atom that lowers the squared norm of the residual by ``min_gain ** 2`` or less.
    order_recursive : bool
        Take instead the atom that leaves the smallest residual after the new fit. It is better and a little slower.
        Once the residual is below about the square root of the type's precision, the plain rule may take over.
    threads : int, optional
        Defaults to every usable core. The result does not depend on it.

    Returns
    -------
    scipy.sparse.csc_array, shape (K, N)
        The coefficients :math:`x`: complex if either input is, and in single precision if both are.

    Examples
    --------
    >>> omp(np.eye(3), [[1.0], [-5.0], [2.0]], tolerance=1.5).toarray().ravel().round(9).tolist()
    [0.0, -5.0, 2.0]
    """
    return Coder(dictionary).omp(
        signals,
        sparsity=sparsity,
        tolerance=tolerance,
        min_gain=min_gain,
        order_recursive=order_recursive,
        threads=threads,
    )


def _tolerances(tolerance: ArrayLike | None, total: int) -> NDArray[np.float64]:
    """Return one tolerance for each signal. Without any, it is one that no residual meets."""
    if tolerance is None:
        return np.broadcast_to(-1.0, total)
    values = numeric(tolerance, "the tolerance", 0, 1)
    if values.shape not in ((), (total,)):
        raise UsageError(f"there are {values.size:,} tolerances for {total:,} signals", "give one, or one for each")
    if values.dtype.kind == "c" or not (values >= 0).all():
        raise UsageError("a tolerance is negative, complex or NaN", "give the residual's norm, 0 or more")
    return np.broadcast_to(values.astype(np.float64, copy=False), total)


class _Codes:
    """A sparse matrix that grows by columns, in place, so that the result is never held twice."""

    def __init__(self, atoms: int, signals: int, dtype: np.dtype[Any]) -> None:
        self._shape = (atoms, signals)
        self._ends = np.zeros(signals + 1, np.int64)
        self._columns = 0
        self._support, self._values = np.empty(0, np.int32), np.empty(0, dtype)

    def extend(self, batches: list[Batch]) -> None:
        counts = np.concatenate([batch.counts for batch in batches])
        start = len(self._values)
        ends = self._ends[self._columns + 1 :][: len(counts)]
        ends[:] = start + counts.cumsum()
        self._columns += len(counts)
        supports, values = zip(*(batch.entries() for batch in batches), strict=True)
        for array, pieces in (self._support, supports), (self._values, values):
            array.resize(ends[-1], refcheck=False)
            np.concatenate(pieces, out=array[start:])
        if not np.isfinite(self._values[start:]).all():
            raise UsageError(f"a coefficient overflows {self._values.dtype}", "scale the atoms up or the signals down")

    def matrix(self) -> csc_array:
        # SciPy would widen the atoms' indices to match.
        ends = self._ends.astype(np.int32) if self._ends[-1] < 2**31 else self._ends
        return csc_array((self._values, self._support, ends), shape=self._shape)
