"""The secret order in which the samples of a pass fill its codewords.

Shuffling gives every codeword a fair sample of the page, which the code needs. Keeping the order secret stops the
relay from learning anything about one region of the page from the length of one segment.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native.jit import kernel
from blindpress.schemes.layered.arrays import Indices

_DRAWS_AT_ONCE = 1 << 16


class Shuffle:
    """Permutations of every size from one stream of random bytes.

    The permutation of size ``n`` is the first ``n`` steps of the inside-out Fisher-Yates shuffle. Each step can be
    undone, so passes of nearly equal sizes share the work.

    Parameters
    ----------
    random_bytes : callable
        ``random_bytes(size, offset)`` returns that part of the stream.
    capacity : int
        The largest size that will be asked for.
    """

    def __init__(self, random_bytes: Callable[[int, int], NDArray[np.uint8]], capacity: int) -> None:
        self._random_bytes = random_bytes
        self._slots = np.empty(capacity, np.uint32)
        self._size = 0

    def slots(self, size: int) -> Indices:
        """Return the slot of each of `size` samples in raster order. The array is valid until the next call."""
        while self._size != size:
            target = min(max(size, self._size - _DRAWS_AT_ONCE), self._size + _DRAWS_AT_ONCE)
            first, last = sorted((self._size, target))
            draws = self._random_bytes(4 * (last - first), 4 * first).view("<u4")
            _take_steps(self._slots, first, draws, target < self._size)
            self._size = target
        return self._slots[:size]


@kernel
def _take_steps(slots: Indices, first: int, draws: Indices, undo: bool) -> None:
    for count in range(len(draws)):
        draw = np.uint64(len(draws) - 1 - count if undo else count)
        step = np.uint64(first) + draw
        other = (draws[draw] * (step + np.uint64(1))) >> np.uint64(32)
        if undo:
            slots[other] = slots[step]
        else:
            slots[step] = slots[other]
            slots[other] = step


@kernel
def scatter(lattice: NDArray[Any], slots: Indices, shuffled: NDArray[Any]) -> None:
    """Put each sample of `lattice`, of shape (rows, columns), in its slot of the flat `shuffled`."""
    rows, columns = lattice.shape
    for row in range(rows):
        samples, row_slots = lattice[row], slots[row * columns :]
        for column in range(columns):
            shuffled[row_slots[column]] = samples[column]


@kernel
def gather(shuffled: NDArray[Any], slots: Indices, lattice: NDArray[Any]) -> None:
    """Undo `scatter`."""
    rows, columns = lattice.shape
    for row in range(rows):
        samples, row_slots = lattice[row], slots[row * columns :]
        for column in range(columns):
            samples[column] = shuffled[row_slots[column]]


@kernel
def partition(slots: Indices, starts: NDArray[np.int64], grain_bits: int) -> tuple[Indices, Indices]:
    """Sort samples into the parts whose slots begin at `starts`, keeping each part in raster order.

    Every start is a multiple of ``2**grain_bits``.

    Returns
    -------
    indices, places : ndarray of uint32, of the shape of `slots`
        The raster index of each member of the first part, then of the second, and so on; and its slot within its part.
    """
    indices, places = np.empty_like(slots), np.empty_like(slots)
    part_of_grain, part = np.empty((len(slots) >> grain_bits) + 1, np.uint32), 0
    for grain in range(len(part_of_grain)):
        part += part + 1 < len(starts) and starts[part + 1] == (grain << grain_bits)
        part_of_grain[grain] = part
    ends = starts.astype(np.uint64)
    for index in range(len(slots)):
        owner = part_of_grain[slots[index] >> np.uint32(grain_bits)]
        indices[ends[owner]], places[ends[owner]] = index, slots[index] - starts[owner]
        ends[owner] += np.uint64(1)
    return indices, places
