"""Whole-page operations done a few rows at a time.

NumPy widens indices to eight bytes before it counts or looks them up, which would take gigabytes on a large sheet.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[Any]


def bands(samples: Samples, size: int = 1 << 17) -> Iterator[slice]:
    """Cut the first axis into slices of about `size` samples, and at least one row."""
    rows = max(1, size // max(1, samples[:1].size))
    return (slice(top, top + rows) for top in range(0, len(samples), rows))


def by_bands(function: Callable[[Samples], Samples], samples: Samples) -> Samples:
    """Return ``function(samples)``, for a function that treats each row by itself."""
    first = function(samples[:1])
    result = np.empty((len(samples), *first.shape[1:]), first.dtype)
    for rows in bands(samples):
        result[rows] = function(samples[rows])
    return result


def everywhere(test: Callable[[Samples], Samples], samples: Samples) -> bool:
    """Return whether `test` is true of every pixel, and stop early if it is not."""
    return bool(test(samples[len(samples) // 2][None]).all()) and all(test(samples[r]).all() for r in bands(samples))


def look_up(table: Samples, indices: Samples) -> Samples:
    """Return ``table[indices]``, where an index past the end takes the last entry.

    Examples
    --------
    >>> look_up(np.array([10, 20]), np.array([[1, 0, 7]]))
    array([[20, 10, 20]])
    """
    return by_bands(lambda band: table.take(band, axis=0, mode="clip"), indices)


def histogram(samples: Samples, maxval: int) -> NDArray[np.int64]:
    """Count the samples of each value from 0 to `maxval`."""
    counts = np.zeros(maxval + 1, np.int64)
    for rows in bands(samples):
        counts += np.bincount(samples[rows].ravel(), minlength=maxval + 1)
    return counts


def sample_type(maxval: int) -> type[np.uint8] | type[np.uint16]:
    """Return the type of samples that reach `maxval`."""
    return np.uint8 if maxval < 256 else np.uint16


def rescale(samples: Samples, maxval: int, new_maxval: int) -> Samples:
    """Stretch samples to another white level, rounding to the nearest."""
    if maxval == new_maxval:
        return samples
    return look_up(np.rint(np.arange(maxval + 1) / maxval * new_maxval).astype(sample_type(new_maxval)), samples)
