"""Template matching finds places on a document that look like a pixel's surroundings: the same glyph, rule or screen.

A match an odd number of rows or columns away has known pixels just where this place has unknown ones, so a list is
kept for each parity of the distance. The search is coherency-sensitive hashing (Korman and Avidan, 2011): a tile tries
the places that hash as it does, and those that served the tiles beside it.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.native.workers import Workers
from blindpress.schemes.layered.arrays import Indices
from blindpress.schemes.layered.layouts.pyramid.canvas import MARGIN, Canvas
from blindpress.schemes.layered.layouts.pyramid.layout import Lattice
from blindpress.schemes.layered.nn.fixed import ONE, exp2, log2
from blindpress.schemes.layered.nn.network import Matrix

INPUTS = 96

_TILE, _WINDOW, _BORDER = 8, 24, 24
_SQUARE = _TILE * _TILE
_PARITIES, _KEPT = 4, 8
_MATCHES = _PARITIES * _KEPT
_PROBES, _WAYS = 24, 4
_KNOWN, _GUESSED = 64, 48  # The greatest magnitudes in the image of a pixel that is known, and of one that is not.
_FARTHEST = 1 << 28
_CENTRE = 3  # The row and the column of a pixel in the square around it.

# Differences count for less towards the edge of a window. Zeros pad a row to a whole vector.
_TILE_RAMP = np.array([1, 1, 2, 2, 3, 3, *12 * [4], 3, 3, 2, 2, 1, 1, *8 * [0]], np.int16)
_PIXEL_RAMP = np.array([1, 2, 3, 3, 3, 2, 1, 0], np.int16)
_TILE_WEIGHTS, _PIXEL_WEIGHTS = np.outer(_TILE_RAMP[:_WINDOW], _TILE_RAMP), np.outer(_PIXEL_RAMP, _PIXEL_RAMP)
# In each weighting, a match's weight halves for every 2**(8 + shift) of distance between the tiles, and the pixels.
_WEIGHTINGS = ((12, 9), (12, 31), (11, 10), (13, 8))


class TemplateMatcher:
    """The matches of every tile of a level, as offsets in an image of it whose unknown pixels are estimated."""

    inputs = INPUTS

    def __init__(self, canvas: Canvas, workers: Workers) -> None:
        self._canvas, self._workers = canvas, workers
        self._tiles = rows, columns = tuple(-(-side // _TILE) for side in canvas.inside.shape[1:])
        self._image = np.zeros((rows * _TILE + 2 * _BORDER, columns * _TILE + 2 * _BORDER), np.int8)
        self._offsets, self._distances = np.zeros((2, _PARITIES, rows * columns, _KEPT), np.int32)

    def search(self, current: Lattice, uncertain: NDArray[np.bool_], sweeps: int) -> None:
        """Improve the lists of the tiles that hold an `uncertain` pixel of a pass, as it begins."""
        _draw(self._canvas.padded[0], self._image)
        rows, columns = np.divmod(np.flatnonzero(uncertain), current.columns)
        tiles = np.unique(rows // (_TILE // 2) * self._tiles[1] + columns // (_TILE // 2))
        for sweep in range(sweeps):
            ordered = tiles[:: -1 if sweep % 2 else 1].copy()
            keys = _hash(self._image, ordered, sweeps * current.phase + sweep)
            bests = np.take_along_axis(self._offsets, self._distances.argmin(2, keepdims=True), 2)[..., 0]
            state = self._image, ordered, keys, bests, self._offsets, self._distances
            self._workers.map(functools.partial(_sweep, *state, sweep), range(_PARITIES))

    def describe(self, positions: Indices, inputs: Matrix) -> None:
        _describe(self._image, self._canvas.padded.shape[2], positions, self._offsets, self._distances, inputs)

    def paint(self, positions: Indices) -> None:
        _paint(self._canvas.padded[0], positions, self._image)


@kernel
def _draw(canvas: NDArray[np.int8], image: NDArray[np.int8]) -> None:
    """Copy what is known, and estimate the rest from its known neighbours. Both have shape (rows, columns)."""
    for row in range(MARGIN, len(canvas) - MARGIN):
        for column in range(MARGIN, canvas.shape[1] - MARGIN):
            total = weight = 0
            for down in range(-1, 2):
                for across in range(-1, 2):
                    pixel = canvas[row + down, column + across] * (2 - abs(down)) * (2 - abs(across))
                    total, weight = total + pixel, weight + abs(pixel)
            shade = _KNOWN * canvas[row, column] if canvas[row, column] else _GUESSED * total // weight
            image[row + _BORDER - MARGIN, column + _BORDER - MARGIN] = shade


@kernel
def _paint(canvas: NDArray[np.int8], positions: Indices, image: NDArray[np.int8]) -> None:
    for position in positions:
        row, column = divmod(position, canvas.shape[1])
        image[row + _BORDER - MARGIN, column + _BORDER - MARGIN] = _KNOWN * canvas[row, column]


@inline
def _corner(image: NDArray[np.int8], tile: int) -> int:
    row, column = divmod(tile, (image.shape[1] - 2 * _BORDER) // _TILE)
    return int((_BORDER + _TILE * row) * image.shape[1] + _BORDER + _TILE * column)


@inline
def _square(image: NDArray[np.int8], corner: int) -> Any:
    """Read eight rows of eight pixels."""
    rows = simd.lane_numbers(simd.splat(np.int64(0), 8)) * image.shape[1]
    return simd.convert(simd.gather_runs(image, corner, rows, 8), np.int16)


@kernel
def _hash(image: NDArray[np.int8], tiles: NDArray[np.int64], round_number: int) -> NDArray[np.uint16]:
    """Return keys of shape (tiles, 8, 8), from the ink at a few places around each pixel that change every round."""
    keys = np.empty((len(tiles), _TILE, _TILE), np.uint16)
    for i in range(len(tiles)):
        key, corner = simd.splat(np.uint16(0), _SQUARE), _corner(image, tiles[i])
        for probe in range(round_number * _PROBES, (round_number + 1) * _PROBES):
            row, column = (((probe * 49472) & 0xFFFF) * 20) >> 16, (((probe * 37345) & 0xFFFF) * 20) >> 16
            inked = _square(image, corner + (row - 6) * image.shape[1] + column - 6) >= 0
            key = (key + simd.convert(inked, np.uint16)) * 0x9E3B
        simd.store(keys, i * _SQUARE, key)
    return keys


@inline
def _distance(image: NDArray[np.int8], corner: int, offset: int) -> Any:
    """Sum the weighted squares of the differences between the windows around a tile and around a match."""
    sums, width, reach = simd.splat(np.int32(0), 16), image.shape[1], (_WINDOW - _TILE) // 2
    for row in range(_WINDOW):
        at = corner + (row - reach) * width - reach
        here, there = simd.load(image, at, 32), simd.load(image, at + offset, 32)
        gap = simd.convert(here, np.int16) - simd.convert(there, np.int16)
        sums += simd.dot_pairs(gap * simd.load(_TILE_WEIGHTS, 32 * row, 32), gap)
    return simd.total(sums)


@inline
def _consider(image: NDArray[np.int8], corner: int, offset: Any, offsets: Any, distances: Any, at: int) -> None:
    """Let a place take that of the first of the worst in the list at `at`, if it is new, inside and closer."""
    is_inside = _TILE * (image.shape[1] + 1) <= corner + offset < image.size - _BORDER * image.shape[1]
    listed, known = simd.load(offsets, at, _KEPT), simd.load(distances, at, _KEPT)
    if offset and is_inside and not simd.bitmask(listed == offset):
        distance = _distance(image, corner, offset)
        if distance < simd.greatest(known):
            lanes = simd.lane_numbers(known)
            worst = lanes == simd.least(simd.where(known == simd.greatest(known), lanes, _KEPT))
            simd.store(offsets, at, simd.where(worst, offset, listed))
            simd.store(distances, at, simd.where(worst, distance, known))


@kernel
def _sweep(
    image: Any, tiles: Any, keys: Any, bests: Any, offsets: Any, distances: Any, sweep: int, parity: int
) -> None:
    """Go through the tiles, improving their lists of one parity.

    `keys` has shape (len(tiles), 8, 8), `bests` (parities, all tiles), and the lists (parities, all tiles, `_KEPT`).
    """
    width, offsets, distances = image.shape[1], offsets[parity], distances[parity]
    across, back = (width - 2 * _BORDER) // _TILE, 1 if sweep % 2 else -1
    recent, candidates = np.zeros((1 << 16, _WAYS), np.int32), np.empty(2 * _KEPT + _WAYS + 4, np.int64)
    for i, tile in enumerate(tiles):
        corner = _corner(image, tile)
        for kept in range(_KEPT if sweep == 0 else 0):
            distances[tile, kept] = _distance(image, corner, offsets[tile, kept]) if offsets[tile, kept] else _FARTHEST
        for kept in range(_KEPT):
            candidates[kept] = offsets[(tile + back) % len(offsets), kept]
            candidates[_KEPT + kept] = offsets[(tile + back * across) % len(offsets), kept]
        for way in range(_WAYS):
            candidates[2 * _KEPT + way] = recent[keys[i, 0, 0], way] - corner
        beside, above = bests[parity ^ 1, tile], bests[parity ^ 2, tile]
        candidates[-4], candidates[-3] = (beside - 1, beside + 1) if beside else (0, 0)
        candidates[-2], candidates[-1] = (above - width, above + width) if above else (0, 0)
        for offset in candidates:
            _consider(image, corner, offset, offsets, distances, tile * _KEPT)
        for row in range(parity >> 1, _TILE, 2):
            for column in range(parity & 1, _TILE, 2):
                key = keys[i, row, column]
                for way in range(_WAYS - 1, 0, -1):
                    recent[key, way] = recent[key, way - 1]
                recent[key, 0] = corner + row * width + column


@inline
def _weigh(tile_costs: Any, pixel_costs: Any, tile_shift: int, pixel_shift: int) -> Any:
    """Return the Q12 weight of each match, of which the greatest is one, and the Q8 logarithm that was taken off."""
    costs = (simd.load(tile_costs, 0, _MATCHES) >> tile_shift) + (simd.load(pixel_costs, 0, _MATCHES) >> pixel_shift)
    return exp2(simd.maximum(simd.least(costs) - costs, -16 * ONE) + 12 * ONE), simd.least(costs)


@inline
def _summarise(tile_costs: Any, pixel_costs: Any, centres: Any, shares: Any, summaries: Any) -> Any:
    """Return 32 inputs: the weight of ink and paper in each weighting, then a summary of each parity's matches."""
    centre = simd.load(centres, 0, _MATCHES)
    for weighting, (tile_shift, pixel_shift) in enumerate(_WEIGHTINGS):
        weights, cost = _weigh(tile_costs, pixel_costs, tile_shift, pixel_shift)
        summaries[weighting] = simd.total(simd.where(centre == _KNOWN, weights, 0))
        summaries[4 + weighting] = simd.total(simd.where(centre == -_KNOWN, weights, 0))
        summaries[8 + weighting], summaries[12 + weighting] = simd.total(weights), 16 * cost
    for parity in range(_PARITIES):
        summaries[16 + parity] = simd.least(simd.load(tile_costs, _KEPT * parity, _KEPT)) >> 8
        summaries[20 + parity] = simd.least(simd.load(pixel_costs, _KEPT * parity, _KEPT)) >> 4
        summaries[24 + parity] = simd.total(simd.load(centres, _KEPT * parity, _KEPT)) >> 1
        summaries[28 + parity] = simd.total(simd.load(shares, _KEPT * parity, _KEPT))
    plain = simd.load(summaries, 0, 32)
    return simd.where(simd.lane_numbers(plain) < 24, (log2(abs(plain) + 256) - 12 * ONE) >> 2, plain)


@kernel
def _describe(image: Any, canvas_width: int, positions: Indices, offsets: Any, distances: Any, inputs: Matrix) -> None:
    """Give the weighted mean of the squares around a pixel's matches, and then a summary of their centres."""
    squares, summaries = np.empty((_MATCHES, _SQUARE), np.int16), np.empty(32, np.int32)
    tile_costs, pixel_costs = np.empty(_MATCHES, np.int32), np.empty(_MATCHES, np.int32)
    centres, shares = np.empty(_MATCHES, np.int32), np.empty(_MATCHES, np.int32)
    for i in range(len(positions)):
        row, column = divmod(positions[i] - MARGIN * (canvas_width + 1), canvas_width)
        tile = row // _TILE * ((image.shape[1] - 2 * _BORDER) // _TILE) + column // _TILE
        corner = (_BORDER + row - _CENTRE) * image.shape[1] + _BORDER + column - _CENTRE
        own = _square(image, corner)
        for match in range(_MATCHES):
            listed = match // _KEPT, tile, match % _KEPT
            square = _square(image, corner + offsets[listed])
            simd.store(squares, _SQUARE * match, square)
            gap = square - own
            pixel_costs[match] = simd.total(simd.dot_pairs(gap * simd.load(_PIXEL_WEIGHTS, 0, _SQUARE), gap))
            tile_costs[match] = distances[listed] if offsets[listed] else _FARTHEST
            centres[match] = simd.lane(square, _CENTRE * (_TILE + 1))

        weights = _weigh(tile_costs, pixel_costs, *_WEIGHTINGS[0])[0]
        simd.store(shares, 0, weights * 256 // simd.total(weights))
        mean = simd.splat(np.int16(0), _SQUARE)
        for match in range(_MATCHES):
            mean += simd.load(squares, _SQUARE * match, _SQUARE) * shares[match]
        at = (i + 1) * inputs.shape[1] - INPUTS
        simd.store(inputs, at, mean >> 7)
        summary = _summarise(tile_costs, pixel_costs, centres, shares, summaries)
        simd.store(inputs, at + _SQUARE, simd.convert(summary, np.int16))
