import itertools
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blindpress.codes.ldpc.checks import Checks
from blindpress.codes.ldpc.graph import LIFT, Graph
from blindpress.codes.ldpc.parity import UNITS_PER_BIT
from blindpress.schemes.mrf.field import Coupling, Field
from blindpress.schemes.mrf.guess import guess_lengths
from blindpress.schemes.mrf.layout import encode, kept_pixels, levels_of
from blindpress.schemes.mrf.model import neighbours, paper_potential
from blindpress.schemes.mrf.options import Sampler
from blindpress.schemes.mrf.sampling import sample
from blindpress.schemes.mrf.sections import Parameters

samplers = st.sampled_from(get_args(Sampler))


def field_with(couplings, priors):
    field = Field(couplings, np.zeros(priors.shape, np.uint8), np.zeros(priors.shape, bool), 0)
    field.grid[:] = priors
    return field


def brute_force(priors, pairs, strength, allowed=lambda words: 1):
    """Return each bit's LLR in bits, by summing over every word."""
    words = np.array(list(itertools.product((0, 1), repeat=len(priors))))
    cost = words @ priors + strength * sum(words[:, a] ^ words[:, b] for a, b in pairs)
    weights = allowed(words) * 2.0 ** (-cost / UNITS_PER_BIT)
    return np.log2((weights @ (1 - words)) / (weights @ words))


@pytest.mark.parametrize("shape", [(1, 9), (9, 1)])
@pytest.mark.parametrize("strength", [46, 130, -60])
def test_sum_product_gives_the_marginals_of_a_chain(shape, strength):
    priors = np.random.default_rng(0).integers(-90, 91, 9)
    field = field_with(neighbours(strength), priors.reshape(shape))
    for _ in range(9):
        field.sweep()
    exact = brute_force(priors, list(itertools.pairwise(range(9))), strength)
    np.testing.assert_allclose(field.grid.ravel() / UNITS_PER_BIT, exact, atol=0.15)


def test_sum_product_gives_the_marginals_of_a_tree_of_code_and_field():
    """Each tree is three rows of three coupled pixels, and a check over the first pixel of each row."""
    random = np.random.default_rng(3)
    priors, parities = random.integers(-90, 91, (3, LIFT, 3)), random.integers(2, size=LIFT, dtype=np.uint8)
    field = field_with((Coupling(0, 1, 70),), priors.reshape(-1, 3))
    graph = Graph(np.array([0, 3]), np.arange(3, dtype=np.int32), np.zeros(3, np.uint8))
    checks = Checks(graph, parities, field.locate(3 * np.arange(3 * LIFT, dtype=np.uint32)))
    for _ in range(6):
        field.sweep()
        checks.sweep(field.beliefs)
    pairs = [(pixel, pixel + 1) for pixel in range(9) if pixel % 3 < 2]
    for tree, parity in enumerate(parities):
        exact = brute_force(priors[:, tree].ravel(), pairs, 70, lambda w, odd=parity: w[:, ::3].sum(axis=1) % 2 == odd)
        np.testing.assert_allclose(field.grid[tree::LIFT].ravel() / UNITS_PER_BIT, exact, atol=0.15)


def test_the_field_does_what_its_specification_says():
    def correction(x):
        return ((np.maximum(256 - x, 0) >> 1) ** 2 >> 7) ** 2

    def reply(strength, llr):
        a, b = abs(strength), np.minimum(abs(llr), 1023)
        magnitude = np.maximum(np.minimum(a, b) - (correction(abs(a - b)) - correction(a + b) + 256 >> 9), 0)
        return np.where((strength < 0) != (llr < 0), -magnitude, magnitude)

    height, width = 70, 61
    couplings = (*neighbours(60), Coupling(1, -1, 25), Coupling(0, 2, -9), Coupling(2, 0, -9))
    priors = np.random.default_rng(4).integers(-200, 201, (height, width))
    edges = np.array(
        [
            (y * width + x, (y + down) * width + x + across, strength)
            for (down, across, strength), y, x in itertools.product(couplings, range(height), range(width))
            if y + down < height and 0 <= x + across < width
        ]
    ).T
    field, beliefs, messages = field_with(couplings, priors), priors.ravel(), np.zeros_like(edges[:2])
    for _ in range(5):
        field.sweep()
        messages = reply(edges[2], (beliefs[edges[:2]] - messages)[::-1])
        beliefs = priors.ravel() + np.bincount(edges[:2].ravel(), messages.ravel()).astype(int)
    np.testing.assert_array_equal(field.grid.ravel(), beliefs)


def test_the_potential_is_equation_31():
    def potential(difference, delta):
        return np.log(delta**2 + difference**2) + 1 / (delta**2 + difference**2) - np.log(delta**2) - 1 / delta**2

    for delta, temperature in [(45, 0.00049), (3, 0.05), (0.5, 1)]:
        nats = (potential(1, delta) - potential(0, delta)) / temperature
        assert paper_potential(delta, temperature, 0.2) == (round(nats * UNITS_PER_BIT / np.log(2)), 64, 64)


@given(sampler=samplers, height=st.integers(1, 40), width=st.integers(1, 40), data=st.data())
def test_a_sampler_keeps_just_the_count_asked_for(sampler, height, width, data):
    count = data.draw(st.integers(1, height * width))
    assert sample(sampler, height, width, count, seed=7).sum() == count


def test_each_sampler_has_its_pattern():
    uniform, random, block, pixel = (sample(name, 100, 100, 3000, seed=1) for name in get_args(Sampler))
    assert set(np.diff(np.flatnonzero(uniform))) == {3, 4}
    assert np.unique(block.reshape(10, 10, 10, 10).sum(axis=(1, 3))).tolist() == [30]
    assert np.ptp(random.reshape(10, 10, 10, 10).sum(axis=(1, 3))) > 10
    assert abs(random[:50].sum() - 1500) < 100
    assert pixel[1::2, 1::2].all()
    assert sample("pixel", 100, 100, 1200, seed=1)[2::3, 2::3].all()
    assert (random != sample("random", 100, 100, 3000, seed=2)).any()


@settings(max_examples=25)
@given(sampler=samplers, height=st.integers(1, 300), width=st.integers(1, 300), share=st.integers(1, 10_000))
def test_the_relay_is_linear_and_its_levels_share_out_the_kept_pixels(sampler, height, width, share):
    parameters = Parameters(sampler, 0, None)
    kept = kept_pixels(parameters, (height, width), share)
    levels, numbers = levels_of(parameters, kept), np.arange(height * width).reshape(height, width)
    np.testing.assert_array_equal(np.sort(np.concatenate([level.bits(numbers) for level in levels])), numbers[kept])
    one, other = np.random.default_rng(share).integers(2, size=(2, height, width), dtype=np.uint8)
    lengths = guess_lengths(levels, 0.7, 0.1)
    np.testing.assert_array_equal(
        encode(levels, lengths, one ^ other), encode(levels, lengths, one) ^ encode(levels, lengths, other)
    )


def test_a_blind_cut_has_the_rate_of_equation_30():
    parameters = Parameters("pixel", 0, paper_potential(45, 0.00049, None))
    (length,) = guess_lengths(levels_of(parameters, kept_pixels(parameters, (100, 100), 9000)), 0.625, 0.13)
    assert length.bits == pytest.approx(9000 * (1 - 0.625) * 1.13, abs=LIFT / 2)
