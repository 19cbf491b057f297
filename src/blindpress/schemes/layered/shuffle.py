"""Where each sample of a pass lies among the slots of its codewords, for whoever runs a model.

`swaps` defines the order. Containers of version 1 had another, which is only ever read.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar.words import Words
from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.arrays import Indices
from blindpress.schemes.layered.swaps import SwapNetwork

_DRAWS_AT_ONCE = 1 << 16


class Shuffle(Protocol):
    def slots(self, size: int) -> Indices:
        """Return the slot of each of `size` samples in raster order. The array is valid until the next call."""


class SwapShuffle:
    """Finds the slots by running a swap network backwards on their numbers."""

    def __init__(self, network_of: Callable[[int], SwapNetwork]) -> None:
        self._network_of = network_of

    def slots(self, size: int) -> Indices:
        network, slots = self._network_of(size), np.arange(size, dtype=np.uint32)
        if len(network.order):
            _unmix(slots, network.order, np.cumsum(network.distances), network.masks)
        slots[network.sources] = slots[network.targets]
        return slots


@kernel
def _unmix(slots: Indices, order: NDArray[np.int64], turns: NDArray[np.int64], masks: tuple[Words, ...]) -> None:
    """Undo the rounds, then the order of the words. Round ``r`` sees the second half as if turned by ``turns[r]``."""
    half = 32 * len(order)
    first, second, turn = slots[:half].copy(), np.empty(half, np.uint32), turns[-1] % half
    for place in range(half):
        second[place] = place - turn + (2 * half if place < turn else half)
    for done in range(len(masks) - 1, -1, -1):
        mask, partner = masks[done].view(np.uint32), turns[done] % half
        for run in range(half // 32):
            if partner + 32 <= half:
                chosen = simd.splat(mask[run], 32)
                ours, theirs = simd.load(first, 32 * run, 32), simd.load(second, partner, 32)
                change = (ours ^ theirs) & (0 - ((chosen >> simd.lane_numbers(chosen)) & 1))
                simd.store(first, 32 * run, ours ^ change)
                simd.store(second, partner, theirs ^ change)
            else:
                for lane in range(32):
                    if (mask[run] >> lane) & 1:
                        one, other = 32 * run + lane, (partner + lane) % half
                        first[one], second[other] = second[other], first[one]
            partner += 32 if partner + 32 < half else 32 - half
    for word in range(half // 64):
        simd.store(slots, 64 * order[word], simd.load(first, 64 * word, 64))
        simd.store(slots, 64 * order[half // 64 + word], simd.load(second, 64 * word, 64))


class FisherYates:
    """The order of version 1, for sizes up to `capacity`. ``random_bytes(size, offset)`` gives its secret stream.

    The permutation of size ``n`` is the first ``n`` steps of the inside-out Fisher-Yates shuffle. Each step can be
    undone, so passes of nearly equal sizes share the work.
    """

    def __init__(self, random_bytes: Callable[[int, int], NDArray[np.uint8]], capacity: int) -> None:
        self._random_bytes = random_bytes
        self._slots = np.empty(capacity, np.uint32)
        self._size = 0

    def slots(self, size: int) -> Indices:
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


@kernel
def members_of(slots: Indices, first: int, stop: int) -> tuple[Indices, Indices]:
    """Return what `partition` would of the one part that has the slots from `first` up to `stop`."""
    indices, places, count = np.empty(stop - first, np.uint32), np.empty(stop - first, np.uint32), stop - first
    for start in range((len(slots) - 1) & -64, -1, -64):
        if start + 64 <= len(slots):
            inside = simd.bitmask(simd.load(slots, start, 64) - first < stop - first)  # Lower slots wrap around.
        else:
            inside = np.uint64(0)
            for lane in range(len(slots) - start):
                inside |= np.uint64(first <= slots[start + lane] < stop) << np.uint64(lane)
        while inside:
            bit, count = np.uint64(63) - simd.leading_zeros(inside), count - 1
            index, inside = np.uint64(start) + bit, inside ^ (np.uint64(1) << bit)
            indices[np.uint64(count)], places[np.uint64(count)] = index, slots[index] - first
    return indices, places
