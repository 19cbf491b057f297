"""What the network for photographs is told about a sample.

A cell of the canvas is ``(value << 15) | residual``, both signed. The value of a colour is less that of the reference
channel. The residual is from the least-squares forecast, and is odd once known. Neighbours are divided by a local
scale, so one network serves every depth.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.arrays import Indices, Values
from blindpress.schemes.layered.layouts.pyramid.canvas import MARGIN, Canvas
from blindpress.schemes.layered.layouts.pyramid.layout import Lattice, Pyramid
from blindpress.schemes.layered.layouts.pyramid.photographs import history
from blindpress.schemes.layered.layouts.pyramid.photographs.template import BESIDE, CENTRE, RUN, Template, template
from blindpress.schemes.layered.nn.batches import LANES, Batch, Batches, broadcast, new_batches, read, write, write_rows
from blindpress.schemes.layered.nn.fixed import ONE, clip, log2
from blindpress.schemes.layered.nn.least_squares import WEIGHT_BITS, LeastSquares
from blindpress.schemes.layered.nn.mixture import CANDIDATES, FORECAST, SCALE
from blindpress.schemes.layered.nn.network import Matrix

RESIDUAL_BITS = 15
# The mixture's statistics are followed by the neighbours' Q4 mean, the reference channel's value, and two keys.
BASE, REFERENCE, KEYS, STATS = 6, 7, 8, 10
# The summaries, which follow the neighbours among the inputs. Those before _KNOWN are sizes.
_SAME_PASS, _NEAR, _WIDE, _EARLIER_NEAR, _EARLIER_FAR, _OTHERS = range(1, 7)
_CANDIDATE_GAPS, _KNOWN, _LEAD, _EQUALS, _BRIGHTNESS, _AGREEMENT, _HITS = 14, *range(18, 24)
_BLOCK_EDGES, _SETTING, SUMMARIES = 25, 27, 32

_UNIT_BITS = 7  # Regressors are Q7 multiples of the scale.
_LARGEST_SCALE = 1 << 19
_HASH_FACTOR = 0x2F0B4C47


class Description(NamedTuple):
    """Some batches of a pass: a row of the network's inputs for each sample, the stats, and perhaps the regressors."""

    inputs: Matrix
    stats: Batches
    regressors: Batches


class _Frame(NamedTuple):
    """What kernels know of a pass. `residual_shift` is how many bits of a Q4 residual the canvas has no room for."""

    start: int
    width: int
    level: int
    salt: int
    largest: int
    residual_shift: int
    is_difference: bool


class PhotoContext:
    """The state from which the samples of one pass are described, with `own` neighbours from their own channel."""

    def __init__(
        self, layout: Pyramid, canvas: Canvas, current: Lattice, own: int, fit: LeastSquares, table: history.Table
    ) -> None:
        self._cells, self._fit, self._table = canvas.padded.ravel(), fit, table
        self._template = template(canvas, current.phase, current.channel, own)
        self._frame = _Frame(
            start=current.channel * canvas.padded[0].size,
            width=canvas.padded.shape[2],
            level=current.level,
            salt=(3 * current.level + current.phase) * 4 + current.channel,
            largest=(1 << current.planes) - 1,
            residual_shift=3 if current.planes > 12 else 0,
            is_difference=layout.is_difference(current.channel),
        )

    def describe(self, positions: Indices, progress: int, stats: Batches | None = None) -> Description:
        """Describe whole batches of samples, when a Q8 share `progress` of the pass is known.

        Given room for the `stats`, it keeps no regressors.
        """
        batches, slots, level = len(positions) // LANES, len(self._template.cells), self._frame.level
        described = Description(
            np.empty((len(positions), slots + SUMMARIES), np.int16),
            new_batches(batches, STATS) if stats is None else stats,
            new_batches(batches if stats is None else 1, slots),
        )
        setting = ONE, ONE * (level == 0), ONE // 2 * min(level, 3), progress, self._fit.log_error
        _describe(
            self._cells, self._frame, self._template, self._fit.weights, self._table, setting, positions, described
        )
        return described

    def fit(self, described: Description, values: Values) -> None:
        """Fit the forecast to the true values of described samples."""
        self._fit.add(_weigh(described.regressors, described.stats, values))

    def record(self, positions: Indices, stats: Batches, values: Values) -> None:
        """Write decoded samples on the canvas, and remember what followed their surroundings."""
        _record(self._cells, self._frame, self._table, positions, stats, values)


@inline
def _gather(cells: Any, frame: _Frame, template: Template, positions: Any, window: Batch, around: Batch) -> None:
    """Fill `around` with each slot's value, or Q4 residual."""
    for run in range(len(template.runs)):
        runs = simd.gather_runs(cells, template.runs[run], positions, RUN)
        simd.store(window, run * RUN * LANES, simd.transpose(runs, RUN))
    for group in range(len(template.groups)):
        for slot in range(template.groups[group, 0], template.groups[group, 1]):
            write(around, slot, read(window, template.cells[slot]) >> RESIDUAL_BITS)
        for slot in range(template.groups[group, 1], template.groups[group, 2]):
            residual = (read(window, template.cells[slot]) << (32 - RESIDUAL_BITS)) >> (32 - RESIDUAL_BITS)
            write(around, slot, residual << frame.residual_shift)


@inline
def _key(around: Batch, frame: _Frame, template: Template, stats: Batch) -> None:
    """Hash twelve neighbours; and either four, or the same pixel in the other channels."""
    channel = frame.salt & 3
    short = broadcast(channel or frame.salt)
    for group in range(1, len(template.groups)):
        short = short * _HASH_FACTOR + read(around, template.groups[group, 0] + CENTRE)
    long = short + (frame.salt << 20)
    for slot in range(12):
        long = long * _HASH_FACTOR + read(around, slot)
        if slot == 3 and channel == 0:
            short = long
    write(stats, KEYS, long)
    write(stats, KEYS + 1, short)
    write(stats, REFERENCE, read(around, template.groups[1, 0] + CENTRE) if frame.is_difference else broadcast(0))


@inline
def _centre(around: Batch, start: int, stop: int) -> Any:
    """Turn values into Q4 distances from the mean of the first four, and return that mean."""
    mean = (read(around, start) + read(around, start + 1) + read(around, start + 2) + read(around, start + 3)) << 2
    for slot in range(start, stop):
        write(around, slot, (read(around, slot) << 4) - mean)
    return mean


@inline
def _size(around: Batch, start: int, count: int) -> Any:
    total = broadcast(0)
    for slot in range(start, start + count):
        total += abs(read(around, slot))
    return total


@inline
def _measure(around: Batch, template: Template, stats: Batch, summaries: Batch) -> None:
    """Centre the values, and find the scale and the sizes of things."""
    same_pass, earlier = template.groups[0, 1], template.earlier_residuals
    write(stats, BASE, _centre(around, 0, same_pass) + (read(stats, REFERENCE) << 4))
    known = broadcast(0)
    for slot in range(same_pass, same_pass + 8):
        known += simd.convert(read(around, slot) != 0, np.int32)
    near, wide = _size(around, 0, 4) >> 2, _size(around, 0, 16) >> 4
    earlier_near, earlier_far = _size(around, earlier, 4) >> 2, _size(around, earlier + 4, 4) >> 2
    same_pass_size = (_size(around, same_pass, 8) + earlier_near) // (known + 1)
    scale = 5 + ((2 * near + wide + 3 * earlier_near + 2 * earlier_far + 2 * same_pass_size) >> 4)
    write(stats, SCALE, simd.minimum(scale, _LARGEST_SCALE))
    for field, size in enumerate((scale, same_pass_size, near, wide, earlier_near, earlier_far)):
        write(summaries, field, size)
    write(summaries, _KNOWN, known * (ONE // 8))
    for group in range(1, len(template.groups)):
        values, field = template.groups[group, 0], _OTHERS + 4 * (group - 1)
        _centre(around, values, values + BESIDE)
        write(summaries, field, _size(around, values, 4) >> 2)
        write(summaries, field + 1, _size(around, values + BESIDE, 1))
        write(summaries, field + 2, _size(around, values + BESIDE + 1, 4) >> 2)
        write(summaries, field + 3, _size(around, values + BESIDE + 5, 4) >> 2)


@inline
def _forecast(around: Batch, weights: Any, stats: Batch, regressors: Batch) -> Any:
    """Divide the neighbours by the scale, and weigh them. Return how far that leads from the base, in scales."""
    scale = read(stats, SCALE)
    inverse, total = (1 << 26) // scale, broadcast(0)
    for slot in range(len(weights)):
        regressor = (clip(read(around, slot), 16 * scale) * inverse + (1 << 18)) >> (26 - _UNIT_BITS)
        write(regressors, slot, regressor)
        total += regressor * weights[slot]
    lead = clip(total >> WEIGHT_BITS, 16 << _UNIT_BITS)
    write(stats, FORECAST, read(stats, BASE) + ((lead * scale) >> _UNIT_BITS))
    return lead


@inline
def _propose(around: Batch, table: history.Table, largest: int, stats: Batch, summaries: Batch) -> None:
    """Name the values that a sample may hit exactly: a bound, a neighbour, and what followed like surroundings."""
    forecast, base = read(stats, FORECAST), read(stats, BASE)
    closest, equals = read(around, 0), broadcast(0)
    for slot in range(1, 4):
        is_closer = abs(read(around, slot) + base - forecast) < abs(closest + base - forecast)
        closest = simd.where(is_closer, read(around, slot), closest)
    for slot in range(16):
        equals += simd.convert(read(around, slot) == closest, np.int32)
    neighbour = simd.minimum(simd.maximum((base + closest) >> 4, 0), largest)
    write(stats, CANDIDATES, simd.where(forecast > 8 * largest, broadcast(largest), 0))
    write(stats, CANDIDATES + 1, neighbour)
    for match in range(2):
        value, hits = history.recall(table, read(stats, KEYS + match))
        write(stats, CANDIDATES + 2 + match, simd.where(hits > 0, value, neighbour))
        write(summaries, _HITS + match, 64 * simd.minimum(hits, 4) + 16 * hits)
    for candidate in range(4):
        write(summaries, _CANDIDATE_GAPS + candidate, abs(16 * read(stats, CANDIDATES + candidate) - forecast))
    long, short = read(stats, CANDIDATES + 2), read(stats, CANDIDATES + 3)
    agreeing = simd.convert(long == short, np.int32) + simd.convert(long == neighbour, np.int32)
    write(summaries, _AGREEMENT, agreeing << 7)
    write(summaries, _EQUALS, 32 * equals)
    write(summaries, _BRIGHTNESS, 32 * simd.minimum(simd.maximum(forecast, 0), 16 * largest) // largest - ONE)


@inline
def _summarise(summaries: Batch, frame: _Frame, others: int, positions: Any, fields: Batch, first: int) -> None:
    """Write the summaries as `fields` from the `first` on, with the sizes as logarithms over the scale."""
    rows = positions // frame.width
    for field, place in enumerate((rows, positions - rows * frame.width)):  # A JPEG leaves traces of its blocks.
        write(summaries, _BLOCK_EDGES + field, 64 * abs(2 * (((place - MARGIN) << frame.level) & 7) - 7) - ONE)
    log_scale = log2(read(summaries, 0) + 2)
    write(fields, first, (log_scale - 6 * ONE) >> 1)
    for field in range(1, _KNOWN):
        is_absent = _OTHERS + 4 * others <= field < _CANDIDATE_GAPS
        write(fields, first + field, broadcast(0) if is_absent else (log2(read(summaries, field) + 2) - log_scale) >> 1)
    for field in range(_KNOWN, SUMMARIES):
        write(fields, first + field, read(summaries, field))


@kernel
def _describe(
    cells: NDArray[np.int32],
    frame: _Frame,
    template: Template,
    weights: NDArray[np.int16],
    table: history.Table,
    setting: tuple[int, ...],
    positions: Indices,
    described: Description,
) -> None:
    """Fill `described` for `positions` among the flat `cells`. `weights` has one for each slot of the template."""
    slots = len(template.cells)
    window, around = new_batches(1, len(template.runs) * RUN)[0], new_batches(1, slots + SUMMARIES)[0]
    summaries = new_batches(1, SUMMARIES)[0]
    for field, value in enumerate(setting):
        write(summaries, _SETTING + field, broadcast(value))
    for number in range(len(described.stats)):
        stats, regressors = described.stats[number], described.regressors[number % len(described.regressors)]
        _gather(cells, frame, template, read(positions, number), window, around)
        _key(around, frame, template, stats)
        _measure(around, template, stats, summaries)
        lead = _forecast(around, weights, stats, regressors)
        _propose(around, table, frame.largest, stats, summaries)
        write(summaries, _LEAD, lead >> 1)
        for slot in range(slots):
            # Q8 inputs, with a quarter of the slope beyond two scales.
            regressor = read(regressors, slot) - lead if slot < template.groups[0, 1] else read(regressors, slot)
            write(around, slot, (regressor + 3 * clip(regressor, 2 << _UNIT_BITS)) >> 2)
        _summarise(summaries, frame, len(template.groups) - 1, read(positions, number), around, slots)
        write_rows(around, described.inputs, number)


@kernel
def _weigh(regressors: Batches, stats: Batches, values: Values) -> Matrix:
    """Put the target in the last slot, and shrink the rows of outliers so that they do not sway the fit."""
    slots = regressors.shape[1]
    rows, fields = np.empty((len(values), slots), np.int16), new_batches(1, slots)[0]
    for number in range(len(stats)):
        scale, value = read(stats[number], SCALE), read(values, number) << 4
        trust = ONE * scale // (scale + abs(value - read(stats[number], FORECAST)) // 3)
        for slot in range(slots - 1):
            write(fields, slot, (read(regressors[number], slot) * trust + ONE // 2) >> 8)
        target = (value - read(stats[number], BASE)) * trust
        size = simd.minimum((abs(target) + scale) // (2 * scale), 16 << _UNIT_BITS)
        write(fields, slots - 1, simd.where(target < 0, -size, size))
        write_rows(fields, rows, number)
    return rows


@kernel
def _record(cells: Any, frame: _Frame, table: Any, positions: Indices, stats: Batches, values: Values) -> None:
    for number in range(len(stats)):
        value, mask = read(values, number), (1 << RESIDUAL_BITS) - 1
        residual = clip((16 * value - read(stats[number], FORECAST)) >> frame.residual_shift, mask >> 1)
        cell = ((value - read(stats[number], REFERENCE)) << RESIDUAL_BITS) | (residual & mask)
        simd.scatter(cells, frame.start, read(positions, number), cell | 1)
        for match in range(2):
            history.remember(table, read(stats[number], KEYS + match), value)
