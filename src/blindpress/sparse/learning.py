"""Dictionary learning, as estimators in the manner of scikit-learn, which they do not need."""

import abc
import dataclasses
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array, csr_array, issparse

from blindpress.errors import UsageError
from blindpress.sparse.arrays import numeric, require_count, require_finite, unit_length, working_dtype
from blindpress.sparse.pursuit import omp
from blindpress.sparse.updates import optimal_directions, rank_one_sweep

_LEAST_SIGNALS_PER_ATOM = 16
# The schedule, as the progress goes from 0 to 1. High powers keep most iterations cheap and bold.
_SAMPLE_POWER, _STRIDE_POWER, _FULL_SPARSITY_FROM = 6, 8, 0.8
_TWIN_CORRELATION = 0.99


@dataclasses.dataclass(eq=False)
class DictionaryLearner(abc.ABC):
    """Alternates between coding the signals and improving the atoms. Signals and atoms are rows.

    Early iterations are cheap and bold: they see a small random sample of the signals, use fewer atoms for each
    unless `dict_init` is given, and move the atoms twice as far as the method says. The last is the plain method on
    all the signals. An atom that no signal uses, or that repeats another, is replaced by a large residual.

    Parameters
    ----------
    n_components : int
        The number of atoms.
    sparsity, tolerance, min_gain, order_recursive, threads
        As for `omp`, in `fit` and `transform` alike. The tolerance is one number.
    max_iter : int
        The number of iterations.
    dict_init : array_like, shape (n_components, n_features), optional
        The atoms to start from. Defaults to random training signals.
    random_state : int or numpy.random.Generator, optional

    Attributes
    ----------
    components_ : ndarray, shape (n_components, n_features)
        The atoms, of length 1. Its transpose is a dictionary for `omp`.
    error_ : list of float
        At each iteration, the norm of the residuals over that of the signals, before the atoms moved.
    """

    n_components: int = 256
    _: dataclasses.KW_ONLY
    sparsity: int | None = 8
    tolerance: float | None = None
    min_gain: float = 0.0
    order_recursive: bool = False
    max_iter: int = 30
    dict_init: ArrayLike | None = None
    random_state: int | np.random.Generator | None = None
    threads: int | None = None

    @staticmethod
    @abc.abstractmethod
    def _improve(atoms: NDArray[Any], codes: csr_array, residuals: NDArray[Any]) -> NDArray[Any]: ...

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn atoms from the real signals `X`, of shape (n_samples, n_features). `y` is ignored."""
        require_count(self.n_components, "n_components", 1)
        require_count(self.max_iter, "max_iter", 1)
        signals = _real_matrix(X, "the training signals")
        dtype = working_dtype(signals)
        peak = max(float(signals.max()), -float(signals.min()))
        if peak == 0:
            raise UsageError("the training signals are all zero", "there is nothing to learn from them")
        random = np.random.default_rng(self.random_state)
        atoms = self._first_atoms(signals, random).astype(dtype)
        self.error_: list[float] = []
        for iteration in range(1, self.max_iter + 1):
            progress = iteration / self.max_iter
            wanted = max(round(len(signals) * progress**_SAMPLE_POWER), _LEAST_SIGNALS_PER_ATOM * len(atoms))
            sample = signals[_choose(random, len(signals), wanted)].astype(dtype, copy=False)
            codes = self._code(atoms, sample, self._sparsity_at(progress)).tocsr()
            sample /= peak  # Sums of squares must neither overflow nor vanish.
            codes.data /= peak
            residuals = sample - codes.T @ atoms
            self.error_.append(float(np.linalg.norm(residuals) / (np.linalg.norm(sample) or 1)))
            moves = unit_length(self._improve(atoms, codes, residuals), axis=1)[0] - atoms
            atoms = unit_length(atoms + (2 - progress**_STRIDE_POWER) * moves, axis=1)[0].astype(dtype)
            _replace_idle(atoms, np.diff(codes.indptr), residuals)
        self.components_, self.n_features_in_, self.n_iter_ = atoms, signals.shape[1], self.max_iter
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """Return the dense codes of `X`, of shape (n_samples, n_components). `omp` gives sparse ones."""
        return self._code(self._fitted_atoms(), numeric(X, "the signals", 2), self.sparsity).T.toarray()

    def fit_transform(self, X: ArrayLike, y: object = None) -> NDArray[Any]:
        return self.fit(X).transform(X)

    def inverse_transform(self, X: Any) -> NDArray[Any]:
        """Return the signals that the codes `X`, dense or sparse, stand for."""
        atoms, codes = self._fitted_atoms(), X if issparse(X) else numeric(X, "the codes", 2)
        if codes.shape[1] != len(atoms):
            raise UsageError(f"codes of shape {codes.shape} do not fit {len(atoms)} atoms", "give one column an atom")
        return codes @ atoms

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise UsageError(f"{min(unknown)} is not a parameter", f"choose from {', '.join(self.get_params())}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags  # Only scikit-learn calls this.

        transformer = TransformerTags(preserves_dtype=["float64", "float32"])
        return Tags(estimator_type=None, target_tags=TargetTags(required=False), transformer_tags=transformer)

    def _code(self, atoms: NDArray[Any], signals: NDArray[Any], sparsity: int | None) -> csc_array:
        return omp(
            atoms.T,
            signals.T,
            sparsity=sparsity,
            tolerance=self.tolerance,
            min_gain=self.min_gain,
            order_recursive=self.order_recursive,
            threads=self.threads,
        )

    def _sparsity_at(self, progress: float) -> int | None:
        if self.sparsity is None or self.dict_init is not None:
            return self.sparsity
        require_count(self.sparsity, "sparsity", 1)
        return min(self.sparsity, math.ceil(self.sparsity * progress / _FULL_SPARSITY_FROM))

    def _fitted_atoms(self) -> NDArray[Any]:
        if not hasattr(self, "components_"):
            raise UsageError(f"this {type(self).__name__} has no atoms yet", "call fit first")
        return self.components_

    def _first_atoms(self, signals: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
        atoms = random.standard_normal((self.n_components, signals.shape[1]))
        if self.dict_init is None:
            given = signals[_choose(random, len(signals), len(atoms))]
        else:
            given = _real_matrix(self.dict_init, "dict_init")
            if given.shape != atoms.shape:
                raise UsageError(f"the shape of dict_init is {given.shape}", f"give {atoms.shape}, one atom a row")
        usable = np.flatnonzero(given.any(axis=1))
        atoms[usable] = given[usable]
        return unit_length(atoms, axis=1)[0]


class KSVD(DictionaryLearner):
    """K-SVD (Aharon, Elad and Bruckstein, 2006), with one step of power iteration for each SVD.

    See `DictionaryLearner` for the parameters.

    Examples
    --------
    >>> signals = np.outer([1, -2, 3], [3.0, 4.0])
    >>> abs(KSVD(1, sparsity=1, random_state=0).fit(signals).components_).round(6).tolist()
    [[0.6, 0.8]]
    """

    _improve = staticmethod(rank_one_sweep)


class MOD(DictionaryLearner):
    """The method of optimal directions (Engan, Aase and Husoy, 1999). See `DictionaryLearner` for the parameters."""

    _improve = staticmethod(optimal_directions)


def _real_matrix(values: ArrayLike, name: str) -> NDArray[Any]:
    matrix = numeric(values, name, 2)
    if matrix.dtype.kind == "c" or not matrix.size:
        raise UsageError(f"{name} must be real and not empty", "give one real signal or atom in each row")
    require_finite(matrix, name)
    return matrix


def _choose(random: np.random.Generator, total: int, wanted: int) -> NDArray[np.intp]:
    return np.sort(random.choice(total, min(total, wanted), replace=False, shuffle=False))


def _replace_idle(atoms: NDArray[Any], uses: NDArray[Any], residuals: NDArray[Any]) -> None:
    """Point unused and repeated atoms at the largest residuals, while any is above rounding noise."""
    twins = (np.abs(np.tril(atoms @ atoms.T, -1)) > _TWIN_CORRELATION).any(axis=1)
    idle = np.flatnonzero((uses == 0) | twins)
    if len(idle):
        energies = np.einsum("ij,ij->i", residuals, residuals)
        worst = np.argsort(-energies)[: len(idle)]
        worst = worst[energies[worst] > np.finfo(atoms.dtype).eps]
        atoms[idle[: len(worst)]] = unit_length(residuals[worst], axis=1)[0]
