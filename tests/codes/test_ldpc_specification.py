"""The code and its decoder, written again from docs/spec/mrf.md in plain integers."""

import functools
import itertools

import numpy as np
import pytest

from blindpress.codes.ldpc.checks import Checks
from blindpress.codes.ldpc.graph import Profile, build_graph


def draw(seed, index, bound):
    z = (seed + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return ((z ^ z >> 31) >> 32) * bound >> 32


def specified_rows(degrees, weights, seed):
    """Return each row's edges as (column, shift)."""
    edges, words = sum(degrees), 1 + sum(degree * (degree - 1) // 2 for degree in degrees)
    ends = [edges * running // sum(weights) for running in itertools.accumulate(weights, initial=0)]
    sockets = [row for row, span in enumerate(itertools.pairwise(ends)) for _ in range(*span)]
    rows, marks, edge = [[] for _ in weights], set(), 0
    for column, degree in enumerate(degrees):
        earlier = []
        for _ in range(degree):
            for attempt in range(16):
                counter = 2 * (16 * edge + attempt)
                socket, shift = edge + draw(seed, counter, edges - edge), draw(seed, counter + 1, 32)
                pairs = [sorted([other, (sockets[socket], shift)], key=lambda each: each[0]) for other in earlier]
                new = {(draw(r, q, words), (r_shift - q_shift) % 32) for (r, r_shift), (q, q_shift) in pairs}
                if not new & marks and all(row != sockets[socket] for row, _ in earlier):
                    break
            marks |= new
            sockets[edge], sockets[socket] = sockets[socket], sockets[edge]
            earlier.append((sockets[edge], shift))
            rows[sockets[edge]].append((column, shift))
            edge += 1
    return rows


def combine(a, b):
    def g(x):
        return ((np.maximum(256 - x, 0) >> 1) ** 2 >> 7) ** 2

    return np.maximum(np.minimum(a, b) - (g(abs(a - b)) - g(a + b) + 256 >> 9), 0)


@pytest.mark.parametrize("row_count", [1, 4, 12])
def test_graph_and_sweeps_are_as_specified(row_count):
    degrees = [min(degree, row_count) for degree in [7] * 2 + [2] * 9 + [3] * 12]
    rows = specified_rows(degrees, [500] * (row_count // 4) + [1000] * (row_count - row_count // 4), seed=77)
    graph = build_graph(23, row_count, Profile(((100, 7), (400, 2), (0, 3)), 250, 500), seed=77)
    assert np.diff(graph.starts).tolist() == [len(row) for row in rows]
    assert list(zip(graph.columns, graph.shifts, strict=True)) == [edge for row in rows for edge in row]

    random = np.random.default_rng(0)
    expected, parities = random.integers(-400, 401, 23 * 32), random.integers(2, size=(row_count, 32), dtype=np.uint8)
    beliefs, checks = expected.astype(np.int16), Checks(graph, parities.ravel(), np.arange(23 * 32, dtype=np.uint32))
    messages = [np.zeros((len(row), 32), int) for row in rows]
    for _ in range(3):
        checks.sweep(beliefs)
        for row, sent, parity in zip(rows, messages, parities, strict=True):
            bits = np.array([32 * column + (np.arange(32) + shift) % 32 for column, shift in row])
            told = expected[bits] - sent
            magnitudes, odd = np.minimum(abs(told), 1023), (parity + (told < 0).sum(axis=0) - (told < 0)) % 2
            for index in range(len(row)):
                front = functools.reduce(combine, magnitudes[:index], 511)
                back = functools.reduce(combine, magnitudes[:index:-1], 1023)
                message = combine(front, back) * (1 - 2 * odd[index])
                expected[bits[index]] += message - sent[index]
                sent[index] = message
        np.testing.assert_array_equal(beliefs, expected)
