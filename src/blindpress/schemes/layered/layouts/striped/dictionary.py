"""The finished rows of a page, and what the like places among them say of a pixel that is still unknown."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.arrays import Indices, put, take
from blindpress.schemes.layered.layouts.pyramid.canvas import MARGIN, Canvas, Rows
from blindpress.schemes.layered.layouts.pyramid.layout import PHASES
from blindpress.schemes.layered.layouts.striped import windows
from blindpress.schemes.layered.layouts.striped.layout import TILE, Stripes
from blindpress.schemes.layered.layouts.striped.search import search
from blindpress.schemes.layered.layouts.striped.windows import ABOVE, COLUMNS, LEFT, MATCHES, ROWS, Words
from blindpress.schemes.layered.nn.fixed import ONE, exp2, log2
from blindpress.schemes.layered.nn.network import Matrix

INPUTS = 32

# By level, how many rows and columns each way are close to a pixel, and near it.
_REACHES = ((2, 2), (6, 5)), ((4, 4), (10, 7))
# In each weighting, what a differing pixel costs a match in Q8 bits: if close, if near, and if in the same glyph.
_WEIGHTINGS = np.array([(128, 96, 112), (256, 128, 16), (0, 24, 40), (0, 16, 768)], np.int32)
# The bits of a square of 5 x 5, but for its corners and its centre.
_CENTRE = 12
_AROUND = np.array([1 << bit for bit in range(25) if bit not in (0, 4, _CENTRE, 20, 24)] + 12 * [0], np.int32)
_INK, _PAPER, _COST = 20, 24, 28


@functools.cache
def _surroundings(level: int) -> Words:
    """Return masks of shape (row in a tile, column in it, close or near, `ROWS`)."""
    row, column, down, across = np.ogrid[:TILE, :TILE, -ABOVE : ROWS - ABOVE, -LEFT : COLUMNS - LEFT]
    shapes = [(abs(down - row) <= rows) & (abs(across - column) <= columns) for rows, columns in _REACHES[level]]
    return windows.mask(np.stack(shapes, axis=2))


class Dictionary:
    """Keeps a list of matches for each tile. It also copies each pixel of level 1 to the canvas of level 0, `fine`."""

    inputs = INPUTS

    def __init__(self, fine: Canvas) -> None:
        self._fine, self._finished, self._step = fine.padded[0], np.zeros(0, np.int64), -1
        rows, columns = (-(-side // TILE) for side in fine.inside.shape[1:])
        self._words = np.zeros((columns + 2, TILE * rows + ROWS), np.int32)
        self._places = np.zeros((rows, columns, MATCHES), np.int32)

    def add(self, tile_rows: Rows) -> None:
        """Take in rows of tiles that have been finished."""
        self._finished = np.union1d(self._finished, tile_rows)
        _pack(self._fine, tile_rows, self._words)

    def begin(self, canvas: Canvas, current: Stripes, rows: Rows) -> None:
        """Get ready for some `rows` of a phase, whose blank pixels are painted on `canvas`."""
        self._canvas, self._level, (top, left) = canvas.padded[0], current.level, PHASES[current.phase]
        lines = 2 * rows + top
        if current.level:
            self._fine[MARGIN + 2 * lines, MARGIN + 2 * left : -MARGIN : 4] = canvas.inside[0, lines, left::2]
        if len(self._finished) and current.phase < 2:  # The last phase gains little from a search of its own.
            self._step, tile_rows = -self._step, np.unique((lines << current.level) // TILE)
            search(self._fine, self._words, self._finished, current, tile_rows, self._places, self._step)

    def describe(self, positions: Indices, inputs: Matrix) -> None:
        if len(self._finished):
            state = self._fine, self._words, self._places, _surroundings(self._level)
            _describe(*state, self._on_fine(positions), inputs)
        else:
            inputs[:, -INPUTS:] = 0

    def paint(self, positions: Indices) -> None:
        if self._level:
            put(self._fine.ravel(), self._on_fine(positions), take(self._canvas.ravel(), positions))

    def _on_fine(self, positions: Indices) -> Indices:
        return _doubled(positions, self._canvas.shape[1], self._fine.shape[1]) if self._level else positions


@kernel
def _doubled(positions: Indices, width: int, fine_width: int) -> Indices:
    doubled = np.empty_like(positions)
    for i in range(len(positions)):
        row, column = positions[i] // np.uint32(width), positions[i] % np.uint32(width)
        doubled[i] = (2 * row - MARGIN) * fine_width + 2 * column - MARGIN
    return doubled


@kernel
def _pack(canvas: NDArray[np.int8], tile_rows: Rows, words: Words) -> None:
    """Write words from group 1 on, so that the place 0 stands for no match."""
    for tile_row in tile_rows:
        for row in range(TILE * tile_row, TILE * (tile_row + 1)):
            for group in range(1, len(words) - 1):
                left = MARGIN + TILE * (group - 1) - LEFT
                ink = np.int64(simd.bitmask(simd.load(canvas, (MARGIN + row) * canvas.shape[1] + left, 32) > 0))
                words[group, ABOVE + row] = (ink & ((1 << min(canvas.shape[1] - left, 31)) - 1)) | (1 << 31)


@kernel
def _describe(
    canvas: Any, words: Words, places: Words, surroundings: Words, positions: Indices, inputs: Matrix
) -> None:
    """Give the weighted mean of the pixels around the matches, then each weighting's ink, paper and least cost."""
    own, flat = np.empty(2 * ROWS, np.int32), words.ravel()
    found, summary = np.empty((5, MATCHES), np.int32), np.zeros(INPUTS, np.int32)
    for i in range(len(positions)):
        row = np.int64(positions[i] // np.uint32(canvas.shape[1])) - MARGIN
        column = np.int64(positions[i] % np.uint32(canvas.shape[1])) - MARGIN
        down, across = row & 7, column & 7
        windows.read_own(canvas, row - down, column - across, own)
        for match in range(MATCHES):
            place, square = places[row >> 3, column >> 3, match], 0
            different, in_glyph = windows.compare(words, place, own, LEFT + across, LEFT + across)
            for reach in range(2):
                within = simd.load(surroundings, (2 * (TILE * down + across) + reach) * ROWS, ROWS)
                found[reach, match] = windows.count(different & within)
            for line in range(5):
                word = flat[np.uint64((place >> 3) + ABOVE + down - 2 + line)]
                square |= ((word >> ((place & 7) + LEFT + across - 2)) & 31) << (5 * line)
            found[2, match], found[3, match] = windows.count(in_glyph), square

        is_ink = (simd.load(found, 3 * MATCHES, MATCHES) & (1 << _CENTRE)) != 0
        for weighting in range(3, -1, -1):
            costs = simd.splat(np.int32(0), MATCHES)
            for kind in range(3):
                costs += simd.load(found, kind * MATCHES, MATCHES) * _WEIGHTINGS[weighting, kind]
            weights = exp2(simd.maximum(simd.least(costs) - costs, -16 * ONE) + 12 * ONE)
            summary[_INK + weighting] = 32 + simd.total(simd.where(is_ink, weights, 0))
            summary[_PAPER + weighting] = 32 + simd.total(simd.where(is_ink, 0, weights))
            summary[_COST + weighting] = 128 + simd.least(costs)
        simd.store(found, 4 * MATCHES, 255 * weights // simd.total(weights))
        mean = simd.splat(np.int32(-128), INPUTS)
        for match in range(MATCHES):
            is_set = (simd.load(_AROUND, 0, INPUTS) & found[3, match]) != 0
            mean += simd.where(is_set, simd.splat(found[4, match], INPUTS), 0)
        lanes, logs = simd.lane_numbers(mean), log2(simd.maximum(simd.load(summary, 0, INPUTS), 1)) - 9 * ONE
        described = simd.where(lanes < _INK, mean, simd.where(lanes < _COST, logs >> 2, logs >> 1))
        simd.store(inputs, (i + 1) * inputs.shape[1] - INPUTS, simd.convert(described, np.int16))
