import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from blindpress.schemes.deepnc import pad, phases
from blindpress.schemes.deepnc.channel import noisy
from blindpress.schemes.deepnc.layout import Layout

SIDES = st.integers(1, 9)


def keystream(angles):
    return np.random.default_rng(0).integers(0, 256, pad.BYTES_PER_ANGLE * len(angles), np.uint8)


@given(st.floats(-2.875, 2.875, width=32))
def test_every_angle_gives_the_same_set_of_symbols_over_all_keys(angle):
    every_key = np.arange(1 << 16, dtype="<u2").view(np.uint8)
    sent, blank = (pad.modulate(np.full(1 << 16, each, np.float32), every_key) for each in (angle, 0))
    np.testing.assert_array_equal(np.sort(sent.view(np.uint64), axis=None), np.sort(blank.view(np.uint64), axis=None))


@given(arrays(np.float32, st.tuples(SIDES, SIDES, st.just(1)), elements=st.sampled_from([0, 0.25, 0.5, 1])))
def test_luma_comes_back_through_the_pad_whatever_its_edges(small):
    angles = phases.to_angles(small)
    phasors = pad.demodulate(pad.modulate(angles, keystream(angles)), keystream(angles))
    np.testing.assert_allclose(phases.features(phasors, *small.shape[:2], 0)[..., :1], small, atol=2e-3)


@given(SIDES, SIDES, st.tuples(*[st.sampled_from([0, 0.5, 1])] * 3))
def test_saturated_colours_come_back(height, width, colour):
    small = np.full((height, width, 3), colour, np.float32)
    angles = phases.to_angles(small)
    assert len(angles) == Layout("pad", 4, height, width, 3).shape[0]
    np.testing.assert_allclose(phases.features(np.exp(1j * angles), height, width, 0)[..., :3], small, atol=2e-3)


@pytest.mark.parametrize("variance", [1e-5, 0.01, 0.2, 5])
def test_the_noise_is_measured_without_the_key(variance):
    angles = np.zeros(20_000, np.float32)
    received = noisy(pad.modulate(angles, keystream(angles)), variance, np.random.default_rng(1))
    assert pad.estimate_sigma(received) ** 2 == pytest.approx(variance, rel=0.04)
