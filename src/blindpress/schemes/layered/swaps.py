"""The secret order in which the samples of a pass fill its codewords: a keyed swap network, in NumPy alone.

Shuffling gives every codeword a fair sample of the page, which the code needs. Keeping the order secret stops the
relay from learning anything about one region of the page from the length of one segment.

The network works on bit planes, 64 samples to a word, in three steps:

1. The last few slots, which would not fill a pair of words, draw their samples by steps of Fisher-Yates.
2. The words are put in a uniformly random order, after which no slot is tied to a region of the page.
3. Rounds break up the words. Each turns the second half by a secret number of bits, and then swaps the halves wherever
   a fresh mask has a one (compare swap-or-not: Hoang, Morris and Rogaway, CRYPTO 2012). Two samples of a word stay
   together with probability ``2**-ROUNDS``.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from blindpress.codes.polar.words import Words

ROUNDS = 8

_PAIR_BITS = 128
_BYTES_AT_ONCE = 90_000  # Small planes go through the rounds together, as long as they fit the processor's cache.
_FEW_SAMPLES = 1 << 14
_PLANE_WEIGHTS = 1 << np.arange(8, dtype=np.uint8)[:, None]
_SHIFTS = [np.array(count, np.uint64) for count in range(65)]  # NumPy takes an array sooner than an int.


def draws_needed(size: int) -> int:
    return _PAIR_BITS + ROUNDS + (ROUNDS + 1) * (size // _PAIR_BITS) + 1


class SwapNetwork:
    """The shuffle of `size` samples that follows from secret `draws`, of which there are at least `draws_needed`.

    Attributes
    ----------
    sources, targets
        The samples that the first step moves, and where to.
    order
        For each word after the second step, which it was before.
    distances, masks
        Of each round. A mask has a word to spare.
    """

    def __init__(self, draws: Words, size: int) -> None:
        self.size, (half, rest) = size, divmod(size, _PAIR_BITS)
        others = draws[:rest] % np.arange(size, size - rest, -1, dtype=np.uint64)
        occupants: dict[int, int] = {}
        for last, other in zip(range(size - 1, -1, -1), others.tolist(), strict=False):
            occupants[last], occupants[other] = occupants.get(other, other), occupants.get(last, last)
        self.sources, self.targets = np.array([list(occupants.values()), list(occupants)], np.intp)
        distances, draws = draws[_PAIR_BITS : _PAIR_BITS + ROUNDS], draws[_PAIR_BITS + ROUNDS :]
        self.distances: list[int] = (distances % (64 * half or 1)).tolist()
        ranked = (draws[:half].view("<u4").astype(np.int64) << 31) | np.arange(2 * half)
        ranked.sort()
        self.order = ranked & ((1 << 31) - 1)
        self.masks = tuple(draws[half * number :][: half + 1] for number in range(1, ROUNDS + 1))

    def planes(self, passes: Iterable[tuple[NDArray[Any], int]]) -> Iterator[Words]:
        """Yield the shuffled bit planes, from the lowest up, of passes that are given as their values and depth.

        They come a few at a time, one to a row.
        """
        batch: list[NDArray[np.uint8]] = []
        for block in itertools.chain.from_iterable(itertools.starmap(self._packed, passes)):
            batch.append(block)
            if sum(each.size for each in batch) >= _BYTES_AT_ONCE:
                yield self._shuffled(batch)
                batch = []
        if batch:
            yield self._shuffled(batch)

    def _shuffled(self, blocks: list[NDArray[np.uint8]]) -> Words:
        planes = np.zeros((sum(map(len, blocks)), -(-self.size // 64)), "<u8")
        np.concatenate(blocks, out=planes.view(np.uint8)[:, : -(-self.size // 8)])
        if len(self.order):
            self._mix(planes)
        return planes

    def _packed(self, values: NDArray[Any], depth: int) -> Iterator[NDArray[np.uint8]]:
        for lowest in range(0, depth, 8):
            flat = _low_bytes(values >> lowest if lowest else values)
            flat[self.targets] = flat[self.sources]
            weights, step = _PLANE_WEIGHTS[: depth - lowest], -(-8 * _BYTES_AT_ONCE // self.size)
            for first in range(0, len(weights), step):
                chosen = flat & weights[first : first + step] if depth > 1 else flat[None]
                yield np.packbits(chosen, axis=1, bitorder="little")

    def _mix(self, planes: Words) -> None:
        """Take the second and third steps. Each row of a half has a spare word, so most steps take all rows as one."""
        half = len(self.order) // 2
        rows = np.zeros((4, len(planes), half + 1), np.uint64)
        halves = rows[:2, :, :half].swapaxes(0, 1)
        halves[:] = planes.take(self.order, axis=1).reshape(halves.shape)
        (_, source, target, masked), (first, second, turned, change) = rows, rows.reshape(4, -1)
        following, carried = turned[1:], change[:-1]
        for distance, mask in zip(self.distances, self.masks, strict=True):
            word, bit = divmod(distance, 64)
            target[:, : half - word], target[:, half - word :] = source[:, word:half], source[:, : word + 1]
            np.right_shift(turned, _SHIFTS[bit], second)
            np.left_shift(following, _SHIFTS[64 - bit], carried)  # NumPy defines a shift by 64: it gives 0.
            second |= change
            np.bitwise_xor(first, second, change)
            masked &= mask
            first ^= change
            second ^= change
        planes[:, :half], planes[:, half : 2 * half] = halves[:, 0], halves[:, 1]


def _low_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Copy the low byte of each value into a flat array.

    NumPy narrows adjacent words five times as fast as it gathers bytes, so every second byte is read as a word.
    """
    flat = np.empty(values.shape, np.uint8)
    if values.itemsize == 1 and values.strides[1] == 2 and values.size >= _FEW_SAMPLES:
        rows, columns = values.shape  # The last column is left out, as its word would reach past the array.
        pairs = as_strided(values, (rows, columns - 1, 2), (*values.strides, 1), writeable=False).view("<u2")
        flat[:, :-1], flat[:, -1] = pairs[..., 0], values[:, -1]
    else:
        flat[:] = values
    return flat.reshape(-1)
