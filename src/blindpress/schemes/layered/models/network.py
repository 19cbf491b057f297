"""A small integer network that keeps learning while it decodes.

Each layer is a matrix of Q12 weights and all but the last are rectified. There are no biases: one input is constant.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.efforts import Tuning
from blindpress.schemes.layered.models.fixed import ROWS_AT_ONCE, clip, column_products, multiply, pair_rows

WEIGHT_BITS = 12
OUTPUTS = 32
BATCH = 256

_FINE_BITS = 10  # Learning moves weights by less than their last bit.
_LIMIT = 8191
_ROWS_IN_CACHE = 32
_ROWS_PER_CALL = 2048

Matrix = NDArray[np.int16]


def new_inputs(count: int, width: int) -> Matrix:
    """Return room for `count` rows of inputs, followed by the rows of zeros that round it up for `Network`."""
    inputs = np.empty((count + -count % ROWS_AT_ONCE, width), np.int16)
    inputs[count:] = 0
    return inputs


def batches(count: int, threads: int) -> list[slice]:
    """Cut `count` rows into equal runs that fit the cache, and that keep every thread busy."""
    runs = -(-count // _ROWS_PER_CALL)
    if count > BATCH:
        runs += -runs % threads
    return [slice(count * run // runs, count * (run + 1) // runs) for run in range(runs)]


def choose_lessons(candidates: int, predicted: int, tuning: Tuning) -> NDArray[np.intp]:
    """Choose whole batches, evenly spaced, of the `candidates` among the samples that were `predicted`."""
    count = min(candidates, predicted // tuning.lesson_share, tuning.lesson_limit) // BATCH * BATCH
    return np.arange(count) * candidates // max(count, 1)


class Network:
    """A copy of a trained network, for one page.

    Parameters
    ----------
    layers : sequence of ndarray of int16, shape (inputs, outputs)
        Both sides of each are multiples of 32.
    """

    def __init__(self, layers: Sequence[Matrix]) -> None:
        self._layers = [layer.copy() for layer in layers]
        self._paired = [pair_rows(layer) for layer in layers]
        self._states: list[NDArray[np.int32]] = []

    def __call__(self, inputs: Matrix) -> Matrix:
        """Map rows of Q8 inputs, from `new_inputs`, to rows of Q8 outputs."""
        return self._activations(inputs)[-1]

    def tune(
        self, inputs: Matrix, gradient: Callable[[Matrix, slice], Matrix], rate: int, share: slice = slice(None)
    ) -> None:
        """Take a step of gradient descent for each whole `BATCH` of `inputs`, drawing each batch from end to end.

        ``gradient(outputs, rows)`` returns the Q8 derivative of the loss by the outputs of those rows. A weight moves
        by about `rate` times ``2**-22`` a step, whatever the size of its derivative. `share` selects among the steps.
        """
        if not self._states and len(inputs) >= BATCH:
            self._states = [_new_state(layer) for layer in self._layers]
        steps = len(inputs) // BATCH
        for step in range(steps)[share]:
            rows = slice(step, steps * BATCH, steps)
            activations = self._activations(np.ascontiguousarray(inputs[rows]))
            errors = gradient(activations[-1], rows)
            for depth in reversed(range(len(self._layers))):
                errors, self._paired[depth] = _descend(
                    self._layers[depth], self._states[depth], activations[depth], errors, rate, depth > 0
                )

    def _activations(self, inputs: Matrix) -> list[Matrix]:
        activations = [inputs]
        for depth, paired in enumerate(self._paired, 1):
            activations.append(_apply(paired, activations[-1], 0 if depth < len(self._paired) else -_LIMIT))
        return activations


def _new_state(layer: Matrix) -> NDArray[np.int32]:
    """Return each weight at full precision, with the running means of its derivative and of that's magnitude."""
    state = np.zeros((3, *layer.shape), np.int32)
    state[0] = layer.astype(np.int32) << _FINE_BITS
    return state


@kernel
def _apply(paired: NDArray[np.int32], inputs: Matrix, floor: int) -> Matrix:
    pairs, width = paired.shape
    outputs = np.empty((len(inputs), width), np.int16)
    sums = np.empty((_ROWS_IN_CACHE, width), np.int32)
    input_pairs = inputs.ravel().view(np.int32)
    for start in range(0, len(inputs), _ROWS_IN_CACHE):
        rows = min(_ROWS_IN_CACHE, len(inputs) - start)
        multiply(input_pairs[start * pairs :], pairs, 1, paired, sums[:rows])
        for at in range(0, rows * width, 32):
            rounded = (simd.load(sums, at, 32) + (1 << WEIGHT_BITS - 1)) >> WEIGHT_BITS
            clipped = simd.minimum(simd.maximum(rounded, floor), _LIMIT)
            simd.store(outputs, start * width + at, simd.convert(clipped, np.int16))
    return outputs


@kernel
def _descend(layer: Matrix, state: NDArray[np.int32], inputs: Matrix, errors: Matrix, rate: int, back: bool) -> Any:
    """Update one layer in place. Return the errors of its inputs, if `back`, and its new paired weights."""
    earlier_errors = errors
    if back:
        transposed = np.empty((layer.shape[1], layer.shape[0]), np.int16)
        for row in range(layer.shape[0]):
            for column in range(layer.shape[1]):
                transposed[column, row] = layer[row, column]
        earlier_errors = _apply(pair_rows(transposed), errors, -_LIMIT)
        for at in range(0, inputs.size, 32):
            active = simd.load(inputs, at, 32) > 0
            simd.store(earlier_errors, at, simd.where(active, simd.load(earlier_errors, at, 32), 0))

    derivatives = column_products(inputs, errors)
    for at in range(0, layer.size, 32):
        derivative = clip(simd.load(derivatives, at, 32), 1 << 28)
        trend, size = simd.load(state, layer.size + at, 32), simd.load(state, 2 * layer.size + at, 32)
        trend += (derivative - trend) >> 2
        size = simd.maximum(size + ((abs(derivative) - size) >> 5), abs(trend))
        # Adam's division, to the nearest power of two: the trend becomes a Q8 share of the usual size.
        share = trend << (simd.leading_zeros(size | 4096) - 2) >> 22
        weight = clip(simd.load(state, at, 32) - ((share * rate + 128) >> 8), 32767 << _FINE_BITS)
        simd.store(state, at, weight)
        simd.store(state, layer.size + at, trend)
        simd.store(state, 2 * layer.size + at, size)
        simd.store(layer, at, simd.convert((weight + (1 << _FINE_BITS - 1)) >> _FINE_BITS, np.int16))
    return earlier_errors, pair_rows(layer)
