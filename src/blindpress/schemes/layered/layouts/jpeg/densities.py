r"""From a network's outputs to the LLR of each bit of a coefficient.

A coefficient is a rounded draw from a density of mean :math:`\mu`, width :math:`w` and shape :math:`\kappa`:

.. math:: P(v < \mu + w z) = \sigma\big(z \, (1 + z^2 / 4)^\kappa\big)

That is the logistic at :math:`\kappa = 0`, nearly normal above, and long-tailed below. Planes of two's complement are
sent from the lowest up, so bit ``k`` chooses between two combs of spacing ``2**(k + 1)``. Its LLR depends only on the
shape, the width and the distance from the mean to the nearest tooth, and the model's table ``llrs`` holds it for the
first four planes. A later plane is the fourth over again, with width and distance halved for each plane between.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.arrays import Indices, Llrs, Values
from blindpress.schemes.layered.layouts.jpeg.features import BASE, FIRST, FORECASTS, SECOND, Forecasts
from blindpress.schemes.layered.layouts.jpeg.layout import WIDEST_BAND
from blindpress.schemes.layered.nn.adaptation import MINIBATCH, minibatch, take_steps
from blindpress.schemes.layered.nn.batches import LANES
from blindpress.schemes.layered.nn.fixed import ONE, clip, exp2, log2
from blindpress.schemes.layered.nn.network import OUTPUTS, Matrix, Network

# The outputs for each frequency: the log of the width in units, the shape, and the trust in each forecast less a half.
WIDTH, SHAPE, FIRST_GATE, SECOND_GATE = range(0, OUTPUTS, WIDEST_BAND)
# Row r is for a width of 2**(NARROWEST + r / 8), and shape s for a kappa of (s - LOGISTIC) * KAPPA_STEP.
NARROWEST, ROWS, SHAPES, LOGISTIC, KAPPA_STEP = -5, 72, 8, 5, 0.07
PLANES, DISTANCES = 4, 33
"""``llrs`` has shape (`PLANES`, `SHAPES`, `ROWS`, `DISTANCES`), for distances in 32nds of the way between the combs."""
SLOPE_ROWS, MISSES = 56, 96
"""``slopes`` has shape (`SHAPES`, `SLOPE_ROWS`, `MISSES`), for misses in eighths of a width, or of a half if more.

So has ``costs``, of code lengths in the units of an LLR. The bytes of a slope, from the lowest, are Q4 derivatives of
the code length: by `WIDTH`, `SHAPE`, and the miss.
"""

Packed = NDArray[np.int32]
"""For each coefficient, ``(mean << 14) | (frequency << 11) | (shape << 8) | row``. The mean is Q5."""
CALIBRATED_PLANES = 6
CERTAIN_LLR = 32 * 32
_MEAN_SHIFT, _FREQUENCY_SHIFT, _SHAPE_SHIFT = 14, 11, 8


class Targets(NamedTuple):
    """Blocks to train on: their forecasts, and their coefficients in rows of 8, of which the first `width` are real."""

    slopes: NDArray[np.int32]
    finenesses: NDArray[np.int32]
    forecasts: Forecasts
    values: NDArray[np.int16]
    width: int


@inline
def _output(outputs: Matrix, number: int, field: int) -> Any:
    return simd.convert(simd.load(outputs, number * OUTPUTS + field, 8), np.int32)


@inline
def _forecast(forecasts: Forecasts, number: int, field: int) -> Any:
    return clip(simd.load(forecasts, (number * FORECASTS + field) * WIDEST_BAND, 8), 1 << 17)


@inline
def _density(outputs: Matrix, forecasts: Forecasts, finenesses: Any, number: int) -> Any:
    """Return the mean, shape and row of each frequency. `finenesses` are the Q8 logs of the unit over their steps."""
    gated = (clip(_output(outputs, number, FIRST_GATE), 2047) + ONE // 2) * _forecast(forecasts, number, FIRST)
    gated += (clip(_output(outputs, number, SECOND_GATE), 2047) + ONE // 2) * _forecast(forecasts, number, SECOND)
    mean = clip(_forecast(forecasts, number, BASE) + ((gated + 128) >> 8), (1 << 17) - 1)
    shape = ((_output(outputs, number, SHAPE) + 64) >> 7) + LOGISTIC
    row = (_output(outputs, number, WIDTH) + simd.load(finenesses, 0, 8) - NARROWEST * ONE + 16) >> 5
    return mean, simd.minimum(simd.maximum(shape, 0), SHAPES - 1), simd.minimum(simd.maximum(row, 0), 160)


@inline
def _pack(mean: Any, frequency: Any, shape: Any, row: Any) -> Any:
    return (mean << _MEAN_SHIFT) | (frequency << _FREQUENCY_SHIFT) | (shape << _SHAPE_SHIFT) | row


def centred(shape: int, rows: NDArray[Any]) -> Packed:
    """Return a density around zero for each frequency of a band."""
    return np.asarray(_pack.py_func(0, np.arange(len(rows)), shape, rows), np.int32)  # type: ignore[attr-defined]


@kernel
def put_packed(outputs: Matrix, forecasts: Forecasts, finenesses: Any, members: Indices, packed: Packed) -> None:
    """Write the rows of some blocks in `packed`, of shape (blocks, frequencies)."""
    for number in range(len(members)):
        mean, shape, row = _density(outputs, forecasts, finenesses, number)
        band = _pack(mean, simd.lane_numbers(row), shape, row)
        for lane in range(packed.shape[1]):
            packed[members[number], lane] = simd.lane(band, lane)


@inline
def density_llrs(table: NDArray[np.int16], density: Any, plane: int, below: Any) -> Any:
    level = min(plane, PLANES - 1)
    distance = abs((((below << 5) - (density >> _MEAN_SHIFT)) << (26 - plane)) >> (26 - plane))
    row = simd.minimum(simd.maximum((density & 255) - 8 * (plane - level), 0), ROWS - 1)
    line = ((density >> _SHAPE_SHIFT) & (SHAPES - 1)) * ROWS + row
    entry = line * DISTANCES + ((distance + ((1 << plane) >> 1)) >> plane)
    return simd.gather(table, level * SHAPES * ROWS * DISTANCES, entry)


@inline
def nodes(density: Any, plane: int, below: Any) -> Any:
    """Number the nodes of each frequency's tree of low bits, for the `CALIBRATED_PLANES`."""
    return (((density >> _FREQUENCY_SHIFT) & (WIDEST_BAND - 1)) << CALIBRATED_PLANES) | (1 << plane) | below


@kernel
def plane_llrs(table: NDArray[np.int16], shifts: NDArray[np.int16], packed: Packed, plane: int, known: Values) -> Llrs:
    """Return the LLR of bit `plane` of each coefficient, given the `known` ones. `packed` has `LANES` to spare."""
    llrs = np.zeros(len(known) + LANES, np.int16)  # Each run of known bits makes way for its LLRs.
    for i in range(len(known)):
        llrs[i] = known[i]
    for at in range(0, len(known), LANES):
        density, below = simd.load(packed, at, LANES), simd.convert(simd.load(llrs, at, LANES), np.int32)
        found = density_llrs(table, density, plane, below)
        if plane < CALIBRATED_PLANES:
            found += simd.gather(shifts, 0, nodes(density, plane, below))
        simd.store(llrs, at, found)
    return llrs[: len(known)]


@inline
def _sharpness(row: Any) -> Any:
    """Return the Q11 inverse of a row's width, or of a half if that is more."""
    return exp2((11 - NARROWEST) * ONE - 32 * simd.maximum(row, 8 * (-1 - NARROWEST)))


@inline
def _look_up(table: NDArray[Any], shape: Any, row: Any, miss: Any) -> Any:
    eighths = simd.minimum((simd.minimum(abs(miss), 1 << 17) * _sharpness(row) + (1 << 12)) >> 13, MISSES - 1)
    entry = (shape * SLOPE_ROWS + simd.minimum(row, SLOPE_ROWS - 1)) * MISSES + eighths
    return simd.convert(simd.gather(table, 0, entry), np.int32)


@kernel
def refinement_llrs(costs: NDArray[np.int16], packed: Packed, coarse: NDArray[np.int16]) -> NDArray[np.int16]:
    """Return the LLRs of the next bit of each magnitude and of a new sign, as two rows. Both inputs have some to spare.

    The density is that of the refined coefficient, and the `coarse` one leaves two values for it, or three if it is 0.
    """
    llrs = np.empty((2, len(packed)), np.int16)
    for at in range(0, len(packed) - LANES, LANES):
        density, twice = simd.load(packed, at, LANES), simd.convert(simd.load(coarse, at, LANES), np.int32) << 6
        shape, row, miss = (density >> _SHAPE_SHIFT) & (SHAPES - 1), density & 255, twice - (density >> _MEAN_SHIFT)
        even, above = _look_up(costs, shape, row, miss), _look_up(costs, shape, row, miss + 32)
        below = _look_up(costs, shape, row, miss - 32)
        either = simd.minimum(above, below) - ((log2(exp2(16 * ONE - 8 * abs(above - below)) + (1 << 16)) - 4092) >> 3)
        odd = simd.where(twice == 0, either, simd.where(twice > 0, above, below))
        simd.store(llrs, at, simd.convert(odd - even, np.int16))
        simd.store(llrs, len(packed) + at, simd.convert(simd.where(twice == 0, below - above, CERTAIN_LLR), np.int16))
    return llrs


@kernel
def _gradient(outputs: Matrix, targets: Targets, step: int, steps: int) -> Matrix:
    """Return the derivative by `outputs` of the code length of one minibatch."""
    forecasts, values = minibatch(targets.forecasts, step, steps), minibatch(targets.values, step, steps)
    errors = np.empty_like(outputs)
    for number in range(MINIBATCH):
        mean, shape, row = _density(outputs, forecasts, targets.finenesses, number)
        miss = (simd.convert(simd.load(values, number * WIDEST_BAND, 8), np.int32) << 5) - mean
        slopes, sharpness = _look_up(targets.slopes, shape, row, miss), _sharpness(row)
        slopes = simd.where(simd.lane_numbers(slopes) < targets.width, slopes, 0)
        by_width, by_shape, by_miss = (slopes << 24) >> 24, (slopes << 16) >> 24, (slopes << 8) >> 24
        by_mean = simd.where(miss > 0, -by_miss, by_miss)
        by_first = (by_mean * clip((_forecast(forecasts, number, FIRST) * sharpness) >> 8, 16 * ONE)) >> 4
        by_second = (by_mean * clip((_forecast(forecasts, number, SECOND) * sharpness) >> 8, 16 * ONE)) >> 4
        for field, error in enumerate((by_width << 4, by_shape << 4, by_first, by_second)):
            simd.store(errors, number * OUTPUTS + field * WIDEST_BAND, simd.convert(clip(error, 8 * ONE), np.int16))
    return errors


@kernel
def adapt(network: Network, inputs: Matrix, targets: Targets, rate: int, first: int, stop: int) -> None:
    take_steps(_gradient, network, inputs, targets, rate, first, stop)
