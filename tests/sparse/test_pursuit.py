import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import orthogonal_mp

import blindpress as bp
from blindpress.sparse import Coder, omp, random_unitary, unitary_bytes

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]


def gaussian(shape, dtype=np.float64, seed=0):
    real, imaginary = np.random.default_rng([seed, *shape]).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def unit_atoms(size, count, dtype=np.float64):
    atoms = gaussian((size, count), dtype, seed=1)
    return atoms / np.linalg.norm(atoms, axis=0)


def textbook(atoms, signal, sparsity, order_recursive):
    def fit(support):
        values = np.linalg.lstsq(atoms[:, support], signal)[0]
        return values, signal - atoms[:, support] @ values

    support, residual = [], signal
    for _ in range(sparsity):
        others = [atom for atom in range(atoms.shape[1]) if atom not in support]
        if order_recursive:
            support.append(min(others, key=lambda atom: np.linalg.norm(fit([*support, atom])[1])))
        else:
            support.append(max(others, key=lambda i: abs(np.vdot(atoms[:, i], residual)) / np.linalg.norm(atoms[:, i])))
        values, residual = fit(support)
    code = np.zeros(atoms.shape[1], atoms.dtype)
    code[support] = values
    return code


def residual_norms(atoms, signals, codes):
    return np.linalg.norm(signals - atoms.astype(np.complex128) @ codes, axis=0)


@pytest.mark.parametrize("order_recursive", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
def test_equals_the_textbook_method_on_atoms_of_any_length(dtype, order_recursive):
    atoms = gaussian((14, 70), dtype) * np.geomspace(0.1, 10, 70, dtype=np.float32)
    signals = gaussian((14, 7), dtype)
    codes = omp(atoms, signals, sparsity=5, order_recursive=order_recursive)
    expected = np.transpose([textbook(atoms, signal, 5, order_recursive) for signal in signals.T])
    assert (codes.dtype, codes.nnz, codes.has_canonical_format) == (dtype, 35, True)
    np.testing.assert_allclose(codes.toarray(), expected, rtol=5000 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("ours", "theirs"), [({"sparsity": 9}, {"n_nonzero_coefs": 9}), ({"tolerance": 2.0}, {"tol": 4.0})]
)
def test_equals_scikit_learn(ours, theirs):
    atoms, signals = unit_atoms(40, 150), gaussian((40, 101))
    expected = orthogonal_mp(atoms, signals, **theirs)
    np.testing.assert_allclose(omp(atoms, signals, **ours).toarray(), expected, rtol=1e-9)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("count", [None, 20])
def test_a_unitary_transform_changes_nothing(dtype, count):
    atoms, signals = unit_atoms(16, 40), gaussian((16, 20))
    key = np.random.default_rng(0).bytes((count or 1) * unitary_bytes(16, dtype))
    rotations = random_unitary(key, 16, count=count, dtype=dtype)
    secure = omp(rotations @ atoms, (rotations @ signals.T[..., None])[..., 0].T, sparsity=6)
    np.testing.assert_allclose(secure.toarray(), omp(atoms, signals, sparsity=6).toarray(), rtol=1e-9)


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_signal_stops_at_the_first_step_within_its_own_tolerance(dtype):
    atoms, signals = unit_atoms(20, 60, dtype), gaussian((20, 200), dtype)
    tolerances = np.geomspace(1e-3, 20, 200)
    codes = omp(atoms, signals, tolerance=tolerances)
    counts = np.diff(codes.indptr)
    assert (residual_norms(atoms, signals, codes) <= tolerances).all()
    assert counts[-1] == 0
    for count in set(counts) - {0, 1}:
        stopped = signals[:, counts == count]
        earlier = residual_norms(atoms, stopped, omp(atoms, stopped, sparsity=count - 1))
        assert (earlier > tolerances[counts == count]).all()


@pytest.mark.parametrize("rule", [{"tolerance": 1e-4}, {"tolerance": 0}, {"sparsity": 10**9}])
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_planted_code_comes_back_with_no_further_atoms(dtype, rule):
    atoms, planted = unit_atoms(64, 100, dtype), 3 * (gaussian((100, 50)).argsort(axis=0) < 3).astype(dtype)
    codes = omp(atoms, atoms @ planted, **rule)
    np.testing.assert_allclose(codes.toarray(), planted, rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_min_gain_stops_before_the_first_weak_atom(dtype):
    codes = omp(np.eye(4, dtype=dtype), [1.0, -5.0, 2.0, 2.1], min_gain=2.05)
    np.testing.assert_allclose(codes.toarray().ravel(), [0, -5, 0, 2.1])


@settings(max_examples=100)
@given(
    size=st.integers(1, 24), count=st.integers(1, 70), rank=st.integers(1, 24), dtype=st.sampled_from(DTYPES),
    order_recursive=st.booleans(),
)  # fmt: skip
def test_zero_repeated_and_dependent_atoms_give_the_projection(size, count, rank, dtype, order_recursive):
    rank = min(rank, size, count)
    span = np.linalg.qr(gaussian((size, rank)))[0]
    atoms = (span @ gaussian((rank, count), seed=2)).astype(dtype)
    atoms, signals = np.hstack([0 * atoms[:, :1], atoms, -3 * atoms]), gaussian((size, 9), dtype, seed=3)
    codes = omp(atoms, signals, sparsity=1000, order_recursive=order_recursive)
    assert np.diff(codes.indptr).max() <= rank
    assert 0 not in codes.indices
    np.testing.assert_allclose(atoms @ codes, span @ span.T @ signals, atol=2e4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("order_recursive", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.float64, 1e-6)])
def test_nearly_dependent_atoms_still_reach_the_tolerance(dtype, tolerance, order_recursive):
    points = np.linspace(-1, 1, 50)[:, None]
    atoms, signals = np.exp(-((points - np.linspace(-1, 1, 200)) ** 2) * 3), np.cos(points * np.linspace(1, 3, 10))
    atoms, signals = atoms.astype(dtype), signals.astype(dtype)
    codes = omp(atoms, signals, tolerance=tolerance, order_recursive=order_recursive)
    assert residual_norms(atoms, signals, codes).max() < 1.01 * tolerance


@pytest.mark.parametrize("order_recursive", [False, True])
def test_a_full_basis_in_single_precision_leaves_only_rounding(order_recursive):
    atoms, signals = unit_atoms(32, 128, np.float32), gaussian((32, 2000), np.float32)
    codes = omp(atoms, signals, sparsity=32, order_recursive=order_recursive)
    assert residual_norms(atoms, signals, codes).max() < 2e-5 * np.sqrt(32)


@pytest.mark.parametrize(("dtype", "extreme"), [(np.float32, 1e35), (np.float64, 1e300), (np.complex128, 1e300)])
def test_zero_tiny_and_huge_signals_scale_their_codes(dtype, extreme):
    atoms, signal = unit_atoms(12, 30, dtype), gaussian((12, 1), dtype)
    scales = np.array([0, 1 / extreme, extreme**-0.5, 1, extreme**0.5, extreme])
    codes = omp(atoms, (signal * scales).astype(dtype), tolerance=0.5 * scales).toarray()
    np.testing.assert_allclose(codes, omp(atoms, signal, tolerance=0.5).toarray() * scales, rtol=1e-4)


def test_layout_threads_and_batches_do_not_matter():
    atoms, signals = unit_atoms(16, 40), gaussian((16, 6000))
    expected = omp(atoms, signals, sparsity=4, threads=1).toarray()
    strided = np.repeat(signals, 2, axis=1)[:, ::2]
    strided.flags.writeable = atoms.flags.writeable = False
    for same in strided, np.asfortranarray(signals), signals.astype(">f8"):
        np.testing.assert_array_equal(omp(atoms, same, sparsity=4, threads=3).toarray(), expected)
    coder = Coder(atoms)
    np.testing.assert_array_equal(coder.omp(signals[:, 77], sparsity=4).toarray(), expected[:, 77:78])
    assert coder.omp(signals[:, :0], tolerance=1).shape == (40, 0)


def test_a_dictionary_too_large_for_a_gram_matrix_is_coded_directly():
    atoms = unit_atoms(8, 200_000)
    codes = omp(atoms, 2 * atoms[:, [5, 199_999]], sparsity=3)
    assert codes.indices.tolist() == [5, 199_999]


def test_the_result_is_never_held_twice():
    atoms, signals = unit_atoms(12, 24, np.float32), gaussian((12, 1), np.float32)
    omp(atoms, signals, sparsity=1)
    tracemalloc.start()
    codes = omp(atoms, np.broadcast_to(signals, (12, 1_000_000)), sparsity=8, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert codes.nnz == 8_000_000
    assert peak < codes.data.nbytes + codes.indices.nbytes + 40e6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"signals": [[1.0], [np.nan]]}, "NaN or infinity in the signals"),
        ({"signals": [[np.inf], [0]]}, "NaN or infinity in the signals"),
        ({"dictionary": [[np.nan], [1]]}, "NaN or infinity in the dictionary"),
        ({"dictionary": np.eye(3)}, "do not fit"),
        ({"dictionary": np.ones((5, 2, 2))}, "do not fit"),
        ({"dictionary": np.ones((2, 0))}, "at least one atom"),
        ({"dictionary": [1, 2]}, "dimensions"),
        ({"signals": [["a"], ["b"]]}, "numbers"),
        ({"signals": [[1], [1, 2]]}, "differ in length"),
        ({"dictionary": 1e-300 * np.eye(2), "signals": [1e300, 0]}, "overflows"),
        ({"sparsity": None}, "when the pursuit should stop"),
        ({"sparsity": 0}, "sparsity is 0"),
        ({"sparsity": 1.5}, "whole number"),
        ({"tolerance": -1}, "negative"),
        ({"tolerance": np.nan}, "NaN"),
        ({"tolerance": [1, 2]}, "2 tolerances for 1"),
        ({"min_gain": -1}, "min_gain"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(bp.UsageError, match=message):
        omp(**{"dictionary": np.eye(2), "signals": np.ones((2, 1)), "sparsity": 1} | change)
