"""What a network is told of a block: the magnitudes around it, and two signed forecasts of each coefficient.

A vector's lanes are frequencies of one block, or for DC the blocks around it. Magnitudes go in as logarithms, in units
of the band's mean step, so that one network serves every quality.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.layouts.jpeg.layout import WIDEST_BAND
from blindpress.schemes.layered.nn.fixed import clip
from blindpress.schemes.layered.nn.network import Matrix

INPUTS = 128
FORECAST_INPUTS, SHARED_INPUTS, SUMMARY_INPUTS = 80, 104, 120
BASE, FIRST, SECOND, FORECASTS = range(4)
"""The mean of a coefficient is `BASE`, plus `FIRST` and `SECOND` as far as the network trusts them."""
CORNER_PAIRS = 3
"""The linear forecasts take only so many pairs of coefficients from a diagonal neighbour."""

Canvas = NDArray[np.int16]
"""Of shape (blocks, 64): each coefficient times its step, within 2047 of zero, or zero while it is not known."""
Places = NDArray[np.int32]
"""Of shape (n, 2): the row and column of some blocks."""
Forecasts = NDArray[np.int32]
"""Of shape (n, `FORECASTS`, `WIDEST_BAND`): in Q5 steps."""


class View(NamedTuple):
    """A component of `rows` by `columns` blocks as a scan of the frequencies from `first` to `stop` begins.

    Attributes
    ----------
    luma, previous
        The guides, if it `is_guided`: the first component on this one's grid, and the one before it, or else zeros.
    steps, unit
        The Q4 step of each frequency of the band, and their mean.
    shared
        The sixteen inputs that are the same for every block.
    taps : ndarray of int16, shape (2, 7, 32, 16)
        For the forecasts along the row and the column: for the block, its two neighbours that way and the four diagonal
        ones, the Q12 weight of each pair of coefficients for each frequency.
    ring : ndarray of int32, shape (16, 2)
        For DC, the offsets of the nearest blocks that are known.
    """

    canvas: Canvas
    luma: Canvas
    previous: Canvas
    is_guided: bool
    rows: int
    columns: int
    first: int
    stop: int
    steps: NDArray[np.int32]
    unit: int
    shared: NDArray[np.int16]
    taps: NDArray[np.int16]
    ring: NDArray[np.int32]


@inline
def _wide(lanes: Any) -> Any:
    return simd.convert(lanes, np.int32)


@inline
def _level(view: View, magnitudes: Any) -> Any:
    """Return ``log2(1 + magnitudes / unit)`` in Q7, by Mitchell's straight lines between powers of two."""
    floor = simd.lane(simd.float_bits(simd.splat(np.int32(view.unit), 1)), 0)
    return simd.convert((simd.float_bits(simd.minimum(magnitudes, 1 << 23) + view.unit) - floor) >> 16, np.int16)


@inline
def _dot(left: Any, right: Any) -> Any:
    return np.int64(simd.total(simd.dot_pairs(left, right)))


@inline
def _beside(at: int, offset: int, length: int) -> int:
    """Move along one axis. Where that would leave the picture, move the other way, or failing that stay."""
    return at + offset if 0 <= at + offset < length else at - offset if 0 <= at - offset < length else at


@inline
def _cross(view: View, row: int, column: int, down: int, across: int) -> Any:
    """Return where in a canvas the block at an offset begins, and the one opposite."""
    above, below = _beside(row, -down, view.rows), _beside(row, down, view.rows)
    before, after = _beside(column, -across, view.columns), _beside(column, across, view.columns)
    return 64 * (above * view.columns + before), 64 * (below * view.columns + after)


@inline
def _window(canvas: Canvas, own: int, block: int, start: int) -> Any:
    """Return sixteen coefficients of a block, with its DC measured from that of the block at `own`."""
    lanes = simd.load(canvas, block + start, 16)
    return lanes - simd.where(simd.lane_numbers(lanes) == -start, simd.load(canvas, own, 16), 0)


@inline
def _both(canvas: Canvas, own: int, blocks: Any, start: int) -> Any:
    return abs(_window(canvas, own, blocks[0], start)) + abs(_window(canvas, own, blocks[1], start))


@inline
def _tap(view: View, source: int, block: int, pair: int) -> Any:
    both = simd.lane(simd.reinterpret(simd.load(view.canvas, block + 2 * pair, 2), np.int32), 0)
    weights = simd.load(view.taps, (32 * source + pair) * 16, 16)
    return simd.dot_pairs(simd.reinterpret(simd.splat(both, 8), np.int16), weights)


@inline
def _continue(view: View, way: int, own: int, sides: Any, corners: Any) -> Any:
    """Forecast the band in Q4 from the blocks on either side, whose edges it should meet."""
    sums, first = simd.splat(np.int32(128), 8), 7 * way
    for pair in range((view.stop + 1) >> 1):
        sums += _tap(view, first, own, pair) + _tap(view, first + 1, sides[0], pair)
        sums += _tap(view, first + 2, sides[1], pair)
    for pair in range(CORNER_PAIRS):
        for number in range(4):
            sums += _tap(view, first + 3 + number, corners[number], pair)
    return sums >> 8


@inline
def _moments(values: Any, luma: Any, previous: Any) -> Any:
    dot = simd.dot_pairs
    return dot(luma, luma), dot(luma, previous), dot(previous, previous), dot(luma, values), dot(previous, values)


@inline
def _regress(view: View, moments: Any, weight: int, luma: Any, previous: Any) -> Any:
    """Fit the component to its two guides by ridge regression, and forecast it in Q4 from their values here."""
    ridge = weight * ((view.unit * view.unit >> 7) + 16)
    a, b, c = simd.total(moments[0]) + ridge, np.int64(simd.total(moments[1])), simd.total(moments[2]) + ridge
    p, q = np.int64(simd.total(moments[3])), np.int64(simd.total(moments[4]))
    determinant = max((a * c - b * b) >> 8, 1)
    by_luma, by_previous = (c * p - b * q) // determinant, (a * q - b * p) // determinant
    return (luma * min(max(by_luma, -1024), 1024) + previous * min(max(by_previous, -1024), 1024) + 8) >> 4


@inline
def _follow_guides(view: View, own: int, sides: Any, start: int, known: Any) -> Any:
    """Forecast the band from the guides, as the coefficients before it follow them in the block and four beside it."""
    luma, previous = _window(view.luma, own, own, start), _window(view.previous, own, own, start)
    sums = _moments(2 * _window(view.canvas, own, own, start), 2 * luma * known, 2 * previous * known)
    for block in sides:
        luma, previous = _window(view.luma, own, block, start), _window(view.previous, own, block, start)
        more = _moments(_window(view.canvas, own, block, start), luma * known, previous * known)
        sums = sums[0] + more[0], sums[1] + more[1], sums[2] + more[2], sums[3] + more[3], sums[4] + more[4]
    here = own + view.first
    return _regress(view, sums, 4, _wide(simd.load(view.luma, here, 8)), _wide(simd.load(view.previous, here, 8)))


@inline
def _finish(view: View, inputs: Matrix, forecasts: Forecasts, number: int, base: Any, first: Any, second: Any) -> None:
    """Write the Q4 forecasts in steps, their magnitudes, and the inputs that all blocks share."""
    at, steps = number * INPUTS, simd.load(view.steps, 0, 8)
    first, second = clip(first, 1 << 15), clip(second, 1 << 15)
    for field, forecast in enumerate((base, first, second)):
        simd.store(forecasts, (number * FORECASTS + field) * WIDEST_BAND, (forecast << 5) // steps)
    for field, forecast in enumerate((first, second, first + second)):
        simd.store(inputs, at + FORECAST_INPUTS + 8 * field, _level(view, abs(forecast) << 2))
    simd.store(inputs, at + SHARED_INPUTS, simd.load(view.shared, 0, 16))


@kernel
def describe_band(view: View, places: Places, inputs: Matrix, forecasts: Forecasts) -> None:
    """Fill a row of `inputs` and of `forecasts` for each block of a scan of AC coefficients."""
    canvas, start, early = view.canvas, max(view.stop - 16, 0), max(view.first - 16, 0)
    frequencies, ones = simd.lane_numbers(simd.splat(np.int16(0), 16)) + start, simd.splat(np.int16(1), 16)
    known = simd.where(frequencies < view.first, ones, 0)
    due, earliest = simd.where(frequencies < view.stop, ones - known, 0), max(view.first - 32, 0)
    sums = np.zeros(8, np.int32)
    for number in range(len(places)):
        row, column, at = places[number, 0], places[number, 1], number * INPUTS
        own = 64 * (row * view.columns + column)
        beside, stacked = _cross(view, row, column, 0, 1), _cross(view, row, column, 1, 0)
        falling, rising = _cross(view, row, column, 1, 1), _cross(view, row, column, 1, -1)
        across, down = _both(canvas, own, beside, start), _both(canvas, own, stacked, start)
        diagonal = _both(canvas, own, falling, start) + _both(canvas, own, rising, start)
        recent, older = abs(_window(canvas, own, own, early)), abs(_window(canvas, own, own, earliest))
        first = _continue(view, 0, own, beside, falling + rising)
        second = _continue(view, 1, own, stacked, falling + rising)

        simd.store(inputs, at, _level(view, _wide(recent) << 5))
        simd.store(inputs, at + 16, _level(view, _wide(diagonal) << 4))
        if view.is_guided:
            simd.store(inputs, at + 32, _level(view, _wide(across + down) << 4))
            simd.store(inputs, at + 48, _level(view, _wide(abs(_window(view.luma, own, own, start))) << 4))
            simd.store(inputs, at + 64, _level(view, _wide(abs(_window(view.previous, own, own, start))) << 5))
            first, second = (first + second) >> 1, _follow_guides(view, own, beside + stacked, start, known)
        else:
            simd.store(inputs, at + 32, _level(view, _wide(across) << 5))
            simd.store(inputs, at + 48, _level(view, _wide(down) << 5))
            simd.store(inputs, at + 64, _level(view, _wide(older) << 5))
        _finish(view, inputs, forecasts, number, simd.splat(np.int32(0), 8), first, second)

        here = _window(canvas, own, own, start)
        for way, sides in enumerate((beside, stacked)):
            mean = _window(canvas, own, sides[0], start) + _window(canvas, own, sides[1], start)
            sums[way] = 4 * _dot(abs(2 * here - mean), known)
        far = _both(canvas, own, _cross(view, row, column, 0, 2), start)
        far += _both(canvas, own, _cross(view, row, column, 2, 0), start)
        sums[2], sums[3] = 8 * _dot(abs(here), known), 4 * _dot(recent + older, ones)
        sums[4], sums[5] = 2 * _dot(across + down + diagonal, known), 4 * _dot(across + down + diagonal, due)
        sums[6] = 2 * _dot(far, known)
        simd.store(inputs, at + SUMMARY_INPUTS, _level(view, simd.load(sums, 0, 8)))
        inputs[number, INPUTS - 1] = simd.lane(simd.load(view.luma, own, 1), 0) >> 2


@inline
def _interpolate(canvas: Canvas, blocks: Any) -> Any:
    """Return the Q4 cubic interpolation of a DC from the ring of `blocks`, and how far each is from it, in Q0."""
    values = _wide(simd.gather(canvas, 0, blocks))
    lanes = simd.lane_numbers(values)
    base = simd.total(simd.where(lanes < 4, 10 * values, simd.where(lanes < 12, -values, 0))) >> 1
    return base, values - ((base + 8) >> 4)


@kernel
def describe_dc(view: View, places: Places, inputs: Matrix, forecasts: Forecasts) -> None:
    """Do the same for a scan of DC coefficients."""
    ring, zeros, sums = np.empty(16, np.int32), simd.splat(np.int32(0), 8), np.zeros(8, np.int32)
    for number in range(len(places)):
        row, column, at = places[number, 0], places[number, 1], number * INPUTS
        for pair in range(0, 16, 2):
            ring[pair], ring[pair + 1] = _cross(view, row, column, view.ring[pair, 0], view.ring[pair, 1])
        own, blocks = row * view.columns + column, simd.load(ring, 0, 16)
        base, rises = _interpolate(view.canvas, blocks)
        levels = _level(view, abs(rises) << 5)
        first, second = 8 * (simd.lane(rises, 0) + simd.lane(rises, 1)), 8 * (simd.lane(rises, 2) + simd.lane(rises, 3))
        inputs[number, 32:FORECAST_INPUTS] = 0
        simd.store(inputs, at, levels)
        simd.store(inputs, at + 16, simd.where(rises < 0, -levels, levels) >> 1)
        sums[0], sums[1] = 4 * simd.total(abs(rises)), 32 * abs(simd.lane(rises, 0) - simd.lane(rises, 1))
        sums[2], sums[3] = 32 * abs(simd.lane(rises, 2) - simd.lane(rises, 3)), 4 * abs(first - second)
        if view.is_guided:
            luma_base, luma = _interpolate(view.luma, blocks)
            previous_base, previous = _interpolate(view.previous, blocks)
            simd.store(inputs, at + 32, _level(view, abs(luma) << 4))
            simd.store(inputs, at + 48, _level(view, abs(previous) << 5))
            luma_miss = view.luma[own, 0] - ((luma_base + 8) >> 4)
            previous_miss = view.previous[own, 0] - ((previous_base + 8) >> 4)
            simd.store(inputs, at + 64, _level(view, abs(luma - luma_miss) << 4))
            sums[4], sums[5] = 16 * abs(luma_miss), 32 * abs(previous_miss)
            short = np.int16
            moments = _moments(simd.convert(rises, short), simd.convert(luma, short), simd.convert(previous, short))
            guess = _regress(view, moments, 1, zeros + luma_miss, zeros + previous_miss)
            _finish(view, inputs, forecasts, number, zeros + base, zeros + (first - second), guess)
        else:
            _finish(view, inputs, forecasts, number, zeros + base, zeros + first, zeros + second)
        simd.store(inputs, at + SUMMARY_INPUTS, _level(view, simd.load(sums, 0, 8)))
        inputs[number, INPUTS - 1] = base >> 6
