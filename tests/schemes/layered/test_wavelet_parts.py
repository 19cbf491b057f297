"""The parts of the wavelet layout, against plain references."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import correlate1d

import blindpress as bp
from blindpress.container.page import Geometry
from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.images.quality import psnr_db
from blindpress.lab import samples
from blindpress.native.workers import Workers
from blindpress.schemes.layered import generations
from blindpress.schemes.layered.layouts.wavelet import restoration, transform
from blindpress.schemes.layered.layouts.wavelet.bands import bands
from blindpress.schemes.layered.layouts.wavelet.coefficients import Coefficients
from blindpress.schemes.layered.layouts.wavelet.intervals import Intervals
from blindpress.schemes.layered.layouts.wavelet.layout import Mark, WaveletLayout
from blindpress.schemes.layered.nn import weights

SILENT = weights.Weights({"filter.0": np.zeros((3, 96, 32), np.int16)})
sides = st.integers(1, 21)


def shipped():
    return weights.load(generations.current("default")[WaveletLayout].weights)


def lift_separably(picture, direction=1):
    """The textbook 13/7 wavelet in floating point, one side after the other."""
    result = picture.astype(float)
    for view in result, result.T:
        for parity, taps in [(1, [1, 0, -9, 0, -9, 0, 1]), (0, [-1, 0, 5, 0, 5, 0, -1])][::direction]:
            if len(view) > 1:
                view[parity::2] += direction * correlate1d(view, np.divide(taps, 16), 0, mode="mirror")[parity::2]
    return result


def refined(raster, last_quantiser):
    truth = Coefficients(raster)
    intervals = Intervals(layout := truth.layout(PageSecrets(bytes(32))))
    for current in layout.passes:
        if current.quantiser >= last_quantiser:
            intervals.take(current, truth.values(current)[0][0].astype(np.uint16))
    return intervals


@given(height=sides, width=sides, seed=st.integers(0, 99))
def test_lifting_both_sides_at_once_is_the_13_7_wavelet_and_is_reversible(height, width, seed):
    picture = np.random.default_rng(seed).integers(-70_000, 70_000, (height, width), np.int32)
    transform.analyse(lifted := picture.copy())
    np.testing.assert_allclose(lifted, lift_separably(picture), atol=1.6)
    transform.synthesise(lifted)
    np.testing.assert_array_equal(lifted, picture)


def test_the_axes_of_colour_are_at_right_angles_and_have_the_listed_gains():
    axes = 6000 * np.eye(3, dtype=np.int32)
    transform.join_colours(axes)
    products = axes.T @ axes / 6000**2
    np.testing.assert_allclose(products, np.diag([3, 2 / 3, 1 / 2]))
    gains = [band.gain for band in bands(Geometry(8, 8, 3, 8)) if band.phase == (0, 0)]
    np.testing.assert_allclose(np.subtract(gains, gains[0]), 8 * np.log2(np.diag(products) / 3), atol=0.5)


def test_a_gain_is_the_norm_of_the_bands_basis_function():
    for band in bands(Geometry(1, 1024, 1, 8))[:7]:
        row = np.zeros((1, 2048))
        row[0, 1024 + (1 << band.level)] = 1
        for level in range(band.level, -1, -1):
            row[:, :: 1 << level] = lift_separably(row[:, :: 1 << level], -1)
        assert band.gain == pytest.approx(16 * np.log2(np.linalg.norm(row)), abs=0.6)


@settings(max_examples=40)
@given(height=sides, width=sides, channels=st.integers(1, 4), depth=st.integers(1, 16), seed=st.integers(0, 99))
def test_all_the_passes_give_back_even_the_harshest_picture(height, width, channels, depth, seed):
    random = np.random.default_rng(seed)
    extremes = random.integers(2, size=(height, width, channels)) * (2**depth - 1)
    raster = Raster(extremes.astype(np.uint8 if depth <= 8 else np.uint16), depth)
    layout = Coefficients(raster).layout(PageSecrets(bytes(32)))
    assert WaveletLayout.parse(layout.geometry, layout.encode()) == layout
    picture = restoration.Restorer(SILENT, Workers(1)).picture(refined(raster, -99), 0)
    np.testing.assert_array_equal(picture, raster.samples)


def test_the_passes_of_a_quantiser_visit_each_coefficient_once():
    truth = Coefficients(Raster(samples.photograph(131, 202, colour=True), 8))
    layout = truth.layout(PageSecrets(bytes(32)))
    visits = np.concatenate([truth.members(current)[0] for current in layout.passes])
    truth.flat[:] = np.bincount(visits, minlength=len(truth.flat))
    assert len(layout.passes) > len(layout.quantisers)
    assert all((truth.of(band) == layout.planes_of(band)).all() for band in bands(layout.geometry))


@given(st.binary(max_size=12))
def test_any_parameters_are_refused_or_are_spelt_canonically(tail):
    data = bytes([5, 4, 3]) + tail
    try:
        layout = WaveletLayout.parse(Geometry(16, 16, 1, 8), data)
    except bp.DamagedError:
        return
    assert layout.encode() == data
    assert all(stage.passes for stage in layout.stages)


@pytest.mark.parametrize(
    "layout",
    [
        WaveletLayout(Geometry(16, 16, 1, 8), (0, 0, 14), 14),
        WaveletLayout(Geometry(16, 16, 1, 8), (0, 0, 0)),
        WaveletLayout(Geometry(16, 16, 1, 8), (0, 0, 2), 0, (0, 0), (Mark.END,) * 2),
        WaveletLayout(Geometry(16, 16, 1, 8), (0, 0, 2), 0, (0, 0), (3,)),
        WaveletLayout(Geometry(16, 16, 1, 8), (0, 0, 5), 0, (3,) * 5, (Mark.POINT,) * 31),
        WaveletLayout(Geometry(16, 16, 1, 8), (0, 0, 2), 3),
    ],
    ids=["too many planes", "no passes", "an empty stage", "an unknown mark", "too many points", "too long an opening"],
)
def test_parameters_cannot_order_what_the_format_lacks(layout):
    with pytest.raises(bp.DamagedError):
        WaveletLayout.parse(layout.geometry, layout.encode())


def test_the_filter_is_its_convolutions_whatever_the_tiles():
    random = np.random.default_rng(0)
    planes, steps = random.integers(-900, 900, (3, 23, 301), np.int32), np.int32([300, 600, 700])
    cells = random.choice(np.int32([31, 63, 94, -94]), planes.shape)
    signal = restoration.describe(planes, cells, 1, steps)[1:-1, 1:-1].astype(float)
    for depth, layer in enumerate(layers := shipped().layers("filter"), 1):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(signal, [(1, 1), (1, 1), (0, 0)]), (3, 3), (0, 1))
        sums = np.tensordot(windows.transpose(0, 1, 3, 4, 2), layer.reshape(3, 3, -1, layer.shape[2]), 3)
        signal = ((sums + 2048) // 4096).clip(0 if depth < len(layers) else -8191, 8191)
    outputs = signal[..., :12].reshape(12, 151, 3, 2, 2).transpose(2, 0, 3, 1, 4).reshape(3, 24, 302)[:, :23, :301]
    filtered = restoration.Restorer(shipped(), Workers(2)).filter(planes, cells, 1, steps)
    np.testing.assert_array_equal(filtered, planes + (outputs * steps[:, None, None] + 512) // 1024)


@pytest.mark.parametrize("colour", [False, True])
def test_the_filter_improves_a_picture(colour):
    picture = np.atleast_3d(samples.photograph(128, 160, seed=3, colour=colour))
    intervals = refined(Raster(picture, 8), 18)
    plain, filtered = (restoration.Restorer(each, Workers(1)).picture(intervals, 18) for each in (SILENT, shipped()))
    assert psnr_db(filtered, picture, 255) > psnr_db(plain, picture, 255) + 0.1


def test_a_lossy_offer_beats_jpeg_of_the_same_size(key):
    picture = samples.photograph(192, 256, seed=4, colour=True)
    Image.fromarray(picture).save(jpeg := io.BytesIO(), "JPEG", quality=75, optimize=True)
    ours = bp.decrypt(bp.compress(bp.encrypt(picture, key, offers="all"), max_bytes=jpeg.tell()), key)
    assert psnr_db(ours, picture, 255) > psnr_db(Image.open(jpeg), picture, 255) + 0.5
