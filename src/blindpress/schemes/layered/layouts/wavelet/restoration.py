"""From intervals to a picture.

The picture is built up level by level. At each of the finest levels, a convolutional network sees it and the widths
of the intervals, and moves it to its conditional mean: what it is on average, given those. All of it is in integers.
"""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.images.bands import bands as strips
from blindpress.images.bands import sample_type
from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.native.workers import Workers
from blindpress.schemes.layered.layouts.wavelet import transform
from blindpress.schemes.layered.layouts.wavelet.bands import ALPHA_STEPS, STEPS_PER_OCTAVE, colour_count
from blindpress.schemes.layered.layouts.wavelet.intervals import FRACTION_BITS, Intervals, estimate_of, width_of
from blindpress.schemes.layered.layouts.wavelet.transform import Planes
from blindpress.schemes.layered.nn.fixed import ONE, PANEL, ROWS_AT_ONCE, clip, multiply, pair_rows, round_off
from blindpress.schemes.layered.nn.network import WEIGHT_BITS, Matrix
from blindpress.schemes.layered.nn.weights import Weights

NETWORK = "filter"
FILTERED_LEVELS = 3
FEATURES = 32

_TILE = 256
_LIMIT = 8191
_LEVEL_STEPS = (0, 3, 7)
_COLOUR_STEPS = (0, -4, -5)


class Restorer:
    """Makes pictures of intervals.

    Each layer of the model's `NETWORK` is a Q12 kernel of shape (3, 3 * inputs, outputs): by row, then column and
    input. All but the last are rectified.
    """

    def __init__(self, weights: Weights, workers: Workers) -> None:
        self._layers = [np.stack([pair_rows(row) for row in layer]) for layer in weights.layers(NETWORK)]
        self._workers = workers

    def picture(self, intervals: Intervals, quantiser: int, finest: int = 0) -> NDArray[Any]:
        """Return the samples of a page whose passes have reached `quantiser`. They are exact if every interval is.

        Levels below the `finest` are not filtered, which a picture that is to be reduced does not need.
        """
        geometry, colours = intervals.geometry, colour_count(intervals.geometry)
        samples = np.empty((geometry.height, geometry.width, geometry.channels), sample_type(2**geometry.depth - 1))
        for channels in filter(None, (range(colours), range(colours, geometry.channels))):
            planes, fraction_bits = self._build(intervals, channels, quantiser, finest)
            for rows in strips(samples):
                strip = planes[:, rows]
                if len(channels) == 3:
                    transform.join_colours(strip)
                strip += (1 << (geometry.depth + fraction_bits - 1)) + ((1 << fraction_bits) >> 1)
                strip = (strip >> fraction_bits).clip(0, 2**geometry.depth - 1)
                if channels.start and fraction_bits:
                    _snap(strip, 2**geometry.depth - 1, int(_steps(quantiser - ALPHA_STEPS, 0, 1)[0]) >> FRACTION_BITS)
                samples[rows, :, channels.start : channels.stop] = np.moveaxis(strip, 0, 2)
        return samples

    def filter(self, planes: Planes, cells: Planes, level: int, steps: NDArray[np.int32]) -> Planes:
        """Return the conditional mean of the Q4 `planes` of a level, given its cells and each channel's Q4 step."""
        filtered, halo = planes.copy(), 2 * (len(self._layers) + 1)  # Each layer sees a block further, as do features.

        def filter_tile(corner: tuple[int, ...]) -> None:
            outer = slice(None), *(slice(max(at - halo, 0), at + _TILE + halo) for at in corner)
            signal = describe(planes[outer].copy(), cells[outer].copy(), level, steps)
            for depth, layer in enumerate(self._layers, 1):
                signal = _convolve(signal, layer, 0 if depth < len(self._layers) else -_LIMIT)
            top, left = corner
            _correct(filtered, signal, steps, top, left, outer[1].start, outer[2].start)

        self._workers.map(filter_tile, list(itertools.product(*(range(0, side, _TILE) for side in planes.shape[1:]))))
        return filtered

    def _build(self, intervals: Intervals, channels: range, quantiser: int, finest: int) -> tuple[Planes, int]:
        """Return the planes of some channels at full size, and how many of their bits are fractions.

        As far down as all is known, the owner's rounding is undone exactly. Beyond, it would only add noise.
        """
        planes = np.stack([intervals.estimate(intervals.top, channel) for channel in channels])
        exact = [intervals.is_exact(intervals.top, channel) for channel in channels]
        for level in reversed(range(intervals.top)):
            exact = [was and intervals.is_exact(level, channel) for was, channel in zip(exact, channels, strict=True)]
            cells = intervals.inside(level)[channels.start : channels.stop]
            lowpasses, planes = planes, np.empty(cells.shape, np.int32)
            for plane, lowpass, channel, is_exact in zip(planes, lowpasses, channels, exact, strict=True):
                plane[:] = intervals.estimate(level, channel, lowpass)
                plane >>= FRACTION_BITS * is_exact
                transform.synthesise(plane)
                plane <<= FRACTION_BITS * is_exact
            if finest <= level < FILTERED_LEVELS and not all(exact):
                steps = _steps(quantiser - ALPHA_STEPS * bool(channels.start), level, len(channels))
                filtered = self.filter(planes, cells, level, steps)
                for index in np.flatnonzero(exact):
                    filtered[index] = planes[index]
                planes = filtered
        if all(exact):
            planes >>= FRACTION_BITS
        return planes, 0 if all(exact) else FRACTION_BITS


def _snap(opacities: Planes, opaque: int, step: int) -> None:
    """Move values within a step of either end to that end, since ripples in a clear or an opaque area would show."""
    reach = min(step, opaque // 16)
    opacities[opacities <= reach] = 0
    opacities[opacities >= opaque - reach] = opaque


def _steps(quantiser: int, level: int, channels: int) -> NDArray[np.int32]:
    """Return the usual Q4 width of the intervals of a level, in each channel, at a quantiser."""
    quantisers = np.maximum(quantiser - _LEVEL_STEPS[level] - np.array(_COLOUR_STEPS[:channels]), 0)
    octaves, rest = np.divmod(np.minimum(quantisers, 20 * STEPS_PER_OCTAVE), STEPS_PER_OCTAVE)
    return (np.array([16, 19, 23, 27])[rest] << octaves).astype(np.int32)


@kernel
def describe(planes: Planes, cells: Planes, level: int, steps: NDArray[np.int32]) -> Matrix:
    """Return the Q8 features of each two by two pixels, in steps, within a border of zeros.

    `planes` and `cells` have shape (channels, height, width).
    For each channel: five pixels less the first, and three widths, which are negative for intervals around zero. Then
    the first channel's three coefficients, and the setting.
    """
    channels, height, width = planes.shape
    features = np.zeros(((height + 1) // 2 + 2, (width + 1) // 2 + 2, FEATURES), np.int16)
    raw, scales = np.zeros(FEATURES, np.int32), np.zeros(FEATURES, np.int32)
    scales[:] = (ONE << 24) // steps[0]
    for channel in range(channels):
        scales[8 * channel : 8 * channel + 8] = (ONE << 24) // steps[channel]
    for row in range(0, height, 2):
        below, lower = min(row + 1, height - 1), min(row + 2, height - 1)
        for column in range(0, width, 2):
            right, further = min(column + 1, width - 1), min(column + 2, width - 1)
            for channel in range(channels):
                at, first = 8 * channel, planes[channel, row, column]
                raw[at + 3] = planes[channel, row, further] - first
                raw[at + 4] = planes[channel, lower, column] - first
                for band in range(3):
                    down, across = row if band == 0 else below, column if band == 1 else right
                    raw[at + band] = planes[channel, down, across] - first
                    is_there = (band == 0 or below > row) and (band == 1 or right > column)
                    cell = cells[channel, down, across] if is_there else 1
                    raw[at + 5 + band] = (width_of(cell) - 1) * (-8 if cell & 1 else 8)
                    if channel == 0:
                        raw[24 + band] = estimate_of(cell)
            wide = simd.convert(simd.load(raw, 0, FEATURES), np.int64)
            scaled = (wide * simd.convert(simd.load(scales, 0, FEATURES), np.int64) + (1 << 23)) >> 24
            described = features[row // 2 + 1, column // 2 + 1]
            simd.store(described, 0, simd.convert(clip(scaled, np.int64(12 * ONE)), np.int16))
            described[27], described[28], described[29] = ONE, ONE * (level == 0), ONE * (level == 1)
            described[30], described[31] = ONE * (channels > 1), 16 * ONE // steps[0]
    return features


@kernel
def _convolve(signal: Matrix, layer: NDArray[np.int32], floor: int) -> Matrix:
    """Convolve (height, width, inputs) with 3 by 3. Three neighbours in a row are adjacent, so none is copied."""
    height, width, pairs = signal.shape[0], signal.shape[1], signal.shape[2] // 2
    outputs, count = layer.shape[1] * PANEL, width - 2
    result = np.zeros((height, width, outputs), np.int16)
    source = np.zeros((height * width + ROWS_AT_ONCE) * pairs, np.int32)  # `multiply` overruns the last row.
    for at in range(0, signal.size, 32):
        simd.store(source, at // 2, simd.reinterpret(simd.load(signal, at, 32), np.int32))
    sums = np.empty((3, count + -count % ROWS_AT_ONCE, outputs), np.int32)
    for row in range(height - 2):
        for down in range(3):
            multiply(source[(row + down) * width * pairs :], pairs, 1, layer[down], sums[down])
        for at in range(0, count * outputs, 32):
            total = simd.load(sums[0], at, 32) + simd.load(sums[1], at, 32) + simd.load(sums[2], at, 32)
            simd.store(result, ((row + 1) * width + 1) * outputs + at, round_off(total, WEIGHT_BITS, floor, _LIMIT))
    return result


@kernel
def _correct(
    planes: Planes, outputs: Matrix, steps: Any, top: int, left: int, first_row: int, first_column: int
) -> None:
    """Add `outputs`, Q8 quarters of a step that begin at the first row and column, to a tile of (channels, h, w)."""
    for channel in range(len(planes)):
        for row in range(top, min(top + _TILE, planes.shape[1])):
            line, first = outputs[(row - first_row) // 2 + 1], 4 * channel + 2 * (row & 1)
            for column in range(left, min(left + _TILE, planes.shape[2])):
                output = line[(column - first_column) // 2 + 1, first + (column & 1)]
                planes[channel, row, column] += (output * np.int64(steps[channel]) + 2 * ONE) >> 10
