"""Gradient descent on a `Network`, in exact integers, from samples that have just been decoded.

Each model loops over the steps in a kernel of its own, around the derivative of its loss. A loop in Python would take
the GIL so often that a second thread gained nothing.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.efforts import Tuning
from blindpress.schemes.layered.models.fixed import clip, column_products, pair_rows
from blindpress.schemes.layered.models.network import FINE_BITS, Matrix, Network, apply
from blindpress.schemes.layered.models.squads import SQUAD
from blindpress.schemes.layered.traversal import Job

BATCH = 256


def lesson_count(predicted: int, tuning: Tuning) -> int:
    """Return how many lessons, in whole batches, to take from the samples of a part that a network `predicted`."""
    return min(predicted // tuning.lesson_share, tuning.lesson_limit) // BATCH * BATCH


def schedule(take_steps: Callable[[int, int], None], lessons: int, tuning: Tuning) -> tuple[list[Job], list[Job]]:
    """Return the jobs to do at once and a part late, given a function that takes a range of steps."""

    def jobs(first: int, stop: int) -> list[Job]:
        return [functools.partial(take_steps, first, stop)] if first < stop else []

    steps = lessons // BATCH
    return jobs(0, steps * tuning.prompt // 2), jobs(steps * tuning.prompt // 2, steps)


@kernel
def batch(lessons: NDArray[Any], step: int, steps: int) -> NDArray[Any]:
    """Return the rows of one of the `steps`, drawn a squad at a time from end to end."""
    width = lessons.size // (steps * BATCH // SQUAD)
    rows = np.empty((len(lessons) // steps, *lessons.shape[1:]), lessons.dtype)
    target, source = rows.ravel(), lessons.ravel()
    for run in range(BATCH // SQUAD):
        for at in range(0, width, SQUAD):
            simd.store(target, run * width + at, simd.load(source, (step + run * steps) * width + at, SQUAD))
    return rows


@kernel
def descend(network: Network, signals: list[Matrix], errors: Matrix, rate: int) -> None:
    """Take a step, given what `forward` made of a batch, and the Q8 derivatives of the loss by its outputs.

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
    derivatives = column_products(inputs, errors)
    for at in range(0, layer.size, 32):
        derivative = clip(simd.load(derivatives, at, 32), 1 << 28)
        trend, size = simd.load(state, layer.size + at, 32), simd.load(state, 2 * layer.size + at, 32)
        trend += (derivative - trend) >> 2
        size = simd.maximum(size + ((abs(derivative) - size) >> 5), abs(trend))
        # Adam's division, to the nearest power of two: the trend becomes a Q8 share of the usual size.
        share = trend << (simd.leading_zeros(size | 4096) - 2) >> 22
        weight = clip(simd.load(state, at, 32) - ((share * rate + 128) >> 8), 32767 << FINE_BITS)
        simd.store(state, at, weight)
        simd.store(state, layer.size + at, trend)
        simd.store(state, 2 * layer.size + at, size)
        simd.store(layer, at, simd.convert((weight + (1 << FINE_BITS - 1)) >> FINE_BITS, np.int16))
