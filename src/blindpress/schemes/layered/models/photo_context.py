"""What the network for photographs is told about a sample.

A cell of the canvas holds a sample's value, less the leading channel's in a colour, above 15 bits for its miss: how far
it lay from its least-squares forecast. Neighbours are divided by a local scale, so one network serves every depth.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import Geometry
from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.layout import Pass
from blindpress.schemes.layered.models import matches
from blindpress.schemes.layered.models.canvas import MARGIN, Canvas
from blindpress.schemes.layered.models.fixed import ONE, clip, log2
from blindpress.schemes.layered.models.least_squares import WEIGHT_BITS, LeastSquares
from blindpress.schemes.layered.models.network import Matrix
from blindpress.schemes.layered.models.squads import SQUAD, Squad, Squads, everyone, new_squads, read, write, write_rows
from blindpress.schemes.layered.models.template import BESIDE, CENTRE, RUN, Template, template
from blindpress.schemes.layered.traversal import Indices, Values

MISS_BITS = 15
# The facts about a sample. The first three are Q4. The four guesses are values that it may hit exactly.
FORECAST, SCALE, BASE, LEADER, GUESSES, KEYS, FACTS = 0, 1, 2, 3, 4, 8, 10
# The summaries, which follow the neighbours among the inputs. Those before _KNOWN are sizes.
_FELLOWS, _NEAR, _WIDE, _MISSED_NEAR, _MISSED_FAR, _OTHERS = range(1, 7)
_GUESSED, _KNOWN, _LEAD, _EQUALS, _BRIGHTNESS, _AGREEMENT, _HITS = 14, *range(18, 24)
_BLOCK_EDGES, _SETTING, SUMMARIES = 25, 27, 32

_UNIT_BITS = 7  # Regressors are Q7 multiples of the scale.
_LARGEST_SCALE = 1 << 19
_HASH_FACTOR = 0x2F0B4C47


def is_colour_difference(geometry: Geometry, channel: int) -> bool:
    return geometry.channels >= 3 and channel in (1, 2)


class Description(NamedTuple):
    """Some squads of a pass: a row of the network's inputs for each sample, the facts, and perhaps the regressors."""

    inputs: Matrix
    facts: Squads
    regressors: Squads


class _Sheet(NamedTuple):
    """What kernels need to know of a pass. `miss_shift` is how many bits of a Q4 miss the canvas has no room for."""

    start: int
    width: int
    level: int
    salt: int
    largest: int
    miss_shift: int
    is_difference: bool


class PhotoContext:
    """The state from which the samples of one pass are described, with `own` neighbours from their own channel."""

    def __init__(
        self, geometry: Geometry, canvas: Canvas, current: Pass, own: int, fit: LeastSquares, table: matches.Table
    ) -> None:
        assert current.phase is not None
        self._cells, self._fit, self._table = canvas.padded.ravel(), fit, table
        self._template = template(canvas, current.phase, current.channel, own)
        self._sheet = _Sheet(
            start=current.channel * canvas.padded[0].size,
            width=canvas.padded.shape[2],
            level=current.level,
            salt=(3 * current.level + current.phase) * 4 + current.channel,
            largest=(1 << current.planes) - 1,
            miss_shift=3 if current.planes > 12 else 0,
            is_difference=is_colour_difference(geometry, current.channel),
        )

    def describe(self, positions: Indices, progress: int, facts: Squads | None = None) -> Description:
        """Describe whole squads of samples, when a Q8 share `progress` of the pass is known.

        Given room for the `facts`, it keeps no regressors.
        """
        squads, slots, level = len(positions) // SQUAD, len(self._template.cells), self._sheet.level
        described = Description(
            np.empty((len(positions), slots + SUMMARIES), np.int16),
            new_squads(squads, FACTS) if facts is None else facts,
            new_squads(squads if facts is None else 1, slots),
        )
        setting = ONE, ONE * (level == 0), ONE // 2 * min(level, 3), progress, self._fit.surprise
        _describe(
            self._cells, self._sheet, self._template, self._fit.weights, self._table, setting, positions, described
        )
        return described

    def fit(self, described: Description, values: Values) -> None:
        """Fit the forecast to the true values of described samples."""
        self._fit.add(_weigh(described.regressors, described.facts, values))

    def record(self, positions: Indices, facts: Squads, values: Values) -> None:
        """Write decoded samples on the canvas, and remember what followed their surroundings."""
        _record(self._cells, self._sheet, self._table, positions, facts, values)


@inline
def _gather(cells: Any, sheet: _Sheet, template: Template, positions: Any, window: Squad, around: Squad) -> None:
    """Fill `around` with each slot's value, or Q4 miss."""
    for run in range(len(template.runs)):
        runs = simd.gather_runs(cells, template.runs[run], positions, RUN)
        simd.store(window, run * RUN * SQUAD, simd.transpose(runs, RUN))
    for group in range(len(template.groups)):
        for slot in range(template.groups[group, 0], template.groups[group, 1]):
            write(around, slot, read(window, template.cells[slot]) >> MISS_BITS)
        for slot in range(template.groups[group, 1], template.groups[group, 2]):
            miss = read(window, template.cells[slot]) << 32 - MISS_BITS >> 32 - MISS_BITS
            write(around, slot, miss << sheet.miss_shift)


@inline
def _key(around: Squad, sheet: _Sheet, template: Template, facts: Squad) -> None:
    """Hash twelve neighbours; and either four, or the same pixel in the other channels."""
    channel = sheet.salt & 3
    short = everyone(channel or sheet.salt)
    for group in range(1, len(template.groups)):
        short = short * _HASH_FACTOR + read(around, template.groups[group, 0] + CENTRE)
    long = short + (sheet.salt << 20)
    for slot in range(12):
        long = long * _HASH_FACTOR + read(around, slot)
        if slot == 3 and channel == 0:
            short = long
    write(facts, KEYS, long)
    write(facts, KEYS + 1, short)
    write(facts, LEADER, read(around, template.groups[1, 0] + CENTRE) if sheet.is_difference else everyone(0))


@inline
def _centre(around: Squad, start: int, stop: int) -> Any:
    """Turn values into Q4 distances from the mean of the first four, and return that mean."""
    mean = read(around, start) + read(around, start + 1) + read(around, start + 2) + read(around, start + 3) << 2
    for slot in range(start, stop):
        write(around, slot, (read(around, slot) << 4) - mean)
    return mean


@inline
def _size(around: Squad, start: int, count: int) -> Any:
    total = everyone(0)
    for slot in range(start, start + count):
        total += abs(read(around, slot))
    return total


@inline
def _measure(around: Squad, template: Template, facts: Squad, summaries: Squad) -> None:
    """Centre the values, and find the scale and the sizes of things."""
    fellows, missed = template.groups[0, 1], template.earlier_misses
    write(facts, BASE, _centre(around, 0, fellows) + (read(facts, LEADER) << 4))
    known = everyone(0)
    for slot in range(fellows, fellows + 8):
        known += simd.convert(read(around, slot) != 0, np.int32)
    near, wide = _size(around, 0, 4) >> 2, _size(around, 0, 16) >> 4
    missed_near, missed_far = _size(around, missed, 4) >> 2, _size(around, missed + 4, 4) >> 2
    missed_fellows = (_size(around, fellows, 8) + missed_near) // (known + 1)
    scale = 5 + (2 * near + wide + 3 * missed_near + 2 * missed_far + 2 * missed_fellows >> 4)
    write(facts, SCALE, simd.minimum(scale, _LARGEST_SCALE))
    for field, size in enumerate((scale, missed_fellows, near, wide, missed_near, missed_far)):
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
def _forecast(around: Squad, weights: Any, facts: Squad, regressors: Squad) -> Any:
    """Divide the neighbours by the scale, and weigh them. Return how far that leads from the base, in scales."""
    scale = read(facts, SCALE)
    inverse, total = (1 << 26) // scale, everyone(0)
    for slot in range(len(weights)):
        regressor = clip(read(around, slot), 16 * scale) * inverse + (1 << 18) >> 26 - _UNIT_BITS
        write(regressors, slot, regressor)
        total += regressor * weights[slot]
    lead = clip(total >> WEIGHT_BITS, 16 << _UNIT_BITS)
    write(facts, FORECAST, read(facts, BASE) + (lead * scale >> _UNIT_BITS))
    return lead


@inline
def _guess(around: Squad, table: matches.Table, largest: int, facts: Squad, summaries: Squad) -> None:
    """Name the values that a sample may hit exactly: a bound, a neighbour, and what followed like surroundings."""
    forecast, base = read(facts, FORECAST), read(facts, BASE)
    closest, equals = read(around, 0), everyone(0)
    for slot in range(1, 4):
        is_closer = abs(read(around, slot) + base - forecast) < abs(closest + base - forecast)
        closest = simd.where(is_closer, read(around, slot), closest)
    for slot in range(16):
        equals += simd.convert(read(around, slot) == closest, np.int32)
    neighbour = simd.minimum(simd.maximum(base + closest >> 4, 0), largest)
    write(facts, GUESSES, simd.where(forecast > 8 * largest, everyone(largest), 0))
    write(facts, GUESSES + 1, neighbour)
    for match in range(2):
        value, hits = matches.recall(table, read(facts, KEYS + match))
        write(facts, GUESSES + 2 + match, simd.where(hits > 0, value, neighbour))
        write(summaries, _HITS + match, 64 * simd.minimum(hits, 4) + 16 * hits)
    for guess in range(4):
        write(summaries, _GUESSED + guess, abs(16 * read(facts, GUESSES + guess) - forecast))
    long, short = read(facts, GUESSES + 2), read(facts, GUESSES + 3)
    write(summaries, _AGREEMENT, simd.convert(long == short, np.int32) + simd.convert(long == neighbour, np.int32) << 7)
    write(summaries, _EQUALS, 32 * equals)
    write(summaries, _BRIGHTNESS, 32 * simd.minimum(simd.maximum(forecast, 0), 16 * largest) // largest - ONE)


@inline
def _summarise(summaries: Squad, sheet: _Sheet, others: int, positions: Any, fields: Squad, first: int) -> None:
    """Write the summaries as `fields` from the `first` on, with the sizes as logarithms over the scale."""
    rows = positions // sheet.width
    for field, place in enumerate((rows, positions - rows * sheet.width)):  # A JPEG leaves traces of its blocks.
        write(summaries, _BLOCK_EDGES + field, 64 * abs(2 * (place - MARGIN << sheet.level & 7) - 7) - ONE)
    log_scale = log2(read(summaries, 0) + 2)
    write(fields, first, log_scale - 6 * ONE >> 1)
    for field in range(1, _KNOWN):
        is_absent = _OTHERS + 4 * others <= field < _GUESSED
        write(fields, first + field, everyone(0) if is_absent else log2(read(summaries, field) + 2) - log_scale >> 1)
    for field in range(_KNOWN, SUMMARIES):
        write(fields, first + field, read(summaries, field))


@kernel
def _describe(
    cells: NDArray[np.int32],
    sheet: _Sheet,
    template: Template,
    weights: NDArray[np.int16],
    table: matches.Table,
    setting: tuple[int, ...],
    positions: Indices,
    described: Description,
) -> None:
    slots = len(template.cells)
    window, around = new_squads(1, len(template.runs) * RUN)[0], new_squads(1, slots + SUMMARIES)[0]
    summaries = new_squads(1, SUMMARIES)[0]
    for field, value in enumerate(setting):
        write(summaries, _SETTING + field, everyone(value))
    for number in range(len(described.facts)):
        facts, regressors = described.facts[number], described.regressors[number % len(described.regressors)]
        _gather(cells, sheet, template, read(positions, number), window, around)
        _key(around, sheet, template, facts)
        _measure(around, template, facts, summaries)
        lead = _forecast(around, weights, facts, regressors)
        _guess(around, table, sheet.largest, facts, summaries)
        write(summaries, _LEAD, lead >> 1)
        for slot in range(slots):
            # Q8 inputs, with a quarter of the slope beyond two scales.
            regressor = read(regressors, slot) - lead if slot < template.groups[0, 1] else read(regressors, slot)
            write(around, slot, regressor + 3 * clip(regressor, 2 << _UNIT_BITS) >> 2)
        _summarise(summaries, sheet, len(template.groups) - 1, read(positions, number), around, slots)
        write_rows(around, described.inputs, number)


@kernel
def _weigh(regressors: Squads, facts: Squads, values: Values) -> Matrix:
    """Put the target in the last slot, and shrink the rows of outliers so that they do not sway the fit."""
    slots = regressors.shape[1]
    rows, fields = np.empty((len(values), slots), np.int16), new_squads(1, slots)[0]
    for number in range(len(facts)):
        scale, value = read(facts[number], SCALE), read(values, number) << 4
        trust = ONE * scale // (scale + abs(value - read(facts[number], FORECAST)) // 3)
        for slot in range(slots - 1):
            write(fields, slot, read(regressors[number], slot) * trust + ONE // 2 >> 8)
        target = (value - read(facts[number], BASE)) * trust
        size = simd.minimum((abs(target) + scale) // (2 * scale), 16 << _UNIT_BITS)
        write(fields, slots - 1, simd.where(target < 0, -size, size))
        write_rows(fields, rows, number)
    return rows


@kernel
def _record(cells: Any, sheet: _Sheet, table: matches.Table, positions: Indices, facts: Squads, values: Values) -> None:
    for number in range(len(facts)):
        value = read(values, number)
        miss = clip(16 * value - read(facts[number], FORECAST) >> sheet.miss_shift, (1 << MISS_BITS - 1) - 1)
        cell = value - read(facts[number], LEADER) << MISS_BITS | miss & (1 << MISS_BITS) - 1
        simd.scatter(cells, sheet.start, read(positions, number), cell | 1)  # Odd, since a miss of zero means unknown.
        for match in range(2):
            matches.remember(table, read(facts[number], KEYS + match), value)
