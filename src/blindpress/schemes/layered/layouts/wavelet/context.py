"""What the networks are told about a coefficient, in units of the step of its plane."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.layout import offsets_within
from blindpress.schemes.layered.layouts.wavelet import transform
from blindpress.schemes.layered.layouts.wavelet.bands import LOWPASS, Band, bands, colour_count
from blindpress.schemes.layered.layouts.wavelet.intervals import Intervals
from blindpress.schemes.layered.layouts.wavelet.layout import Refinement, WaveletLayout
from blindpress.schemes.layered.layouts.wavelet.subbands import MARGIN, Members
from blindpress.schemes.layered.nn.fixed import ONE, clip, log2
from blindpress.schemes.layered.nn.network import Matrix, new_inputs

INPUTS = 128
# Classes of coefficients. Those below LARGE are quiet, by degree of activity. Only UNCERTAIN ones need a network.
LARGE, UNCERTAIN = 14, 15

_LARGE_STEPS = 8
# The columns of a table with a row for each band, and where groups begin among a band's offsets.
_ORIGIN, _WIDTH, _PARENT, _PARENT_WIDTH, _CHILD, _CHILD_WIDTH, _CORNER, _LEVEL, _CHANNEL, _IS_LOWPASS = range(10)
_OTHERS, _LOWPASS, _REFERENCE_LOWPASS, _AROUND = 32, 48, 64, 80


@functools.cache
def _template(phase: tuple[int, int], channel: int, partner: int) -> NDArray[np.int64]:
    """List (channel, row, column) on a level's grids: 20 of the same band, 12 of its cousins, 16 more, the lowpass
    and the first channel's lowpass. One band is the transpose of another, and gets the transposed list.
    """
    if phase == (1, 0):
        return _template((0, 1), channel, partner)[:, [0, 2, 1]]
    offsets = offsets_within(MARGIN)[1:]

    def among(*phases: tuple[int, int]) -> list[tuple[int, int]]:
        return [at for at in offsets if ((phase[0] + at[0]) % 2, (phase[1] + at[1]) % 2) in phases]

    def on(source: int, places: list[tuple[int, int]]) -> list[tuple[int, int, int]]:
        return [(source - channel, *at) for at in places]

    own, cousins, lowpass = among(phase), among(*{(0, 1), (1, 0), (1, 1)} - {phase}), among(LOWPASS)[:16]
    if channel:
        others = on(0, own[:8]) + on(partner, own[:4]) + on(0, [(0, 0)]) + on(partner, [(0, 0)]) + on(0, cousins[:2])
    else:
        others = on(0, own[20:28] + cousins[12:20])
    return np.array(on(channel, own[:20] + cousins[:12]) + others + on(channel, lowpass) + on(0, lowpass))


class Context(Intervals):
    """Intervals, interleaved on each level with a Q2 estimate of the lowpass that was taken from it."""

    def __init__(self, layout: WaveletLayout) -> None:
        super().__init__(layout)
        self._table = np.array([self._row(band) for band in bands(self.geometry)])
        self._offsets = np.array([self._distances(band) for band in bands(self.geometry)])
        self._fresh_from = [self.top] * self.geometry.channels

    def prepare(self, current: Refinement) -> None:
        """Bring the lowpasses that a quantiser will read up to date, as it begins."""
        for channel, fresh in enumerate(self._fresh_from):
            levels = [due.band.level for due in current.band_planes if channel in (0, due.band.channel)]
            self._refresh(channel, fresh, min(levels, default=fresh))
            changed = [due.band.level for due in current.band_planes if due.band.channel == channel]
            self._fresh_from[channel] = max([min([fresh, *levels]), *changed])

    def classify(self, members: Members, quiet_classes: int) -> NDArray[np.uint8]:
        """Return the class of each coefficient."""
        return _classify(self.flat, self._table, *members, quiet_classes)

    def describe(self, members: Members) -> Matrix:
        """Return a network's inputs for each coefficient."""
        inputs = new_inputs(len(members.positions), INPUTS)
        _describe(self.flat, self._table, self._offsets, *members, inputs)
        return inputs

    def _refresh(self, channel: int, fresh: int, wanted: int) -> None:
        for level in reversed(range(wanted, fresh)):
            if level + 1 == self.top:
                lowpass = self.estimate(self.top, channel)
            else:
                lowpass = self.estimate(level + 1, channel, self.inside(level + 1)[channel, ::2, ::2] << 2)
                transform.synthesise(lowpass)
            _spread(lowpass, self.padded[level][channel])

    def _row(self, band: Band) -> list[int]:
        levels = band.level, min(band.level + 1, self.top), max(band.level - 1, 0)
        frames = [number for level in levels for number in self.frame(level, band.channel, band.phase)]
        corner = band.phase[0] * frames[_WIDTH] + band.phase[1]
        return [*frames, corner, band.level, band.channel, band.phase == LOWPASS]

    def _distances(self, band: Band) -> NDArray[np.int64]:
        if band.phase == LOWPASS:
            return np.zeros(_AROUND, np.int64)
        partner = 3 - band.channel if 0 < band.channel < colour_count(self.geometry) else 0
        _, height, width = self.padded[band.level].shape
        return _template(band.phase, band.channel, partner) @ np.array([height * width, width, 1])


@kernel
def _spread(lowpass: Any, grid: Any) -> None:
    """Write a Q4 `lowpass` of shape (h, w) on the even places of its `grid`, as Q2, with its edges over the margin."""
    rows, columns = lowpass.shape
    for row in range(0, len(grid), 2):
        line = lowpass[min(max((row - MARGIN) // 2, 0), rows - 1)]
        for column in range((grid.shape[1] + 1) // 2):
            grid[row, 2 * column] = (line[min(max(column - MARGIN // 2, 0), columns - 1)] + 2) >> 2


@inline
def _known(cells: Any) -> Any:
    """Return the middles of intervals."""
    return simd.where((cells & 1) == 0, cells, 0)


@inline
def _size(cells: Any) -> Any:
    """Return the magnitudes of the middles, but an eighth of the bound for an interval around zero."""
    return simd.where((cells & 1) == 0, abs(cells), (cells + 1) >> 2)


@kernel
def _classify(cells: Any, table: Any, positions: Any, numbers: Any, planes: Any, quiet_classes: int) -> Any:
    """Grade the surroundings by the sum over six by six places of the details and of the slopes in the lowpass."""
    classes = np.empty(len(positions), np.uint8)
    lanes = simd.lane_numbers(simd.splat(np.int32(0), 8))
    for i in range(len(positions)):
        band, plane, cell = numbers[i], np.int64(planes[i]), cells[np.uint64(positions[i])]
        if table[band, _IS_LOWPASS]:
            classes[i] = LARGE
        elif not cell & 1:
            classes[i] = LARGE if abs(cell) >= ((4 * _LARGE_STEPS) << plane) else UNCERTAIN
        else:
            corner, width = positions[i] - table[band, _CORNER], table[band, _WIDTH]
            centre, sums = cells[np.uint64(corner)], simd.splat(np.int32(0), 8)
            for row in range(-2, 4, 2):
                even = simd.load(cells, corner + row * width - 2, 8)
                odd = simd.load(cells, corner + (row + 1) * width - 2, 8)
                sums += simd.where((lanes & 1) == 0, abs(even - centre), 2 * abs(_known(even))) + 2 * abs(_known(odd))
            activity: Any = min((abs(np.int64(simd.total(simd.where(lanes < 6, sums, 0)))) << 1) >> plane, 1 << 20)
            degree = 64 - simd.leading_zeros((activity * activity) >> 2)
            classes[i] = degree if degree < quiet_classes else UNCERTAIN
    return classes


@inline
def _in_steps(values: Any, plane: Any) -> Any:
    """Turn Q2 numbers into Q8 steps, up to 64."""
    return ((clip(values, np.int64(256) << plane) << 2) >> max(plane - 4, 0)) << max(4 - plane, 0)


@inline
def _put(inputs: Matrix, at: int, steps: Any, knee_bits: Any) -> None:
    """Store Q8 numbers as inputs that are linear up to the knee and logarithmic beyond."""
    softened = log2(abs(steps) + (1 << knee_bits)) - (knee_bits << 8)
    simd.store(inputs, at, simd.convert(simd.where(steps < 0, -softened, softened), np.int16))


@inline
def _forecast(own: Any, other: Any, other_centre: Any) -> Any:
    """Scale another channel's coefficient as its neighbours scale to this channel's. All are Q8 steps."""
    own, other = own >> 3, other >> 3
    ratio = np.int64(simd.total(own * other)) * other_centre // (np.int64(simd.total(other * other)) + 512)
    return min(max(ratio, -64 * ONE), 64 * ONE)


@inline
def _family(cells: Any, table: Any, band: int, position: int, family: Any) -> None:
    """List the cells of the parent's four neighbours, of the four children, and then the own and the parent's."""
    row = np.uint64(position - table[band, _ORIGIN]) // np.uint64(2 * table[band, _WIDTH])
    column = ((position - table[band, _ORIGIN]) >> 1) - np.int64(row) * table[band, _WIDTH]
    above, below = 2 * table[band, _PARENT_WIDTH], 2 * table[band, _CHILD_WIDTH]
    parent = table[band, _PARENT] + (np.int64(row) >> 1) * above + (column & -2)
    child = table[band, _CHILD] + 2 * np.int64(row) * below + 4 * column
    for lane in range(4):
        family[lane] = cells[np.uint64(parent + (2 * (lane & 1) - 1) * (above if lane & 2 else 2))]
        family[4 + lane] = cells[np.uint64(child + 2 * (lane & 1) + (lane >> 1) * below)] if table[band, _LEVEL] else 0
    family[8], family[9] = cells[np.uint64(position)], cells[np.uint64(parent)]


@kernel
def _describe(cells: Any, table: Any, offsets: Any, positions: Any, numbers: Any, planes: Any, inputs: Matrix) -> None:
    """Fill each row with 48 middles, 48 sizes, 16 lowpass values and 16 summaries. `offsets` has shape (bands, 80).

    Signs are flipped around a coefficient that is known to be negative.
    """
    # Gathering is a loop of its own, so that no vector waits for the scalars that have just been stored.
    around = np.zeros((len(positions), _AROUND + 16), np.int32)
    for i in range(len(positions)):
        band = numbers[i]
        for group in range(0, _AROUND if table[band, _CHANNEL] else _REFERENCE_LOWPASS, 16):
            for lane in range(16):
                place = np.uint64(group + lane)
                around[i, place] = cells[np.uint64(positions[i] + offsets[band, place])]
        _family(cells, table, band, positions[i], around[i, _AROUND:])

    summaries = np.zeros((len(positions), 16), np.int32)
    for i in range(len(positions)):
        plane, row, at = np.int64(planes[i]), i * (_AROUND + 16), i * INPUTS
        sign = -1 if around[i, _AROUND + 8] < 0 else 1
        for group in range(0, _LOWPASS, 16):
            some = simd.load(around, row + group, 16)
            middles = _in_steps(_known(some), plane) * sign
            simd.store(around, row + group, middles)
            _put(inputs, at + group, middles, np.int64(8))
            _put(inputs, at + _LOWPASS + group, _in_steps(_size(some), plane), np.int64(8))
        lowpass = _in_steps(simd.load(around, row + _LOWPASS, 16) - _middle(around, row + _LOWPASS), plane) * sign
        _put(inputs, at + 2 * _LOWPASS, 2 * lowpass, np.int64(9))

        family = _in_steps(_size(simd.load(around, row + _AROUND, 16)), plane)
        groups = simd.lane_numbers(family) >> 2
        summaries[i, 0], summaries[i, 1] = simd.lane(family, 8), simd.lane(family, 9)
        summaries[i, 2] = simd.total(simd.where(groups == 0, family, 0)) >> 2
        summaries[i, 3] = simd.total(simd.where(groups == 1, family, 0)) >> 2
        summaries[i, 4] = simd.total(abs(simd.load(around, row, 32))) >> 4
        summaries[i, 5] = simd.total(abs(lowpass)) >> 4
        if table[numbers[i], _CHANNEL]:
            reference, partner = around[i, _OTHERS + 12], around[i, _OTHERS + 13]
            slopes = simd.load(around, row + _REFERENCE_LOWPASS, 16) - _middle(around, row + _REFERENCE_LOWPASS)
            summaries[i, 6] = _forecast(simd.load(around, row, 8), simd.load(around, row + _OTHERS, 8), reference)
            summaries[i, 7] = _forecast(simd.load(around, row, 4), simd.load(around, row + _OTHERS + 8, 4), partner)
            summaries[i, 8] = _forecast(lowpass, _in_steps(slopes, plane) * sign, reference)
            summaries[i, 9], summaries[i, 10] = abs(summaries[i, 6]), abs(summaries[i, 8])
        level = table[numbers[i], _LEVEL]
        summaries[i, 11], summaries[i, 12], summaries[i, 13] = ONE, ONE * (level == 0), ONE * min(level, 3)
        summaries[i, 14], summaries[i, 15] = ONE * (table[numbers[i], _CHANNEL] > 1), (2 * ONE) >> plane
    for i in range(len(positions)):
        _put(inputs, (i + 1) * INPUTS - 16, simd.load(summaries, 16 * i, 16), np.int64(7))


@inline
def _middle(around: Any, at: int) -> Any:
    return simd.total(simd.load(around, at, 2)) >> 1
