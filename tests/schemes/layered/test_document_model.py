"""What the model of documents makes of a page, seen in the sizes of whole files."""

import numpy as np
import pytest

import blindpress as bp
from blindpress.lab import samples


def size(page, key, effort="default"):
    small = bp.compress(bp.encrypt(page, key, effort=effort))
    np.testing.assert_array_equal(bp.decrypt(small, key), page)
    return len(small)


def test_white_on_black_costs_what_black_on_white_does(key):
    page = samples.document(600, 500)
    assert size(~page, key) == pytest.approx(size(page, key), rel=0.03)


def test_lookalikes_find_a_mark_that_comes_back_at_any_parity(key):
    random = np.random.default_rng(0)
    marks = np.kron(random.random((6, 10, 10)) < 0.5, np.ones((2, 2), bool)) ^ (random.random((6, 20, 20)) < 0.2)
    page = np.ones((640, 640), bool)
    for top, left in np.ndindex(20, 20):
        down, across = 32 * np.array([top, left]) + random.integers(8, size=2)
        page[down : down + 20, across : across + 20] = random.choice(marks)
    assert size(page, key, "max") < 0.75 * size(page, key)
