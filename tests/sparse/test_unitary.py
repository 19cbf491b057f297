import numpy as np
import pytest
from scipy import stats

import blindpress as bp
from blindpress.sparse import random_unitary, unitary_bytes


def draw(size, count, dtype):
    key = np.random.default_rng(0).bytes(count * unitary_bytes(size, dtype))
    return random_unitary(key, size, count=count, dtype=dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("size", [1, 3, 64])
def test_transforms_are_unitary(size, dtype):
    matrices = draw(size, 3, dtype)
    np.testing.assert_allclose(matrices.conj().mT @ matrices - np.eye(size), 0, atol=1e-13)


def test_rotations_are_uniform():
    """By Archimedes' theorem, each coordinate of a uniform point on the sphere is uniform."""
    matrices = draw(3, 4000, np.float64)
    for entries in matrices.reshape(-1, 9).T:
        assert stats.kstest(entries, stats.uniform(-1, 2).cdf).pvalue > 1e-3
    assert abs(np.linalg.det(matrices).mean()) < 0.06


def test_complex_transforms_have_uniform_eigenphases():
    phases = np.angle(np.linalg.eigvals(draw(4, 2000, np.complex128))).ravel()
    assert stats.kstest(phases, stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 1e-3


@pytest.mark.parametrize(("key", "message"), [(bytes(32), "give 128"), (128, "not bytes"), ("x" * 128, "not bytes")])
def test_anything_but_the_right_number_of_bytes_is_refused(key, message):
    with pytest.raises(bp.UsageError, match=message):
        random_unitary(key, 4)
