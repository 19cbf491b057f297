import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blindpress.codes.ldpc.checks import Checks
from blindpress.codes.ldpc.draws import draw
from blindpress.codes.ldpc.graph import LIFT, Graph, Profile, build_graph, syndrome, words_for
from blindpress.codes.ldpc.parity import KNOWN, UNITS_PER_BIT
from blindpress.native.jit import compiler

IRREGULAR = Profile(((100, 8), (400, 2), (0, 3)), light_share=200, light_weight=500)


def dense(graph, size):
    matrix = np.zeros((LIFT * (len(graph.starts) - 1), LIFT * words_for(size)), np.int64)
    lanes = np.arange(LIFT)
    for row, (start, stop) in enumerate(itertools.pairwise(graph.starts)):
        for column, shift in zip(graph.columns[start:stop], graph.shifts[start:stop], strict=True):
            matrix[LIFT * row + lanes, LIFT * column + (lanes + shift) % LIFT] ^= 1
    return matrix[:, :size]


def test_draws_are_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]  # For the seed 1234567.
    compiled = compiler()(lambda counter: draw(1234567, counter, 2**32 - 1))
    assert [compiled(counter) for counter in range(3)] == [(z >> 32) * (2**32 - 1) >> 32 for z in published]


@settings(max_examples=40)
@given(size=st.integers(1, 700), rows=st.integers(1, 20), seed=st.integers(0, 2**32 - 1))
def test_keystream_cancels_out_of_the_syndrome(size, rows, seed):
    plain, keystream = np.random.default_rng(seed).integers(2, size=(2, size), dtype=np.uint8)
    graph = build_graph(words_for(size), rows, IRREGULAR, seed)
    unmasked = syndrome(graph, plain ^ keystream) ^ syndrome(graph, keystream)
    np.testing.assert_array_equal(unmasked, dense(graph, size) @ plain % 2)


def test_a_code_has_its_degrees_and_no_cycle_of_four():
    matrix = dense(build_graph(60, 30, IRREGULAR, seed=5), 60 * LIFT).astype(np.float32)
    assert matrix.sum(axis=0)[::LIFT].tolist() == [8] * 6 + [2] * 24 + [3] * 30
    assert matrix.sum(axis=1)[: 6 * LIFT].max() < matrix.sum(axis=1)[6 * LIFT :].min()
    assert np.triu(matrix @ matrix.T, 1).max() == 1


def test_sum_product_gives_the_marginals_of_a_tree():
    """Three checks on seven bits, lifted to 32 separate trees with different evidence."""
    random = np.random.default_rng(1)
    columns = np.array([0, 1, 2, 2, 3, 4, 4, 5, 6], np.int32)
    graph = Graph(np.array([0, 3, 6, 9]), columns, np.zeros(9, np.uint8))
    priors = random.integers(-120, 121, (7, LIFT)).astype(np.int16)
    parities = random.integers(2, size=(3, LIFT), dtype=np.uint8)
    beliefs, checks = priors.ravel().copy(), Checks(graph, parities.ravel(), np.arange(7 * LIFT, dtype=np.uint32))
    for _ in range(4):
        checks.sweep(beliefs)

    words = np.array(list(itertools.product((0, 1), repeat=7)))
    allowed = (words[:, columns.reshape(3, 3)].sum(axis=2)[..., None] % 2 == parities).all(axis=1)
    weights = allowed * 2.0 ** (-words @ priors / UNITS_PER_BIT)
    exact_bits = np.log2(((1 - words.T) @ weights) / (words.T @ weights))
    np.testing.assert_allclose(beliefs.reshape(7, LIFT) / UNITS_PER_BIT, exact_bits, atol=0.15)


@pytest.mark.parametrize(("flip_rate", "decodes"), [(0.07, True), (0.13, False)])
def test_a_half_rate_code_decodes_below_the_entropy_limit_only(flip_rate, decodes):
    """The limit is a flip rate of 0.11."""
    size = 8000
    bits = (np.random.default_rng(2).random(size) < flip_rate).astype(np.uint8)
    graph = build_graph(words_for(size), size // 2 // LIFT, Profile(((200, 8), (250, 2), (0, 3))), seed=0)
    beliefs = np.full(size, round(UNITS_PER_BIT * np.log2(1 / flip_rate - 1)), np.int16)
    checks = Checks(graph, syndrome(graph, bits), np.arange(size, dtype=np.uint32))
    failing = [checks.sweep(beliefs) for _ in range(60)][-1]
    assert failing == np.count_nonzero(syndrome(graph, checks.decisions() ^ bits))
    assert (failing == 0, np.array_equal(checks.decisions(), bits)) == (decodes, decodes)


def test_known_bits_stay_known_when_every_check_disagrees():
    graph = build_graph(20, 18, Profile(((0, 16),)), seed=0)
    beliefs = np.full(20 * LIFT, KNOWN, np.int16)
    checks = Checks(graph, np.ones(18 * LIFT, np.uint8), np.arange(20 * LIFT, dtype=np.uint32))
    assert [checks.sweep(beliefs) for _ in range(3)] == [18 * LIFT] * 3
    assert not checks.decisions().any()
