"""Ready-made dictionaries for square image patches, whose pixels are read row by row."""

from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from blindpress.sparse.arrays import require_count, unit_length


def overcomplete_dct(side: int = 8, frequencies: int = 16) -> NDArray[np.float64]:
    r"""Return the products of cosines :math:`\cos(\pi k (i + 1/2) / f)` along the rows and columns of a patch.

    All but the first atom, which is flat, have zero mean. With as many `frequencies` as pixels along a
    `side`, this is the orthonormal DCT-II.

    Returns
    -------
    ndarray of float64, shape (side ** 2, frequencies ** 2)
        Atoms of length 1.

    Examples
    --------
    >>> overcomplete_dct().shape
    (64, 256)
    """
    require_count(side, "the side of a patch", 2)
    require_count(frequencies, "the number of frequencies", 1)
    waves = np.cos(np.pi * np.outer(np.arange(side) + 0.5, np.arange(frequencies)) / frequencies)
    waves[:, 1:] -= waves[:, 1:].mean(axis=0)
    waves, _ = unit_length(waves, axis=0)
    return np.kron(waves, waves).astype(np.float64)


def trained_dictionary() -> NDArray[np.float32]:
    """Return the 64 x 1024 dictionary that K-SVD learned from 8 x 8 patches of photographs.

    The first atom is flat. The others have zero mean, and atoms that tend to serve the same patch are neighbours.
    """
    with files(__package__).joinpath("photographs.npy").open("rb") as file:
        return np.load(file).astype(np.float32)
