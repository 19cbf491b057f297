r"""From a network's outputs to the LLR of each bit of a sample.

A sample follows a mixture of up to four logistic distributions and four spikes, one on each candidate. Planes are sent
from the lowest up, so the bit after the ``k`` known ones :math:`r` has

.. math:: \frac{P(0)}{P(1)} = \frac{P(v \equiv r \bmod 2^{k+1})}{P(v \equiv r + 2^k \bmod 2^{k+1})}.

The model's table ``wrapped[width, (4 << b) + d]`` holds two Q16 masses of a logistic. The low one is on the integers
that are congruent modulo ``2**b`` to one ``d / 8`` from its mean, and the high one on those halfway between them. A
logistic too wide for the table is halved until it fits.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.arrays import Indices, Llrs, Values
from blindpress.schemes.layered.nn import batches
from blindpress.schemes.layered.nn.adaptation import minibatch, take_steps
from blindpress.schemes.layered.nn.batches import LANES, Batch, Batches, broadcast, new_batches, read, write
from blindpress.schemes.layered.nn.fixed import ONE, clip, exp2, log2
from blindpress.schemes.layered.nn.network import OUTPUTS, Matrix, Network

# A sample's statistics begin with its Q4 forecast and scale, and four candidates: values that it may hit exactly.
FORECAST, SCALE, CANDIDATES = range(3)
# The outputs: Q8 log-weights of four logistics and four spikes, then the logistics' means and log-widths, in scales.
LOG_WEIGHTS, SPIKE_LOG_WEIGHTS, MEANS, LOG_WIDTHS, FIELDS = range(0, 20, 4)
# Row s of the table is for a logistic of width 2**(NARROWEST + s / 8).
NARROWEST, TABLE_ROWS, TABLE_BITS = -4, 50, 8
ROW_LENGTH = 8 << TABLE_BITS

# A mixture has a field for each output: Q12 weights; (Q12 weight << 16) | value for a spike; Q4 means; and shapes,
# which are row * ROW_LENGTH + halvings.
_WEIGHTS, _SPIKES, _SHAPES = LOG_WEIGHTS, SPIKE_LOG_WEIGHTS, LOG_WIDTHS
_WIDEST_ROW = TABLE_ROWS - 2


class Family(NamedTuple):
    """The table of masses, and how many logistics a mixture has."""

    wrapped: NDArray[np.int32]
    logistics: int


class Targets(NamedTuple):
    """Training samples: their statistics, and their true values of `depth` bits."""

    family: Family
    stats: Batches
    values: Values
    depth: int


@inline
def _build(logistics: int, outputs: Matrix, number: int, stats: Batch, mixture: Batch) -> None:
    batches.read_rows(outputs, number, mixture)
    greatest, scale = read(mixture, LOG_WEIGHTS), read(stats, SCALE)
    for j in range(4):
        greatest = simd.maximum(greatest, read(mixture, SPIKE_LOG_WEIGHTS + j))
        greatest = simd.maximum(greatest, read(mixture, LOG_WEIGHTS + min(j, logistics - 1)))
    for j in range(4):
        weight = exp2(read(mixture, SPIKE_LOG_WEIGHTS + j) - greatest + 12 * ONE)
        write(mixture, _SPIKES + j, (weight << 16) | read(stats, CANDIDATES + j))
    for j in range(logistics):
        write(mixture, _WEIGHTS + j, exp2(read(mixture, LOG_WEIGHTS + j) - greatest + 12 * ONE))
        write(mixture, MEANS + j, read(stats, FORECAST) + ((clip(read(mixture, MEANS + j), 4095) * scale + 128) >> 8))
        row = (read(mixture, LOG_WIDTHS + j) + log2(scale) - (4 + NARROWEST) * ONE + 16) >> 5
        row = simd.minimum(simd.maximum(row, 1), 20 * 8)
        halvings = simd.maximum((row - _WIDEST_ROW + 7) >> 3, 0)
        write(mixture, _SHAPES + j, (row - 8 * halvings) * ROW_LENGTH + halvings)


@kernel
def build(family: Family, outputs: Matrix, stats: Batches, places: Indices, rows: NDArray[np.int32]) -> None:
    """Write the mixture of each sample as the row of `rows`, of shape (n, `FIELDS`), that is its place."""
    mixture = new_batches(1, FIELDS)[0]
    for number in range(len(stats)):
        _build(family.logistics, outputs, number, stats[number], mixture)
        batches.transpose(mixture, 0)
        for lane in range(LANES):
            write(rows, places[number * LANES + lane], read(mixture, lane))


@kernel
def to_batches(rows: NDArray[np.int32]) -> Batches:
    """Turn `rows`, of shape (n, `FIELDS`), into batches, filling the last with copies."""
    mixtures = new_batches(-(-len(rows) // LANES), FIELDS)
    for number in range(len(mixtures)):
        for lane in range(LANES):
            write(mixtures[number], lane, read(rows, min(number * LANES + lane, len(rows) - 1)))
        batches.transpose(mixtures[number], 0)
    return mixtures


@inline
def _logistic_masses(wrapped: Any, mixture: Batch, j: int, sixteenths: Any, bits: int, row_step: int) -> Any:
    """Return a logistic's weighted Q28 masses on a Q4 value modulo ``2**bits``, and on that with its top bit flipped.

    A `row_step` of 1 or -1 makes the logistic an eighth of an octave wider or narrower.
    """
    shape, weight = read(mixture, _SHAPES + j), read(mixture, _WEIGHTS + j)
    halvings = simd.minimum(shape & (ROW_LENGTH - 1), bits)
    distance = abs(((sixteenths - read(mixture, MEANS + j)) << (28 - bits)) >> (28 - bits))
    eighths = ((simd.minimum(distance, (8 << bits) - distance) >> halvings) + 1) >> 1
    column = (4 << simd.minimum(bits - halvings, TABLE_BITS)) + simd.minimum(eighths, 2 << TABLE_BITS)
    entry = simd.gather(wrapped, row_step * ROW_LENGTH, (shape & -ROW_LENGTH) + column)
    near, far = ((entry & 0xFFFF) * weight) >> halvings, (((entry >> 16) & 0xFFFF) * weight) >> halvings
    return simd.where(distance > (4 << bits), far, near), simd.where(distance > (4 << bits), near, far)


@inline
def _spike_masses(mixture: Batch, j: int, value: Any, bits: int) -> Any:
    """Return the same two masses of a spike."""
    spike = read(mixture, _SPIKES + j)
    difference, mass = (spike ^ value) << (32 - bits), (spike & (-1 << 16)) - (spike >> 16)
    return simd.where(difference == 0, mass, 0), simd.where(difference == (-1 << 31), mass, 0)


@inline
def _masses(family: Family, mixture: Batch, value: Any, bits: int) -> Any:
    here = flipped = broadcast(1)
    for j in range(family.logistics):
        masses = _logistic_masses(family.wrapped, mixture, j, 16 * value, bits, 0)
        here, flipped = here + masses[0], flipped + masses[1]
    for j in range(4):
        masses = _spike_masses(mixture, j, value, bits)
        here, flipped = here + masses[0], flipped + masses[1]
    return here, flipped


@kernel
def _widened(known: Values) -> Llrs:
    """Return room for the LLRs of whole batches. It holds their known bits, which make way batch by batch."""
    llrs = np.zeros(len(known) + -len(known) % LANES, np.int16)
    for i in range(len(known)):
        llrs[i] = known[i]
    return llrs


@inline
def _write_llrs(llrs: Llrs, number: int, zero: Any, one: Any) -> None:
    simd.store(llrs, number * LANES, simd.convert((log2(zero) - log2(one) + 4) >> 3, np.int16))


@kernel
def plane_llrs(family: Family, mixtures: Batches, plane: int, known: Values) -> Llrs:
    """Return the LLR of bit `plane` of each sample, given the `known` bits below it."""
    llrs = _widened(known)
    for number in range(len(mixtures)):
        zero, one = _masses(family, mixtures[number], read(llrs, number), plane + 1)
        _write_llrs(llrs, number, zero, one)
    return llrs[: len(known)]


@kernel
def changed_llrs(family: Family, mixtures: Batches, changes: Batches, firsts: Any, plane: int, known: Values) -> Llrs:
    """Do as `plane_llrs`, with Q24 `changes` to the masses of the sixteen values from each sample's first on."""
    llrs = _widened(known)
    for number in range(len(mixtures)):
        zero, one = _masses(family, mixtures[number], read(llrs, number), plane + 1)
        more_zero, more_one = zero >> 4, one >> 4
        for step in range(LANES):
            difference = ((read(firsts, number) + step) ^ read(llrs, number)) << (31 - plane)
            more_zero += simd.where(difference == 0, read(changes[number], step), 0)
            more_one += simd.where(difference == (-1 << 31), read(changes[number], step), 0)
        _write_llrs(llrs, number, simd.maximum(more_zero, (zero >> 14) + 1), simd.maximum(more_one, (one >> 14) + 1))
    return llrs[: len(known)]


def window_table(wrapped: NDArray[np.int32]) -> NDArray[np.uint16]:
    """Lay out Q16 masses for `window`: by a logistic's row before halving, the sixteenths of its mean, and value."""
    row, sixteenths, value = np.ogrid[: _WIDEST_ROW + 17, :16, -32:32]
    halvings = np.maximum((row - _WIDEST_ROW + 7) >> 3, 0)
    column = (4 << (TABLE_BITS - halvings)) + (((abs(16 * value - sixteenths) >> halvings) + 1) >> 1)
    return ((wrapped[row - 8 * halvings, column] & 0xFFFF) >> halvings).astype(np.uint16)


@inline
def window(table: NDArray[np.uint16], rows: NDArray[np.int32], place: int, first: int) -> Any:
    """Return the Q14 masses of the values from `first` on under one of `rows`, which has four logistics, and its whole.

    A logistic that is too wide or too far for the `table` adds nothing.
    """
    masses, whole = broadcast(0), 0
    for j in range(4):
        weight, spike = rows[place, _WEIGHTS + j], rows[place, _SPIKES + j]
        shape, mean = rows[place, _SHAPES + j], rows[place, MEANS + j]
        row, start = shape // ROW_LENGTH + 8 * (shape & (ROW_LENGTH - 1)), first - (mean >> 4) + 32
        if row < len(table) and 0 <= start <= 48:
            masses += simd.convert(simd.load(table, (16 * row + (mean & 15)) * 64 + start, LANES), np.int32) * weight
        is_hit = simd.lane_numbers(masses) == (spike & 0xFFFF) - first
        masses += simd.where(is_hit, broadcast((spike >> 16) * 65535), 0)
        whole += 4 * (weight + (spike >> 16))
    return masses >> 14, whole


@inline
def _share(masses: Any, whole: Any) -> Any:
    """Divide into Q12, up to four or more. `whole` is at least ``2**12``."""
    shift = 19 - simd.leading_zeros(whole)
    return (clip(masses >> shift, 32767) * ((1 << 27) // (whole >> shift))) >> 15


@inline
def _shape_errors(wrapped: Any, mixture: Batch, j: int, sixteenths: Any, depth: int, mass: Any, scale: Any) -> Any:
    """Return the derivatives by a logistic's mean and width, moving those a quarter of a step and of an octave."""
    halvings = read(mixture, _SHAPES + j) & (ROW_LENGTH - 1)
    lower = _logistic_masses(wrapped, mixture, j, sixteenths + (2 << halvings), depth, 0)[0]
    higher = _logistic_masses(wrapped, mixture, j, sixteenths - (2 << halvings), depth, 0)[0]
    narrower = _logistic_masses(wrapped, mixture, j, sixteenths, depth, -1)[0]
    wider = _logistic_masses(wrapped, mixture, j, sixteenths, depth, 1)[0]
    by_mean = (_share(lower - higher, mass) * simd.minimum(scale >> halvings, 1 << 14) * 3) >> 7
    return clip(by_mean, 8 * ONE), clip((_share(narrower - wider, mass) * 3) >> 3, 8 * ONE)


@kernel
def gradient(outputs: Matrix, targets: Targets, step: int, steps: int) -> Matrix:
    """Return the derivative of the code length by `outputs`, (`MINIBATCH`, `OUTPUTS`), by finite differences."""
    family, depth = targets.family, targets.depth
    stats, values = minibatch(targets.stats, step, steps), minibatch(targets.values, step, steps)
    errors, mixture, fields = np.empty_like(outputs), new_batches(1, FIELDS)[0], new_batches(1, OUTPUTS)[0]
    for number in range(len(stats)):
        _build(family.logistics, outputs, number, stats[number], mixture)
        value, scale, weight = read(values, number), read(stats[number], SCALE), broadcast(0)
        mass = simd.maximum(_masses(family, mixture, value, depth)[0], 1 << 12)
        for j in range(4):
            weight += read(mixture, _SPIKES + j) >> 16
        for j in range(family.logistics):
            weight += read(mixture, _WEIGHTS + j)

        fields[:] = 0
        for j in range(4):
            posterior = _share(_spike_masses(mixture, j, value, depth)[0], mass)
            write(fields, SPIKE_LOG_WEIGHTS + j, (_share(read(mixture, _SPIKES + j) >> 16, weight) - posterior) >> 4)
        for j in range(family.logistics):
            posterior = _share(_logistic_masses(family.wrapped, mixture, j, 16 * value, depth, 0)[0], mass)
            write(fields, LOG_WEIGHTS + j, (_share(read(mixture, _WEIGHTS + j), weight) - posterior) >> 4)
            by_mean, by_width = _shape_errors(family.wrapped, mixture, j, 16 * value, depth, mass, scale)
            write(fields, MEANS + j, by_mean)
            write(fields, LOG_WIDTHS + j, by_width)
        batches.write_rows(fields, errors, number)
    return errors


@kernel
def adapt(network: Network, inputs: Matrix, targets: Targets, rate: int, first: int, stop: int) -> None:
    take_steps(gradient, network, inputs, targets, rate, first, stop)
