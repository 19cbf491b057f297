r"""From a network's outputs to the odds of each bit of a sample.

A sample follows a mixture of four logistic distributions and four spikes, one on each guess. Planes are sent from the
lowest up, so the bit after the ``k`` known ones :math:`r` has

.. math:: \frac{P(0)}{P(1)} = \frac{P(v \equiv r \bmod 2^{k+1})}{P(v \equiv r + 2^k \bmod 2^{k+1})}.

The model's table ``wrapped[scale, (8 << b) + d]`` holds, as Q16, the mass that a logistic puts on the integers that
are congruent modulo ``2**b`` to one ``d / 8`` from its mean. A logistic too wide for the table is halved until it fits.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.models.fixed import ONE, clip, exp2, log2
from blindpress.schemes.layered.models.network import OUTPUTS, Matrix
from blindpress.schemes.layered.models.photo_context import FACTS, FORECAST, GUESSES, SCALE

# The outputs: eight Q8 log-weights (logistics, then spikes), four means and four log-widths, both in scales.
LOG_WEIGHTS, MEANS, LOG_WIDTHS = 0, 8, 12
# Row s of the table is for a logistic of width 2**(NARROWEST + s / 8).
NARROWEST, TABLE_SCALES, TABLE_BITS = -4, 50, 7
COLUMNS = 24

_WEIGHT, _SPIKE_WEIGHT, _MEAN, _ROW, _HALVINGS, _SPIKE = range(0, COLUMNS, 4)
_ROW_LENGTH = 16 << TABLE_BITS
_WIDEST_ROW = TABLE_SCALES - 2


@kernel
def build(outputs: Matrix, facts: NDArray[np.int32], mixtures: NDArray[np.int32]) -> None:
    """Fill a row of `mixtures` for each row of `facts`."""
    for i in range(len(facts)):
        scale = simd.splat(facts[i, SCALE], 4)
        log_weights = simd.convert(simd.load(outputs, i * OUTPUTS + LOG_WEIGHTS, 8), np.int32)
        means = clip(simd.convert(simd.load(outputs, i * OUTPUTS + MEANS, 4), np.int32), 4095)
        log_widths = simd.convert(simd.load(outputs, i * OUTPUTS + LOG_WIDTHS, 4), np.int32) + log2(scale)
        row = simd.minimum(simd.maximum((log_widths - (4 + NARROWEST) * ONE + 16) >> 5, 1), 20 * 8)
        halvings = simd.maximum((row - _WIDEST_ROW + 7) >> 3, 0)
        at = i * COLUMNS
        simd.store(mixtures, at + _WEIGHT, exp2(log_weights - simd.greatest(log_weights) + 12 * ONE))
        simd.store(mixtures, at + _MEAN, facts[i, FORECAST] + ((means * simd.minimum(scale, 1 << 18) + 128) >> 8))
        simd.store(mixtures, at + _ROW, (row - 8 * halvings) * _ROW_LENGTH)
        simd.store(mixtures, at + _HALVINGS, halvings)
        simd.store(mixtures, at + _SPIKE, simd.load(facts, i * FACTS + GUESSES, 4))


@inline
def _logistic_masses(wrapped: Any, mixtures: Any, at: int, sixteenths: Any, bits: int, row_step: int) -> Any:
    """Return the weighted Q28 mass of each logistic on the values congruent to one given in Q4, modulo ``2**bits``.

    A `row_step` of 1 or -1 makes every logistic an eighth of an octave wider or narrower.
    """
    halvings = simd.minimum(simd.load(mixtures, at + _HALVINGS, 4), bits)
    distance = abs((sixteenths - simd.load(mixtures, at + _MEAN, 4)) << (28 - bits) >> (28 - bits))
    eighths = simd.minimum(((distance >> halvings) + 1) >> 1, 4 << TABLE_BITS)
    entries = simd.load(mixtures, at + _ROW, 4) + (8 << simd.minimum(bits - halvings, TABLE_BITS)) + eighths
    masses = simd.convert(simd.gather(wrapped, row_step * _ROW_LENGTH, entries), np.int32)
    return masses * simd.load(mixtures, at + _WEIGHT, 4) >> halvings


@inline
def _spike_masses(mixtures: Any, at: int, value: Any, bits: int) -> Any:
    hit = (simd.load(mixtures, at + _SPIKE, 4) ^ value) << (32 - bits) == 0
    return simd.where(hit, simd.load(mixtures, at + _SPIKE_WEIGHT, 4) * 0xFFFF, 0)


@kernel
def select(mixtures: NDArray[np.int32], members: NDArray[np.uint32]) -> NDArray[np.int32]:
    """Return ``mixtures[members]``."""
    selected = np.empty((len(members), COLUMNS), np.int32)
    for i in range(len(members)):
        simd.store(selected, i * COLUMNS, simd.load(mixtures, members[i] * COLUMNS, COLUMNS))
    return selected


@kernel
def plane_llrs(wrapped: Any, mixtures: NDArray[np.int32], plane: int, known: NDArray[np.uint16]) -> NDArray[np.int16]:
    """Return the LLR of bit `plane` of each sample, given the `known` bits below it."""
    size = len(known) + -len(known) % 16
    masses = np.ones((2, size), np.int32)
    for i in range(len(known)):
        for bit in range(2):
            value = known[i] + (bit << plane)
            logistics = _logistic_masses(wrapped, mixtures, i * COLUMNS, 16 * value, plane + 1, 0)
            masses[bit, i] = simd.total(logistics + _spike_masses(mixtures, i * COLUMNS, value, plane + 1)) + 1
    llrs = np.empty(size, np.int16)
    for i in range(0, size, 16):
        ratio = log2(simd.load(masses, i, 16)) - log2(simd.load(masses, size + i, 16))
        simd.store(llrs, i, simd.convert((ratio + 4) >> 3, np.int16))
    return llrs[: len(known)]


@kernel
def gradient(wrapped: Any, outputs: Matrix, facts: Any, values: NDArray[np.uint16], depth: int) -> Matrix:
    """Return the derivative by `outputs` of the code length of `values`, by finite differences in the table."""
    mixtures = np.empty((len(values), COLUMNS), np.int32)
    build(outputs, facts, mixtures)
    errors = np.zeros_like(outputs)
    for i in range(len(values)):
        at, value = i * COLUMNS, 16 * np.int64(values[i])
        halvings = simd.load(mixtures, at + _HALVINGS, 4)
        logistics = _logistic_masses(wrapped, mixtures, at, value, depth, 0)
        spikes = _spike_masses(mixtures, at, np.int64(values[i]), depth)
        mass = simd.total(logistics + spikes) + 1
        weight = simd.total(simd.load(mixtures, at + _WEIGHT, 8))
        wider = _logistic_masses(wrapped, mixtures, at, value, depth, 1)
        wider -= _logistic_masses(wrapped, mixtures, at, value, depth, -1)
        higher = _logistic_masses(wrapped, mixtures, at, value - (2 << halvings), depth, 0)
        higher -= _logistic_masses(wrapped, mixtures, at, value + (2 << halvings), depth, 0)

        per_mass, per_weight = (1 << 40) // mass, (1 << 40) // weight
        for first, masses in (0, logistics), (4, spikes):
            prior = simd.convert(simd.load(mixtures, at + _WEIGHT + first, 4), np.int64) * per_weight
            _put(errors, i * OUTPUTS + LOG_WEIGHTS + first, (prior - simd.convert(masses, np.int64) * per_mass) >> 32)
        # The means moved a quarter of a step of the table, and the widths a quarter of an octave.
        by_mean = (simd.convert(higher, np.int64) * per_mass >> 24) * facts[i, SCALE] >> 10
        _put(errors, i * OUTPUTS + MEANS, -(by_mean >> simd.convert(halvings, np.int64)) * 3 >> 1)
        _put(errors, i * OUTPUTS + LOG_WIDTHS, -(simd.convert(wider, np.int64) * per_mass >> 30) * 3 >> 1)
    return errors


@inline
def _put(errors: Matrix, at: int, derivatives: Any) -> None:
    simd.store(errors, at, simd.convert(clip(derivatives, 8 * ONE), np.int16))
