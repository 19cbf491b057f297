"""What the two pursuits take and give."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Precision(NamedTuple):
    """Where rounding takes over, for a signal and atoms of length 1.

    Attributes
    ----------
    noise
        A smaller gain, or a smaller new direction in an atom, ends the pursuit.
    negligible
        A smaller coefficient is dropped. An atom chosen by mistake ends with one, once the true atoms are found,
        and whether it is exactly zero would otherwise be chance.
    """

    noise: float
    negligible: float

    @classmethod
    def of(cls, dtype: np.dtype[Any]) -> "Precision":
        noise = 16 * float(np.finfo(dtype).eps)
        return cls(noise, max(noise, 1e-13))


class Rules(NamedTuple):
    """How atoms are chosen, and when to stop. `limit` is at most the number of atoms and of samples."""

    limit: int
    min_gain: float
    order_recursive: bool


class Batch(NamedTuple):
    """The codes of some signals: row ``i`` of `support` and of `values` holds ``counts[i]`` entries."""

    counts: NDArray[np.int32]
    support: NDArray[np.int32]
    values: NDArray[Any]

    @classmethod
    def empty(cls, signals: int, limit: int, dtype: np.dtype[Any]) -> "Batch":
        shape = (signals, limit)
        return cls(np.zeros(signals, np.int32), np.empty(shape, np.int32), np.empty(shape, dtype))

    def entries(self) -> tuple[NDArray[np.int32], NDArray[Any]]:
        """Return the atoms and values of all the signals, end to end."""
        if (self.counts == self.support.shape[1]).all():
            return self.support.ravel(), self.values.ravel()
        used = np.arange(self.support.shape[1]) < self.counts[:, None]
        return self.support[used], self.values[used]
