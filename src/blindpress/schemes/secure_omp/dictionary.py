"""The built-in dictionaries, users' own, and the hashes that name them."""

import hashlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.container.limits import check_limit
from blindpress.errors import UsageError
from blindpress.files import accessing, quoted
from blindpress.schemes.secure_omp.layout import MAX_ATOMS, MAX_PATCH_SIDE
from blindpress.sparse import overcomplete_dct, trained_dictionary
from blindpress.sparse.arrays import require_finite, unit_length

_FORM = "save a real matrix with numpy.save, with one square patch of 2 x 2 to 16 x 16 pixels in each column"


def load(path: Path | None) -> NDArray[np.float32]:
    """Return the atoms, of length 1, that the ``dictionary`` option names."""
    if path is None or str(path) == "dct":
        return _normalised(trained_dictionary() if path is None else overcomplete_dct())
    name = f"the dictionary {quoted(path)}"
    try:
        with accessing("read the dictionary", path):
            atoms = np.lib.format.open_memmap(path, "r")  # Its shape is checked before any of it is read.
    except ValueError:
        raise UsageError(f"{name} is not a whole .npy file of numbers", _FORM) from None
    side = math.isqrt(len(atoms)) if atoms.ndim == 2 else 0
    if atoms.dtype.kind not in "iuf" or not 2 <= side <= MAX_PATCH_SIDE or side**2 != len(atoms):
        raise UsageError(f"{name} holds {atoms.dtype} of shape {atoms.shape}", _FORM)
    check_limit(f"atoms in {name}", atoms.shape[1], MAX_ATOMS, "train a smaller dictionary")
    require_finite(atoms, name)
    if not atoms.any():
        raise UsageError(f"{name} has no atom other than zero", _FORM)
    return _normalised(np.asarray(atoms))


def built_in() -> Iterator[NDArray[np.float32]]:
    """Yield the dictionaries that every receiver has."""
    return map(load, (None, Path("dct")))


def digest(atoms: NDArray[np.float32]) -> bytes:
    """Name unit atoms by their content, rounded so that the last bits of a cosine or a norm do not count."""
    return hashlib.sha256(np.rint(atoms * 2**14).astype("<i2").tobytes()).digest()[:8]


def _normalised(atoms: NDArray[Any]) -> NDArray[np.float32]:
    return unit_length(atoms, axis=0)[0].astype(np.float32)
