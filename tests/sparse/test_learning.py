import numpy as np
import pytest
from scipy.fft import dct
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import blindpress as bp
from blindpress.sparse import KSVD, MOD, from_patches, overcomplete_dct, to_patches, trained_dictionary

both = pytest.mark.parametrize("learner", [KSVD, MOD])


def planted():
    random = np.random.default_rng(0)
    atoms = random.standard_normal((50, 20))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    codes = (random.random((2000, 50)).argsort(axis=1) < 3) * random.standard_normal((2000, 50))
    return atoms, codes @ atoms


@both
@pytest.mark.parametrize(("dtype", "scale"), [(np.float64, 1), (np.float32, 1e25), (np.float32, 1e-25)])
def test_planted_atoms_are_found(learner, dtype, scale):
    atoms, signals = planted()
    fitted = learner(50, sparsity=3, max_iter=60, random_state=0).fit((scale * signals).astype(dtype))
    assert fitted.components_.dtype == dtype
    assert (np.abs(atoms @ fitted.components_.T).max(axis=1) > 0.99).sum() >= 44
    assert fitted.error_[-1] < 0.4 * fitted.error_[0]


@both
@pytest.mark.parametrize("rows", [3, 300])
def test_data_that_leaves_atoms_unused_gives_unit_atoms_that_code_it(learner, rows):
    signals = np.tile([[0, 0, 0, 0], [1, 2, 3, 4], [4, 0, 0, 1]], (rows // 3, 1))
    fitted = learner(12, sparsity=2, max_iter=5, random_state=0).fit(signals)
    np.testing.assert_allclose(np.linalg.norm(fitted.components_, axis=1), 1)
    np.testing.assert_allclose(fitted.inverse_transform(fitted.transform(signals)), signals, atol=1e-6)


@both
def test_repeated_and_zero_starting_atoms_are_replaced(learner):
    start = np.vstack([np.ones((25, 20)), np.zeros((25, 20))])
    atoms = learner(50, sparsity=3, max_iter=4, dict_init=start, random_state=0).fit(planted()[1]).components_
    assert np.abs(np.triu(atoms @ atoms.T, 1)).max() < 0.99


def test_scikit_learn_can_clone_and_pipe_it():
    signals = planted()[1][:200]
    pipeline = make_pipeline(StandardScaler(), KSVD(10, max_iter=2, random_state=0)).set_params(ksvd__sparsity=2)
    codes = clone(pipeline).fit(signals).transform(signals)
    assert (np.count_nonzero(codes, axis=1) == 2).all()
    np.testing.assert_array_equal(codes, pipeline.fit_transform(signals))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: KSVD().fit([[np.nan, 1]]), "NaN"),
        (lambda: KSVD().fit(np.zeros((5, 4))), "all zero"),
        (lambda: KSVD().fit(np.ones((0, 4))), "not empty"),
        (lambda: KSVD(0).fit(np.eye(4)), "n_components"),
        (lambda: MOD(3, dict_init=np.eye(4)).fit(np.eye(4)), "dict_init"),
        (lambda: MOD().transform(np.eye(4)), "call fit"),
        (lambda: MOD().set_params(alpha=1), "alpha"),
        (lambda: to_patches(np.ones(5)), "dimensions"),
        (lambda: to_patches(np.ones((0, 5))), "one pixel"),
        (lambda: to_patches(np.eye(5), 0), "side of a patch"),
        (lambda: from_patches(np.ones((4, 64)), 16, 100), "do not cover"),
        (lambda: from_patches(np.ones((4, 60)), 14, 14), "do not cover"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(bp.UsageError, match=message):
        misuse()


def test_the_complete_cosine_dictionary_is_the_dct():
    basis = dct(np.eye(8), norm="ortho")
    np.testing.assert_allclose(overcomplete_dct(8, 8), np.kron(basis, basis), atol=1e-14)


@pytest.mark.parametrize("make", [overcomplete_dct, trained_dictionary])
def test_ready_made_atoms_are_one_flat_and_the_rest_of_zero_mean(make):
    atoms = make()
    np.testing.assert_allclose(np.linalg.norm(atoms, axis=0), 1, atol=1e-3)
    np.testing.assert_allclose(atoms.mean(axis=0), np.eye(atoms.shape[1])[0] / 8, atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (8, 16), (3, 9, 23)])
def test_patches_join_into_the_picture(shape):
    planes = np.random.default_rng(0).random(shape)
    np.testing.assert_array_equal(from_patches(to_patches(planes), *shape[-2:]), planes)
