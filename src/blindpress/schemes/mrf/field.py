"""The Markov field's half of sum-product decoding."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.ldpc.graph import LIFT
from blindpress.codes.ldpc.parity import KNOWN, reply
from blindpress.native.jit import kernel
from blindpress.native.simd import load, store

REACH = 2
"""The most rows or columns between two coupled pixels."""


class Coupling(NamedTuple):
    """Each pixel equals the one this many rows down and columns right, with LLR `strength`."""

    rows: int
    columns: int
    strength: int


class Field:
    """The beliefs of a grid of pixels, and the messages that their couplings last sent.

    Rows lie end to end with a gap between them, so coupled pixels are a fixed distance apart and a vector covers 32
    positions whatever the width. A coupling that leaves the grid has no strength.

    Parameters
    ----------
    pixels : ndarray of uint8, shape (height, width)
        The values of the pixels that are `known`.
    prior : int
        The LLR of every other pixel.
    """

    def __init__(
        self, couplings: tuple[Coupling, ...], pixels: NDArray[np.uint8], known: NDArray[np.bool_], prior: int
    ) -> None:
        self._height, self._width = pixels.shape
        self._stride = self._width + REACH
        self._margin = LIFT * (REACH * (self._stride + 1) // LIFT + 2)
        self.beliefs, inside, support = np.zeros((3, 2 * self._margin + self._height * self._stride), np.int16)
        self.grid[:] = np.where(known, np.int16(KNOWN) - np.int16(2 * KNOWN) * pixels, np.int16(prior))
        self._as_grid(inside)[:] = -1
        distances = np.array([each.rows * self._stride + each.columns for each in couplings])
        strengths = np.array([each.strength for each in couplings], np.int16)
        backward, forward = np.zeros((2, len(couplings), len(inside)), np.int16)
        self._state = (inside, support, backward, forward, distances, strengths, self._margin)

    @property
    def grid(self) -> NDArray[np.int16]:
        """The beliefs, as a view of shape (height, width)."""
        return self._as_grid(self.beliefs)

    def locate(self, raster_places: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """Turn positions in raster order into positions in `beliefs`."""
        return raster_places + raster_places // self._width * REACH + self._margin

    def sweep(self) -> None:
        """Update all the messages at once, and the beliefs with them."""
        _sweep(self.beliefs, *self._state)

    def _as_grid(self, flat: NDArray[np.int16]) -> NDArray[np.int16]:
        return flat[self._margin : -self._margin].reshape(self._height, self._stride)[:, : self._width]


@kernel
def _sweep(
    beliefs: NDArray[np.int16],
    inside: NDArray[np.int16],
    support: NDArray[np.int16],
    backward: NDArray[np.int16],
    forward: NDArray[np.int16],
    distances: NDArray[np.int64],
    strengths: NDArray[np.int16],
    margin: int,
) -> None:
    """Apply equations (19) and (23). Both messages of a coupling are stored at its first pixel.

    Couplings only look ahead, so a belief can change as soon as its own couplings are done. That is done for a
    few thousand pixels at a time, which are still in the cache.

    Parameters
    ----------
    inside : ndarray of int16, with the shape of `beliefs`
        All ones at a pixel, and zero in the gaps and margins.
    support : ndarray of int16, with the shape of `beliefs`
        The sum of the couplings' last messages to each pixel.
    backward, forward : ndarray of int16, shape (couplings, len(beliefs))
        The last message to each coupling's first pixel, and to its second.
    """
    size, batch = len(beliefs), 64 * LIFT
    for start in range(margin, size - margin, batch):
        stop = min(start + batch, size - margin)
        for kind in range(len(distances)):
            for at in range(start, stop, LIFT):
                ahead, slot = at + distances[kind], kind * size + at
                strength = load(inside, at, LIFT) & load(inside, ahead, LIFT) & strengths[kind]
                from_here = load(beliefs, at, LIFT) - load(backward, slot, LIFT)
                from_ahead = load(beliefs, ahead, LIFT) - load(forward, slot, LIFT)
                store(backward, slot, reply(strength, from_ahead))
                store(forward, slot, reply(strength, from_here))
        for at in range(start, stop, LIFT):
            summed = load(backward, at, LIFT) + load(forward, at - distances[0], LIFT)
            for kind in range(1, len(distances)):
                slot = kind * size + at
                summed += load(backward, slot, LIFT) + load(forward, slot - distances[kind], LIFT)
            store(beliefs, at, load(beliefs, at, LIFT) + summed - load(support, at, LIFT))
            store(support, at, summed)
