"""What the network for photographs is told about a sample.

The canvas has two sheets for each channel, both Q4: the samples, less the leading channel's in a colour, and how far
each lay from its least-squares forecast. Everything is divided by a local scale, so one network serves every depth.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import Geometry
from blindpress.native import simd
from blindpress.native.jit import brief, inline, kernel
from blindpress.schemes.layered.layout import Pass
from blindpress.schemes.layered.models.canvas import Canvas, neighbours
from blindpress.schemes.layered.models.fixed import ONE, clip, log2
from blindpress.schemes.layered.models.least_squares import TARGET, WEIGHT_BITS, LeastSquares
from blindpress.schemes.layered.models.matches import Matches, locate, recall
from blindpress.schemes.layered.models.network import Matrix, new_inputs

# The columns of a description's facts. The four guesses are values that a sample may hit exactly.
FORECAST, SCALE, BASE, LEADER, GUESSES, KEYS, FACTS = 0, 1, 2, 3, 4, 8, 16
SUMMARIES = 32

_UNIT_BITS = 7  # Regressors are Q7 multiples of the scale.
_WORST_MISS = 1 << 20  # Misses feed the scale and the scale feeds the forecast, so something must bound them.


def is_colour_difference(geometry: Geometry, channel: int) -> bool:
    return geometry.channels >= 3 and channel in (1, 2)


def regressor_count(channel: int) -> int:
    return 96 if channel else 64


@functools.cache
def _template(phase: int, channel: int, channels: int) -> NDArray[np.int64]:
    """List (sheet, row, column) in groups of 16: own samples twice, own misses, then more misses or other channels."""
    earlier, fellows = neighbours(phase)
    own, missed = channel, channels + channel

    def on(sheet: int, offsets: Any) -> list[tuple[int, int, int]]:
        return [(sheet, row, column) for row, column in offsets]

    places = on(own, earlier[:32]) + on(missed, fellows[:8] + earlier[:8])
    if channel == 0:
        return np.array(places + on(missed, earlier[8:20] + fellows[8:12]))
    square = [(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1)]
    window = list(dict.fromkeys([*earlier[:4], (0, 0), *square, *fellows[:4], *earlier]))[:16]
    last = channel - 1
    places += on(0, window) + (on(last, window) if last else on(channels, window))
    return np.array(places + on(channels, window[4:9]) + on(channels + last, window[:9]) + on(missed, earlier[8:10]))


@dataclass(frozen=True)
class Description:
    """Some samples of a pass, one to a row: the network's inputs, the regressors, and int32 facts."""

    inputs: Matrix
    regressors: Matrix
    facts: NDArray[np.int32]


class PhotoContext:
    """The state from which the samples of one pass are described."""

    def __init__(self, geometry: Geometry, canvas: Canvas, current: Pass, fit: LeastSquares, matches: Matches) -> None:
        assert current.phase is not None
        self._sheets = canvas.padded.ravel()
        self._offsets = canvas.offsets(_template(current.phase, current.channel, geometry.channels))
        self._own, self._missed = canvas.offsets([(current.channel, 0, 0), (geometry.channels + current.channel, 0, 0)])
        self._is_difference = is_colour_difference(geometry, current.channel)
        self._current, self._fit, self._matches = current, fit, matches

    def describe(self, positions: NDArray[np.uint32], progress: int, facts: NDArray[np.int32]) -> Description:
        """Describe the samples at `positions`, filling `facts`. `progress` is the known share of the pass, Q8."""
        current, width = self._current, len(self._offsets)
        inputs, regressors = new_inputs(len(positions), width + SUMMARIES), np.empty((len(positions), width), np.int16)
        summaries = np.zeros((len(positions), SUMMARIES), np.int32)
        around = _gather(self._sheets, positions, self._offsets)
        salt = (3 * current.level + (current.phase or 0)) * 4 + current.channel
        _measure(around, current.channel, self._is_difference, salt, facts, summaries)
        _forecast(around, self._fit.weights, facts, regressors, inputs, summaries)
        _guess(around, self._matches.table, (1 << current.planes) - 1, facts, summaries)
        setting = (
            ONE,
            ONE * (current.level == 0),
            ONE // 2 * min(current.level, 3),
            progress,
            ONE * (current.channel > 1),
        )
        _summarise(summaries, np.array([*setting, self._fit.surprise], np.int32), inputs)
        return Description(inputs, regressors, facts)

    def fit(self, description: Description, values: NDArray[np.uint16]) -> None:
        """Fit the forecast to the true values of described samples."""
        self._fit.add(_weigh(description.regressors, description.facts, values))

    def record(self, positions: NDArray[np.uint32], facts: NDArray[np.int32], values: NDArray[np.uint16]) -> None:
        """Write decoded samples on the canvas, and remember what followed their surroundings."""
        _record(self._sheets[self._own :], self._sheets[self._missed :], positions, facts, values)
        self._matches.remember(facts, KEYS, values)


@kernel
def _gather(sheets: Any, positions: Any, offsets: Any) -> NDArray[np.int32]:
    around = np.empty((len(positions), len(offsets)), np.int32)
    for i in range(len(positions)):
        for group in range(0, len(offsets), 16):
            simd.store(
                around, i * len(offsets) + group, simd.gather(sheets, positions[i], simd.load(offsets, group, 16))
            )
    return around


@inline
def _centre(around: Any, at: int) -> Any:
    """Take the mean of a group's four nearest samples from the whole group, and return that mean."""
    mean = simd.total(simd.load(around, at, 4)) >> 2
    simd.store(around, at, simd.load(around, at, 16) - mean)
    return mean


@inline
def _mean_size(around: Any, at: int) -> Any:
    return simd.total(abs(simd.load(around, at, 4))) >> 2


@kernel
def _measure(around: Any, channel: int, is_difference: bool, salt: int, facts: Any, summaries: Any) -> None:
    """Key and centre the neighbours, and find the scale and the first summaries, which are sizes of things."""
    width = around.shape[1]
    lanes = simd.lane_numbers(simd.splat(np.int32(0), 16))
    spread = (lanes * 0x3C6EF372 + 0x1B873593) * (lanes * 0x2545F492 + 0x61C88647)
    for i in range(len(around)):
        at = i * width
        leader = around[i, 52] if channel else 0
        others = leader * 0x2F0B4C47 + (around[i, 68] if channel > 1 else 0) * 0x5BD1E995
        nearest = (simd.load(around, at, 16) >> 4) * spread
        facts[i, KEYS] = simd.total(simd.where(lanes < 12, nearest, 0)) + others + salt * 0x632BE5AB
        facts[i, KEYS + 1] = others + channel if channel else simd.total(simd.where(lanes < 4, nearest, 0)) + salt
        facts[i, LEADER] = leader if is_difference else 0

        base = _centre(around, at)
        simd.store(around, at + 16, simd.load(around, at + 16, 16) - base)
        facts[i, BASE] = base + facts[i, LEADER]
        fellows = simd.load(around, at + 32, 8)
        known = simd.total(simd.convert(fellows != 0, np.int32))
        near, wide = _mean_size(around, at), simd.total(abs(simd.load(around, at, 16))) >> 4
        missed_near, missed_far = _mean_size(around, at + 40), _mean_size(around, at + 44)
        missed_fellows = np.int32(simd.total(abs(fellows)) + missed_near) // np.int32(known + 1)
        scale = 5 + (2 * near + wide + 3 * missed_near + 2 * missed_far + 2 * missed_fellows >> 4)
        if channel:
            _centre(around, at + 48)
            if channel > 1:
                _centre(around, at + 64)
            summaries[i, 6], summaries[i, 7] = abs(around[i, 80]), abs(around[i, 89])
            summaries[i, 8], summaries[i, 9] = _mean_size(around, at + 85), _mean_size(around, at + 90)
            summaries[i, 10] = _mean_size(around, at + 48)
        else:
            summaries[i, 6] = simd.total(abs(simd.load(around, at + 48, 16))) >> 4
        facts[i, SCALE] = summaries[i, 0] = scale
        summaries[i, 1], summaries[i, 2], summaries[i, 3] = near, wide, missed_fellows
        summaries[i, 4], summaries[i, 5] = missed_near, missed_far
        summaries[i, 16] = known * (ONE // 8)


@inline
def _in_scales(values: Any, scale: Any, inverse: Any) -> Any:
    """Divide by `scale`, whose Q26 inverse is given, into Q7 numbers of at most 16."""
    return (clip(values, 16 * scale) * inverse + (1 << 18)) >> 19


@inline
def _soften(values: Any) -> Any:
    """Turn Q7 numbers into Q8 inputs, with a quarter of the slope beyond 2."""
    return (values + 3 * clip(values, 2 << _UNIT_BITS)) >> 2


@kernel
def _forecast(around: Any, weights: Any, facts: Any, regressors: Matrix, inputs: Matrix, summaries: Any) -> None:
    width = around.shape[1]
    for i in range(len(around)):
        scale = np.int64(facts[i, SCALE])
        inverse = np.int32(1 << 26) // facts[i, SCALE]
        sums = simd.splat(np.int32(0), 16)
        for at in range(0, width, 32):
            scaled = simd.convert(_in_scales(simd.load(around, i * width + at, 32), scale, inverse), np.int16)
            simd.store(regressors, i * width + at, scaled)
            simd.store(inputs, i * (width + SUMMARIES) + at, _soften(scaled))
            sums += simd.dot_pairs(scaled, simd.load(weights, at, 32))
        step = min(max(simd.total(sums) >> WEIGHT_BITS, -2048), 2048)
        simd.store(inputs, i * (width + SUMMARIES), _soften(simd.load(regressors, i * width, 32) - step))
        facts[i, FORECAST] = facts[i, BASE] + (step * scale >> _UNIT_BITS)
        summaries[i, 17] = step >> 1


@kernel
def _guess(around: Any, table: Any, largest: int, facts: Any, summaries: Any) -> None:
    """Name the values that a sample may hit exactly: a bound, a neighbour, and what followed like surroundings."""
    for i in range(len(around)):
        for match in range(2):
            simd.prefetch(table, locate(table, facts[np.uint64(min(i + 8, len(facts) - 1)), KEYS + match])[0])
        forecast, base = facts[i, FORECAST], facts[i, BASE]
        nearest = simd.load(around, i * around.shape[1], 4)
        distances = abs(nearest + (base - forecast))
        closest = simd.greatest(simd.where(distances == simd.least(distances), nearest, -(1 << 30)))
        facts[i, GUESSES] = largest if forecast > 8 * largest else 0
        facts[i, GUESSES + 1] = min(max((base + closest) >> 4, 0), largest)
        summaries[i, 18] = (
            simd.total(simd.convert(simd.load(around, i * around.shape[1], 16) == closest, np.int32)) * 32
        )
        summaries[i, 19] = np.int32(32 * forecast) // np.int32(largest) - ONE
        for match in range(2):
            value, hits = recall(table, facts[i, KEYS + match])
            facts[i, GUESSES + 2 + match] = value if hits else facts[i, GUESSES + 1]
            summaries[i, 20 + match] = 64 * min(hits, 4) + 16 * hits
        for guess in range(4):
            summaries[i, 12 + guess] = abs(16 * facts[i, GUESSES + guess] - forecast)
        summaries[i, 22] = ONE * (facts[i, GUESSES + 2] == facts[i, GUESSES + 3])
        summaries[i, 23] = ONE * (facts[i, GUESSES + 2] == facts[i, GUESSES + 1])


@brief
def _summarise(summaries: Any, setting: Any, inputs: Matrix) -> None:
    """Append the summaries to the inputs, the sizes as logarithms over the scale, and then the `setting`."""
    width = inputs.shape[1]
    for i in range(len(summaries)):
        logarithms = log2(simd.load(summaries, i * SUMMARIES, 16) + 2)
        relative = simd.where(
            simd.lane_numbers(logarithms) == 0, logarithms - 6 * ONE, logarithms - simd.lane(logarithms, 0)
        )
        simd.store(inputs, (i + 1) * width - SUMMARIES, simd.convert(relative >> 1, np.int16))
        plain = clip(simd.load(summaries, i * SUMMARIES + 16, 16), 4 * ONE)
        simd.store(inputs, (i + 1) * width - 16, simd.convert(plain, np.int16))
        for at in range(len(setting)):
            inputs[i, width - 8 + at] = setting[at]


@kernel
def _weigh(regressors: Matrix, facts: Any, values: Any) -> Matrix:
    """Put the target beside the regressors, and shrink the rows of outliers so that they do not sway the fit."""
    width = regressors.shape[1]
    rows = np.empty_like(regressors)
    for i in range(len(rows)):
        scale, value = facts[i, SCALE], 16 * np.int64(values[i])
        trust = ONE * scale // (scale + abs(value - facts[i, FORECAST]) // 3)
        for at in range(0, width, 32):
            shrunk = simd.convert(simd.load(regressors, i * width + at, 32), np.int32) * trust + ONE // 2 >> 8
            simd.store(rows, i * width + at, simd.convert(shrunk, np.int16))
        rows[i, TARGET] = min(max(((value - facts[i, BASE]) * trust + scale) // (2 * scale), -2048), 2048)
    return rows


@kernel
def _record(own: Any, missed: Any, positions: Any, facts: Any, values: Any) -> None:
    for i in range(len(positions)):
        own[positions[i]] = 16 * values[i] - facts[i, LEADER]
        miss = min(max(16 * values[i] - facts[i, FORECAST], -_WORST_MISS), _WORST_MISS)
        missed[positions[i]] = miss | 1  # Odd, since zero means unknown.
