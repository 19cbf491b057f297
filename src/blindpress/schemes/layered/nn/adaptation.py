"""Online adaptation: gradient descent on a `Network`, in exact integers, from samples that have just been decoded."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel, template
from blindpress.schemes.layered.nn.batches import LANES
from blindpress.schemes.layered.nn.fixed import clip, column_products, pair_rows
from blindpress.schemes.layered.nn.network import FINE_BITS, Matrix, Network, apply, forward
from blindpress.schemes.layered.settings import Adaptation
from blindpress.schemes.layered.traversal import Job

MINIBATCH = 256


class Adapter:
    """Schedules the steps of one page. `adapt` is a loss's own kernel around `take_steps`."""

    def __init__(self, settings: Adaptation, adapt: Callable[[Network, Matrix, Any, int, int, int], None]) -> None:
        self._settings, self._adapt, self._deferred = settings, adapt, list[Job]()

    def sample_count(self, predicted: int) -> int:
        """Return how many of the samples of a part that a network `predicted` to train on, in whole minibatches."""
        return min(predicted // self._settings.subsampling, self._settings.most_samples) // MINIBATCH * MINIBATCH

    def train(self, network: Network, inputs: Matrix, targets: Any) -> list[Job]:
        """Return the steps to take at once, and defer the rest."""
        steps = len(inputs) // MINIBATCH
        prompt = steps * self._settings.prompt_halves // 2
        run = functools.partial(self._adapt, network, inputs, targets, self._settings.learning_rate)
        if prompt < steps:
            self._deferred.append(functools.partial(run, prompt, steps))
        return [functools.partial(run, 0, prompt)] if prompt else []

    def take_deferred(self) -> list[Job]:
        jobs, self._deferred = self._deferred, []
        return jobs


@template
def take_steps(errors: Any, network: Network, inputs: Matrix, targets: Any, rate: int, first: int, stop: int) -> None:
    """Take a range of steps. ``errors(outputs, targets, step, steps)`` is the loss's derivative, for `descend`.

    A loop in Python would take the GIL so often that a second thread gained nothing.
    """
    steps = len(inputs) // MINIBATCH
    for step in range(first, stop):
        signals = forward(network.paired, minibatch(inputs, step, steps))
        descend(network, signals, errors(signals[-1], targets, step, steps), rate)


@kernel
def minibatch(samples: NDArray[Any], step: int, steps: int) -> NDArray[Any]:
    """Return the rows of one of the `steps`, drawn a SIMD batch at a time from end to end."""
    width = samples.size // (steps * MINIBATCH // LANES)
    rows = np.empty((len(samples) // steps, *samples.shape[1:]), samples.dtype)
    target, source = rows.ravel(), samples.ravel()
    for run in range(MINIBATCH // LANES):
        for at in range(0, width, LANES):
            simd.store(target, run * width + at, simd.load(source, (step + run * steps) * width + at, LANES))
    return rows


@kernel
def descend(network: Network, signals: list[Matrix], errors: Matrix, rate: int) -> None:
    """Take a step, given what `forward` made of a minibatch, and the Q8 derivatives of the loss by its outputs.

    A weight moves by about `rate` times ``2**-22``, whatever the size of its derivative.
    """
    for depth in range(len(network.layers) - 1, -1, -1):
        layer, paired, inputs = network.layers[depth], network.paired[depth], signals[depth]
        earlier_errors = _pass_back(layer, inputs, errors) if depth else errors
        _update(layer, network.states[depth], inputs, errors, rate)
        updated = pair_rows(layer)
        for at in range(0, paired.size, 32):
            simd.store(paired, at, simd.load(updated, at, 32))
        errors = earlier_errors


@kernel
def _pass_back(layer: Matrix, inputs: Matrix, errors: Matrix) -> Matrix:
    """Turn `errors`, of shape (`MINIBATCH`, outputs), into those of the layer's rectified `inputs`."""
    transposed = np.empty((layer.shape[1], layer.shape[0]), np.int16)
    for row in range(layer.shape[0]):
        for column in range(layer.shape[1]):
            transposed[column, row] = layer[row, column]
    earlier_errors = apply(pair_rows(transposed), errors, np.bool_(False))
    for at in range(0, inputs.size, 32):
        active = simd.load(inputs, at, 32) > 0
        simd.store(earlier_errors, at, simd.where(active, simd.load(earlier_errors, at, 32), 0))
    return earlier_errors


@kernel
def _update(layer: Matrix, state: NDArray[np.int32], inputs: Matrix, errors: Matrix, rate: int) -> None:
    """Move a `layer` and its `state`, of shape (3, inputs, outputs), against the gradient."""
    derivatives = column_products(inputs, errors)
    for at in range(0, layer.size, 32):
        derivative = clip(simd.load(derivatives, at, 32), 1 << 28)
        momentum, size = simd.load(state, layer.size + at, 32), simd.load(state, 2 * layer.size + at, 32)
        momentum += (derivative - momentum) >> 2
        size = simd.maximum(size + ((abs(derivative) - size) >> 5), abs(momentum))
        # Adam's division, to the nearest power of two: the momentum becomes a Q8 share of the usual size.
        share = (momentum << (simd.leading_zeros(size | 4096) - 2)) >> 22
        weight = clip(simd.load(state, at, 32) - ((share * rate + 128) >> 8), 32767 << FINE_BITS)
        simd.store(state, at, weight)
        simd.store(state, layer.size + at, momentum)
        simd.store(state, 2 * layer.size + at, size)
        simd.store(layer, at, simd.convert((weight + (1 << (FINE_BITS - 1))) >> FINE_BITS, np.int16))
