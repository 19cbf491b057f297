"""The two ways to improve a dictionary, given the codes of the training signals.

Both take `atoms` (K, n) and `residuals` (N, n) as rows and `codes` (K, N), and return new atoms of any length.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from blindpress.native.jit import compiler

_RIDGE = 1e-9


def optimal_directions(atoms: NDArray[Any], codes: csr_array, residuals: NDArray[Any]) -> NDArray[Any]:
    """Fit all atoms at once by least squares. A trace of ridge holds still the atoms that the data leave free."""
    codes = codes.astype(np.float64)
    normal = (codes @ codes.T).toarray()
    normal[np.diag_indices_from(normal)] += _RIDGE * normal.diagonal() + (normal.diagonal() == 0)
    return atoms + np.linalg.solve(normal, codes @ residuals)


def rank_one_sweep(atoms: NDArray[Any], codes: csr_array, residuals: NDArray[Any]) -> NDArray[Any]:
    """Refit each atom in turn together with its coefficients. `residuals` are updated in place."""
    atoms = atoms.copy()
    _sweep(atoms, codes.indptr, codes.indices, codes.data, residuals)
    return atoms


@compiler(fastmath={"reassoc", "contract"})
def _sweep(
    atoms: NDArray[Any], starts: NDArray[Any], users: NDArray[Any], values: NDArray[Any], residuals: NDArray[Any]
) -> None:
    """Take one step of power iteration towards each atom's leading singular pair."""
    size = atoms.shape[1]
    zero = atoms.dtype.type(0)
    new = np.empty(size, atoms.dtype)
    for atom in range(len(atoms)):
        new[:] = 0
        weight = length = overlap = zero
        for entry in range(starts[atom], starts[atom + 1]):
            user, value = users[entry], values[entry]
            weight += value * value
            for sample in range(size):
                new[sample] += value * residuals[user, sample]
        if weight == 0:
            continue
        for sample in range(size):
            new[sample] = atoms[atom, sample] + new[sample] / weight
            length += new[sample] * new[sample]
        for sample in range(size):
            new[sample] /= np.sqrt(length)
            overlap += new[sample] * atoms[atom, sample]
        for entry in range(starts[atom], starts[atom + 1]):
            user, value = users[entry], values[entry]
            refitted = value * overlap
            for sample in range(size):
                refitted += new[sample] * residuals[user, sample]
            for sample in range(size):
                residuals[user, sample] += value * atoms[atom, sample] - refitted * new[sample]
        for sample in range(size):
            atoms[atom, sample] = new[sample]
