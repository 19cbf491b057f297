"""Finding the places in the dictionary that look most like each tile.

This is coherency-sensitive hashing (Korman and Avidan, 2011): a tile tries the places that hash as it does, and those
that served the tiles beside it. Only pixels that are known of the tile are hashed, so each pass has its own index.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import compiler, inline, kernel
from blindpress.schemes.layered.layouts.pyramid.canvas import Rows
from blindpress.schemes.layered.layouts.pyramid.layout import PHASES, Lattice
from blindpress.schemes.layered.layouts.striped import windows
from blindpress.schemes.layered.layouts.striped.layout import TILE
from blindpress.schemes.layered.layouts.striped.windows import ABOVE, COLUMNS, INK, LEFT, MATCHES, ROWS, Words

_WAYS = 8
_FARTHEST = 1 << 14
_DOWN, _ACROSS = np.indices((ROWS, COLUMNS)) - np.array([ABOVE, LEFT])[:, None, None]


def _around_tile(rows: int, columns: int) -> NDArray[np.bool_]:
    return (abs(2 * _DOWN - 7) < rows) & (abs(2 * _ACROSS - 7) < columns)


_MIDDLE = windows.mask(_around_tile(16, 12))


@functools.cache
def _hashed(level: int, phase: int) -> tuple[NDArray[np.int64], Words, Words]:
    """Return the rows of a window that a key covers, its mask, and a mask of where ink makes a tile worth a search."""
    row, column = _DOWN % (2 << level), _ACROSS % (2 << level)
    known = np.any([(row == y << level) & (column == x << level) for y, x in [(0, 0), *PHASES[:phase]]], axis=0)
    masks = windows.mask(known & (_around_tile(20, 16) if level else _around_tile(12, 12)))
    return np.flatnonzero(masks), masks, windows.mask(_around_tile(10 + 2 * level, 10 + 2 * level))


def search(
    canvas: NDArray[np.int8], words: Words, finished: Rows, current: Lattice, tile_rows: Rows, places: Words, step: int
) -> None:
    """Look up some rows of tiles in the `finished` ones: in raster order if `step` is 1, and backwards if -1.

    `places`, of shape (rows, columns, `MATCHES`), holds the best so far.
    """
    hashed = _hashed(current.level, current.phase)
    table = np.zeros((1 << min((len(finished) * len(words)).bit_length() + 1, 19), _WAYS), np.int32)
    _index(words, finished, hashed, table)
    _sweep(canvas, words, tile_rows[::step].copy(), hashed, table, places, step)


@inline
def _keys(words: Words, at: int, shift: int, hashed: Any, table: Words) -> Any:
    """Hash the windows at eight places, one below another. Those with no ink get 0."""
    rows, masks, _ = hashed
    key = simd.splat(np.int32(0), 8)
    for row in rows:
        key = (key + ((simd.load(words, at + row, 8) >> shift) & masks[row])) * 0x2F0B4C47
        key ^= key >> 15
    return ((key * 0x1E3779B1) >> 10) & (len(table) - 1)


@kernel
def _index(words: Words, finished: NDArray[np.int64], hashed: Any, table: Words) -> None:
    """Put each place of the `finished` rows of tiles that is near ink into one of the ways of its key."""
    keys = np.empty(8, np.int32)
    for group in range(1, len(words) - 1):
        for tile_row in finished:
            at = group * words.shape[1] + TILE * tile_row
            if simd.union(simd.load(words, at + 4, ROWS)) & 0x7FFFFFFF:
                for shift in range(8):
                    simd.store(keys, 0, _keys(words, at, shift, hashed, table))
                    for down in range(8):
                        way = (group + tile_row + shift + 3 * down) & (_WAYS - 1)
                        table[np.uint64(keys[down]), way] = 8 * (at + down) + shift


@inline
def _moved(words: Words, place: Any, down: int, across: int) -> int:
    shift = (place & 7) + across
    return int(8 * ((place >> 3) + down + (shift >> 3) * words.shape[1]) + (shift & 7))


@inline
def _distance(words: Words, place: Any, own: Words) -> Any:
    different, in_glyph = windows.compare(words, place, own, LEFT + 2, LEFT + 5)
    return windows.count(different & simd.load(_MIDDLE, 0, ROWS)) + 3 * windows.count(in_glyph)


@compiler(_nrt=False)
def _consider(words: Words, candidates: Any, own: Words, listed: Words, distances: Words) -> None:
    """Let each candidate that is new, finished and closer take the place of the first of the worst in a list."""
    for place in candidates:
        top = (place >> 3) + ABOVE
        if not (ABOVE < top < words.size - ROWS and simd.greatest(simd.load(words, top, TILE)) < 0):
            continue
        places, known = simd.load(listed, 0, MATCHES), simd.load(distances, 0, MATCHES)
        distance = _FARTHEST if simd.bitmask(places == place) else _distance(words, place, own)
        if distance < simd.greatest(known):
            lanes = simd.lane_numbers(known)
            worst = lanes == simd.least(simd.where(known == simd.greatest(known), lanes, MATCHES))
            simd.store(listed, 0, simd.where(worst, place, places))
            simd.store(distances, 0, simd.where(worst, distance, known))


@kernel
def _sweep(canvas: Any, words: Words, tile_rows: Any, hashed: Any, table: Words, places: Words, step: int) -> None:
    own, distances, keys = np.empty(2 * ROWS, np.int32), np.empty(MATCHES, np.int32), np.empty(8, np.int32)
    candidates, (rows, columns, _) = np.empty(2 * MATCHES + 4 * _WAYS, np.int64), places.shape
    for row in tile_rows:
        for column in np.arange(columns)[::step]:
            windows.read_own(canvas, TILE * row, TILE * column, own)
            if not simd.union(simd.load(own, INK, ROWS) & simd.load(hashed[2], 0, ROWS)):
                continue
            listed = places[row, column]
            for match in range(MATCHES):
                distances[match] = _distance(words, listed[match], own) if listed[match] else _FARTHEST
                candidates[match] = _moved(words, places[row, (column - step) % columns, match], 0, TILE * step)
                candidates[MATCHES + match] = _moved(words, places[(row - step) % rows, column, match], TILE * step, 0)
            for probe in range(4):  # The known pixels repeat every four rows and columns, so one index serves these.
                down, across = 4 * (probe & 1), 4 * (probe >> 1)
                simd.store(keys, 0, _keys(own, INK, across, hashed, table))
                for way in range(_WAYS):
                    found = _moved(words, table[keys[down], way], -down, -across)
                    candidates[2 * MATCHES + _WAYS * probe + way] = found if keys[down] else 0
            _consider(words, candidates, own, listed, distances)
            best = listed[np.argmin(distances)]
            for number, (down, across) in enumerate(((-1, 0), (1, 0), (0, -1), (0, 1))):
                candidates[number] = _moved(words, best, down, across)
            _consider(words, candidates[:4], own, listed, distances)
