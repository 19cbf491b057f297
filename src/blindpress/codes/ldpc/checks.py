"""The code's half of sum-product decoding."""

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.ldpc.graph import LIFT, Graph, row_parity, words_for
from blindpress.codes.ldpc.parity import KNOWN, STRONGEST, replies
from blindpress.native.jit import kernel
from blindpress.native.simd import bitmask, lane_numbers, load, permute, splat, store


class Checks:
    """The checks of a code with their syndrome, and the messages that they last sent.

    The bits' beliefs (the sums of all messages to them) belong to the caller, so other factors can work on them
    between sweeps.

    Parameters
    ----------
    syndrome : ndarray of uint8, shape (32 * rows,)
        The bits that the checks must equal.
    places : ndarray of uint32, shape (n,)
        Where each bit of the code has its belief.
    """

    def __init__(self, graph: Graph, syndrome: NDArray[np.uint8], places: NDArray[np.uint32]) -> None:
        self._words = np.empty(words_for(len(places)), np.uint32)
        widest = LIFT * np.diff(graph.starts).max()
        self._state = (
            *graph,
            places,
            np.where(syndrome, np.int16(-STRONGEST), np.int16(STRONGEST)),
            np.zeros(LIFT * len(graph.columns), np.int16),
            np.full(LIFT * len(self._words), KNOWN, np.int16),
            self._words,
            np.empty(widest, np.int16),
            np.empty(2 * widest, np.int16),
        )
        self._size = len(places)

    def sweep(self, beliefs: NDArray[np.int16]) -> int:
        """Update each row's messages in turn, and `beliefs` with them. Return how many checks then fail."""
        return _sweep(beliefs, *self._state)

    def decisions(self) -> NDArray[np.uint8]:
        """Return the likelier value of each bit after the last sweep."""
        return np.unpackbits(self._words.view(np.uint8), count=self._size, bitorder="little")


@kernel
def _sweep(
    beliefs: NDArray[np.int16],
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    shifts: NDArray[np.uint8],
    places: NDArray[np.uint32],
    strengths: NDArray[np.int16],
    messages: NDArray[np.int16],
    ordered: NDArray[np.int16],
    words: NDArray[np.uint32],
    exchanged: NDArray[np.int16],
    partial: NDArray[np.int16],
) -> int:
    """Run one layered iteration, and count the failing checks.

    Parameters
    ----------
    strengths : ndarray of int16, shape (32 * rows,)
        Negative where a check must equal 1.
    messages : ndarray of int16, shape (32 * edges,)
        What each check last sent through each of its edges.
    ordered : ndarray of int16, shape (32 * columns,)
        Room for the beliefs in the code's order, followed by known zeros.
    words : ndarray of uint32, shape (columns,)
        Receives the likelier value of each bit.
    exchanged, partial : ndarray of int16
        Scratch for `replies`.
    """
    for bit in range(len(places)):
        ordered[bit] = beliefs[places[bit]]
    lanes = lane_numbers(splat(np.int16(0), LIFT))
    for row in range(len(starts) - 1):
        first, degree = starts[row], starts[row + 1] - starts[row]
        for index in range(degree):
            edge = first + index
            belief = permute(load(ordered, LIFT * columns[edge], LIFT), lanes + shifts[edge])
            store(exchanged, LIFT * index, belief - load(messages, LIFT * edge, LIFT))
        replies(load(strengths, LIFT * row, LIFT), exchanged, partial, degree)
        for index in range(degree):
            edge, message = first + index, load(exchanged, LIFT * index, LIFT)
            change = permute(message - load(messages, LIFT * edge, LIFT), lanes - shifts[edge])
            store(ordered, LIFT * columns[edge], load(ordered, LIFT * columns[edge], LIFT) + change)
            store(messages, LIFT * edge, message)
    for bit in range(len(places)):
        beliefs[places[bit]] = ordered[bit]

    for column in range(len(words)):
        words[column] = bitmask(load(ordered, LIFT * column, LIFT) < 0)
    failing = 0
    for row in range(len(starts) - 1):
        wanted = np.int64(bitmask(load(strengths, LIFT * row, LIFT) < 0))
        wrong = row_parity(starts, columns, shifts, words, row) ^ wanted
        while wrong:
            wrong &= wrong - 1
            failing += 1
    return failing
