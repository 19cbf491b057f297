"""Vectors in kernels, against NumPy."""

import numba
import numpy as np
from hypothesis import given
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
