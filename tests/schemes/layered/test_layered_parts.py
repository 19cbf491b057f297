"""The layout, the shuffle and the integer models, each against a plain reference."""

import itertools

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.typed import List
from schemes.layered.second import integers
from scipy.special import expit

from blindpress.container.page import Geometry
from blindpress.native import simd
from blindpress.schemes.layered import generations
from blindpress.schemes.layered.layouts.pyramid.layout import DocumentPyramid, Pyramid
from blindpress.schemes.layered.nn import binary, fixed, least_squares, mixture, weights
from blindpress.schemes.layered.nn.adaptation import MINIBATCH, descend, minibatch
from blindpress.schemes.layered.nn.mixture import CANDIDATES, FORECAST, SCALE
from blindpress.schemes.layered.nn.network import OUTPUTS, WEIGHT_BITS, Network, forward
from blindpress.schemes.layered.shuffle import partition

STATS = CANDIDATES + 4
sides = st.integers(1, 700)


@given(sides, sides, st.integers(1, 4), st.sampled_from([1, 8]), st.integers(1, 32))
def test_the_pyramid_sends_every_sample_once(height, width, channels, depth, parts):
    sent = np.zeros((height, width, channels), int)
    layout = (DocumentPyramid if channels == depth == 1 else Pyramid)(Geometry(height, width, channels, depth))
    for current in (one for stage in layout.stages for one in stage.passes):
        assert sent[current.within()].shape == (current.rows, current.columns)
        sent[current.within()] += 1
        codewords = [codeword for part in current.parts(parts) for codeword in part]
        assert [codeword.start for codeword in codewords] == [0] + [codeword.stop for codeword in codewords[:-1]]
        assert codewords[-1].stop == current.size
    assert (sent == 1).all()


@given(st.integers(0, 2**32), st.integers(1, 300), st.sets(st.integers(1, 40)))
def test_a_partition_keeps_each_part_in_raster_order(seed, size, edges):
    slots = np.random.default_rng(seed).permutation(size).astype(np.uint32)
    starts = np.array([0, *(8 * edge for edge in sorted(edges) if 8 * edge < size)])
    indices, places = partition(slots, starts, 3)
    for start, stop in itertools.pairwise([*starts, size]):
        members = np.flatnonzero((start <= slots) & (slots < stop))
        assert indices[start:stop].tolist() == members.tolist()
        assert (places[start:stop] + start).tolist() == slots[members].tolist()


@numba.njit
def logarithms(values):
    found = np.empty_like(values)
    for at in range(0, len(values), 16):
        simd.store(found, at, fixed.log2(simd.load(values, at, 16)))
    return found


def test_logarithms_are_as_specified_where_a_float_would_round_up():
    tops = np.arange(1 << 15, 1 << 16) + 1
    values = np.concatenate([np.arange(1, 1 << 16 | 1), *((tops << shift) - 1 for shift in range(16))])
    np.testing.assert_array_equal(logarithms(values.astype(np.int32)), integers.log2(values))


def random_layers(random, *widths):
    shapes = itertools.pairwise(widths)
    return [(random.normal(0, 2**WEIGHT_BITS / shape[0] ** 0.5, shape)).astype(np.int16) for shape in shapes]


def test_the_network_is_a_rounded_matrix_product():
    random = np.random.default_rng(0)
    layers, signal = random_layers(random, 96, 64, OUTPUTS), random.integers(-9000, 9000, (104, 96), np.int16)
    outputs = Network.of(layers).evaluate(signal)
    for layer, floor in zip(layers, (0, -8191), strict=True):
        signal = np.clip((signal.astype(np.int64) @ layer + 2048) >> WEIGHT_BITS, floor, 8191)
    np.testing.assert_array_equal(outputs, signal)


def test_adaptation_teaches_a_network_a_new_function_and_leaves_the_model_alone():
    random = np.random.default_rng(0)
    layers, inputs = random_layers(random, 32, 64, OUTPUTS), random.integers(-256, 256, (200 * MINIBATCH, 32), np.int16)
    network, targets = Network.of(layers), abs(inputs)
    before = np.square(network.evaluate(inputs) - targets, dtype=float).mean()
    for step in range(200):
        signals = forward(network.paired, minibatch(inputs, step, 200))
        descend(network, List(signals), signals[-1] - minibatch(targets, step, 200), 40_000)
    assert np.square(network.evaluate(inputs) - targets, dtype=float).mean() < before / 4
    assert np.square(Network.of(layers).evaluate(inputs) - targets, dtype=float).mean() == before


def test_training_samples_favour_what_was_missed_and_their_weights_undo_that():
    llrs = np.tile(np.array([0, 128, 192], np.int16), 50_000)
    drawn, worths = binary.draw(llrs, np.zeros(len(llrs), np.uint16), 8 * MINIBATCH)
    often, weighted = np.bincount(drawn % 3), np.bincount(drawn % 3, worths)
    assert often[0] > 3 * often[1] > 6 * often[2]
    np.testing.assert_allclose(weighted / weighted.sum(), 1 / 3, atol=0.06)


def test_least_squares_finds_planted_weights():
    random = np.random.default_rng(0)
    rows, planted = random.normal(0, 200, (8000, 64)), random.normal(0, 0.1, 64)
    planted[-1] = 0
    rows[:, -1] = rows @ planted + random.normal(0, 32, len(rows))
    fit = least_squares.LeastSquares(64)
    fit.add(rows.round().astype(np.int16))
    np.testing.assert_allclose(fit.weights / 2**least_squares.WEIGHT_BITS, planted, atol=0.01)
    assert fit.log_error / 256 == pytest.approx(np.log2(32 / 128), abs=0.1)


class Mixtures:
    """Random outputs of a network, the distributions that they stand for in floating point, and samples of those."""

    def __init__(self, depth, scale):
        random, count = np.random.default_rng(depth), MINIBATCH
        wrapped = weights.load(generations.current("default")[Pyramid].weights).arrays["wrapped"]
        self.family = mixture.Family(wrapped, logistics=4)
        self.outputs = random.normal(0, 150, (count, OUTPUTS)).astype(np.int16)
        self.outputs[:, 4:8] -= 1000
        self.stats = np.zeros((count, STATS), np.int32)
        self.stats[:, FORECAST], self.stats[:, SCALE] = 2**depth * 8 + random.integers(-99, 99, count), 16 * scale
        self.stats[:, CANDIDATES : CANDIDATES + 4] = 2**depth // 2 + random.integers(-9, 9, (count, 4))
        self.batches = self.stats.reshape(-1, 16, STATS).transpose(0, 2, 1).copy()
        self.levels = np.arange(2**depth)
        self.values = np.array(
            [random.choice(self.levels, p=p / p.sum()) for p in self.masses(self.outputs)], np.uint16
        )

    def masses(self, outputs):
        outputs, scale = outputs[..., None] / 256, self.stats[:, SCALE, None, None] / 16
        away = self.levels - self.stats[:, FORECAST, None, None] / 16 - outputs[:, 8:12] * scale
        width, weight = scale * 2 ** outputs[:, 12:16], 2 ** outputs[:, :8]
        logistics = expit((away + 0.5) / width) - expit((away - 0.5) / width)
        spikes = self.stats[:, CANDIDATES : CANDIDATES + 4, None] == self.levels
        return (weight * np.concatenate([logistics, spikes], axis=1)).sum(1) / weight.sum(1)

    def bits(self, outputs):
        return -np.log2(self.masses(outputs)[np.arange(len(self.values)), self.values])


@pytest.mark.parametrize(("depth", "scale"), [(8, 0.5), (8, 5), (12, 60)])
def test_the_planes_of_a_mixture_cost_what_the_whole_sample_does(depth, scale):
    case = Mixtures(depth, scale)
    rows, cost = np.empty((len(case.values), mixture.FIELDS), np.int32), 0
    mixture.build(case.family, case.outputs, case.batches, np.arange(len(rows), dtype=np.uint32), rows)
    for plane in range(depth):
        llrs = mixture.plane_llrs(case.family, mixture.to_batches(rows), plane, case.values & (2**plane - 1))
        cost += np.logaddexp2(0, np.where(case.values >> plane & 1, llrs, -llrs) / 32)
    assert abs(cost - case.bits(case.outputs)).mean() < 0.06


@pytest.mark.parametrize(("depth", "scale"), [(8, 2), (10, 15)])
def test_the_gradient_of_a_mixture_is_that_of_its_cost(depth, scale):
    case = Mixtures(depth, scale)
    found = mixture.gradient(case.outputs, mixture.Targets(case.family, case.batches, case.values, depth), 0, 1) / 256
    for output in 0, 5, 9, 14:
        nudge = np.eye(OUTPUTS)[output]
        expected = (case.bits(case.outputs + nudge) - case.bits(case.outputs - nudge)) * 128
        assert np.linalg.norm(found[:, output] - expected) < 0.25 * np.linalg.norm(expected)
