"""Vectors in kernels, against NumPy."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from blindpress.native import simd

lanes = arrays(np.int16, 32)


@numba.njit
def lanewise(a, b):
    x, y, out = simd.load(a, 0, 32), simd.load(b, 0, 32), np.empty((9, 32), np.int16)
    results = (
        x * y - 3,
        (x >> 2) ^ ~y << 1,
        simd.where(x < y, abs(x), -y),
        simd.add_saturating(x, y),
        simd.maximum(x, 7),
        simd.sort(x),
        simd.permute(x, y),
        simd.gather(a, 1, y & 15),
        simd.reinterpret(simd.reinterpret(x, np.uint16) >> 9, np.int16),
    )
    for row, result in enumerate(results):
        simd.store(out, 32 * row, result)
    return out


@numba.njit
def across(a, b):
    x, y, pairs = simd.load(a, 0, 32), simd.load(b, 0, 32), np.empty(16, np.int32)
    simd.store(pairs, 0, simd.dot_pairs(x, y))
    return pairs, simd.least(x), simd.greatest(x), simd.total(simd.convert(x, np.int32)), simd.bitmask(x > y)


@numba.njit
def moved(source, offsets, target):
    columns, places = np.empty((8, 16), np.int32), simd.load(offsets, 0, 16)
    simd.store(columns, 0, simd.transpose(simd.gather_runs(source, 1, places, 8), 8))
    simd.scatter(target, 2, places, simd.load(source, 0, 16) // (places + 1))
    return columns


@given(arrays(np.int32, 40, elements=st.integers(0, 2**31 - 1)), arrays(np.int32, 16, elements=st.integers(0, 31)))
def test_runs_are_gathered_and_transposed_and_quotients_scattered_in_order(source, offsets):
    target, expected = np.zeros((2, 34), np.int32)
    for value, offset in zip(source, offsets, strict=False):
        expected[2 + offset] = value // (offset + 1)
    np.testing.assert_array_equal(moved(source, offsets, target), source[1 + np.arange(8)[:, None] + offsets])
    np.testing.assert_array_equal(target, expected)


@given(lanes, lanes)
def test_lanes_wrap_and_compare_as_numpy_does(a, b):
    expected = [
        a * b - 3,
        (a >> 2) ^ ~b << 1,
        np.where(a < b, abs(a), -b),
        np.clip(a.astype(int) + b, -32768, 32767),
        np.maximum(a, 7),
        np.sort(a),
        a[b % 32],
        a[1 + b % 16],
        a.view(np.uint16) >> 9,
    ]
    np.testing.assert_array_equal(lanewise(a, b), expected)


@given(lanes, lanes)
def test_reductions_match_numpy(a, b):
    pairs, *scalars = across(a, b)
    np.testing.assert_array_equal(pairs, (a.astype(np.int64) * b).reshape(16, 2).sum(1).astype(np.int32))
    assert scalars == [a.min(), a.max(), a.sum(), sum(1 << int(i) for i in np.flatnonzero(a > b))]


@numba.njit
def zeros_of(words):
    counts = np.empty_like(words)
    simd.store(counts, 0, simd.leading_zeros(simd.load(words, 0, 32)))
    return counts


def test_leading_zeros_are_counted_on_both_sides_of_every_power_of_two():
    powers = 2 ** np.arange(32)
    for words in powers - 1, powers, powers + 1, 2**32 - powers:
        assert zeros_of(words.astype(np.int32)).tolist() == [32 - word.bit_length() for word in words.tolist()]
