"""A small integer network that keeps learning while it decodes.

Each layer is a matrix of Q12 weights and all but the last are rectified. There are no biases: one input is constant.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.nn.batches import LANES
from blindpress.schemes.layered.nn.fixed import PANEL, ROWS_AT_ONCE, multiply, pair_rows, round_off

WEIGHT_BITS = 12
OUTPUTS = 32
FINE_BITS = 10  # Adaptation moves weights by less than their last bit.

_LIMIT = 8191
_ROWS_IN_CACHE = 32
_ROWS_PER_CALL = 2048

Matrix = NDArray[np.int16]  # A row for each sample, or for each input of a layer.


def new_inputs(count: int, width: int) -> Matrix:
    """Return room for `count` rows of inputs, followed by the rows of zeros that round it up for `Network`."""
    inputs = np.empty((count + -count % ROWS_AT_ONCE, width), np.int16)
    inputs[count:] = 0
    return inputs


def chunks(count: int, threads: int) -> list[slice]:
    """Cut `count` rows into runs that fit the cache and keep every thread busy. Each starts a SIMD batch."""
    runs = -(-count // _ROWS_PER_CALL)
    if count > _ROWS_PER_CALL // 8:
        runs += -runs % threads
    edges = [(count * run // runs) & -LANES for run in range(runs)]
    return [slice(*span) for span in itertools.pairwise([*edges, count])]


class Network(NamedTuple):
    """A copy of a trained network, for one page. Each field has an array for each layer.

    Attributes
    ----------
    layers, paired
        The weights, of shape (inputs, outputs), both multiples of 32; and the same from `pair_rows`.
    states
        Each weight at full precision, with the running means of its derivative and of that's magnitude.
    """

    layers: tuple[Matrix, ...]
    paired: tuple[NDArray[np.int32], ...]
    states: tuple[NDArray[np.int32], ...]

    @classmethod
    def of(cls, layers: Sequence[Matrix]) -> Self:
        states = tuple(np.zeros((3, *layer.shape), np.int32) for layer in layers)
        for state, layer in zip(states, layers, strict=True):
            state[0] = layer.astype(np.int32) << FINE_BITS
        return cls(tuple(layer.copy() for layer in layers), tuple(map(pair_rows, layers)), states)

    def evaluate(self, inputs: Matrix) -> Matrix:
        """Map rows of Q8 inputs, from `new_inputs`, to rows of Q8 outputs."""
        return forward(self.paired, inputs)[-1]


@kernel
def forward(paired: tuple[NDArray[np.int32], ...], inputs: Matrix) -> list[Matrix]:
    """Return the inputs of every layer, and then the outputs of the last."""
    signals = [inputs]
    for depth in range(len(paired)):
        signals.append(apply(paired[depth], signals[depth], np.bool_(depth + 1 < len(paired))))
    return signals


@kernel
def apply(paired: NDArray[np.int32], inputs: Matrix, rectify: np.bool_) -> Matrix:
    """Run `inputs`, of shape (n, 2 * pairs), through a layer from `pair_rows`."""
    pairs, width, floor = paired.shape[1], len(paired) * PANEL, 0 if rectify else -_LIMIT
    outputs = np.empty((len(inputs), width), np.int16)
    sums = np.empty((_ROWS_IN_CACHE, width), np.int32)
    input_pairs = inputs.ravel().view(np.int32)
    for start in range(0, len(inputs), _ROWS_IN_CACHE):
        rows = min(_ROWS_IN_CACHE, len(inputs) - start)
        multiply(input_pairs[start * pairs :], pairs, 1, paired, sums[:rows])
        for at in range(0, rows * width, 32):
            simd.store(outputs, start * width + at, round_off(simd.load(sums, at, 32), WEIGHT_BITS, floor, _LIMIT))
    return outputs
