import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save
from PIL import Image
from support import run_python

import blindpress as bp
from blindpress.images.quality import psnr_db
from blindpress.lab import samples
from blindpress.restore import Network, bicubic, denoise, estimate_sigma, operations, upscale
from blindpress.restore.network import MODELS

COLOUR = samples.photograph(90, 118, colour=True)
GREY = samples.photograph(90, 118)


def with_noise(picture, sigma):
    return picture / 255 + np.random.default_rng(0).normal(0, sigma, picture.shape)


def convolution(path, kernel, size=("height", "width"), **metadata):
    """Write a network of one layer, as a user's own would be."""
    node = helper.make_node("Conv", ["x", "kernel"], ["y"], pads=[kernel.shape[2] // 2] * 4)
    graph = helper.make_graph(
        [node],
        "test",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, kernel.shape[1], *size])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(kernel.astype(np.float32), "kernel")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, metadata)
    save(model, path)
    return path


def test_the_weights_total_under_ten_megabytes():
    sizes = [path.stat().st_size for path in MODELS.glob("*.onnx")]
    assert len(sizes) == 5
    assert sum(sizes) < 10e6


@pytest.mark.parametrize("scale", [2, 3, 4, 10])
def test_reducing_and_enlarging_keep_the_grid(scale):
    ramp = np.add.outer(np.arange(103.0), 2 * np.arange(111.0))[..., None]
    back = bicubic.enlarge(bicubic.reduce(ramp, scale), scale)
    np.testing.assert_allclose(back[40:60, 40:70], ramp[40:60, 40:70], atol=0.02)


@pytest.mark.parametrize(("scale", "name"), [(2, "upscale"), (3, "upscale"), (4, "upscale"), (4, "vdsr")])
def test_upscaling_beats_bicubic(scale, name):
    drawing = (samples.document(240, 240)[..., None] * np.array([200, 160, 120]) + 30).astype(np.uint8)[156:]
    small = bicubic.reduce(drawing, scale) / 255
    smooth = bicubic.enlarge(small, scale)
    large = upscale(small, scale, model=Network.shipped(name))
    assert psnr_db(drawing / 255, large, 1) > psnr_db(drawing / 255, smooth, 1) + 1


@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize(("sigma", "gain_db"), [(0.1, 8), (0.45, 16), (1.5, 20)])
def test_noise_is_measured_and_removed(picture, sigma, gain_db):
    noisy = with_noise(picture, sigma)
    assert estimate_sigma(noisy) == pytest.approx(sigma, rel=0.08)
    assert psnr_db(picture / 255, denoise(noisy), 1) > psnr_db(picture / 255, noisy, 1) + gain_db


@pytest.mark.parametrize(("sigma", "gain_db"), [(0.05, 4), (0.1, 8), (0.45, 15)])
def test_dncnn_serves_any_noise_though_it_knows_one(sigma, gain_db):
    noisy = with_noise(GREY, sigma)
    clean = denoise(noisy, model=Network.shipped("dncnn"))
    assert psnr_db(GREY / 255, clean, 1) > psnr_db(GREY / 255, noisy, 1) + gain_db


def test_a_picture_without_noise_is_left_alone():
    np.testing.assert_array_equal(denoise(COLOUR, 0), COLOUR)


def test_every_type_gives_the_same_picture():
    for operation in (lambda picture, _: upscale(picture[:20]), lambda picture, white: denoise(picture, white / 10)):
        expected = operation(GREY / 255, 1)
        for picture, white in (GREY, 255), (GREY * np.uint16(257), 65535):
            result = operation(picture, white)
            assert result.dtype == picture.dtype
            np.testing.assert_allclose(result / white, expected, atol=0.5 / white + 1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9, 3), (7, 1, 1), (2, 2), (5, 6, 3)])
def test_the_smallest_pictures_keep_their_shape(shape):
    picture = np.random.default_rng(0).integers(100, 110, shape, np.uint8)
    assert denoise(picture).shape == shape
    assert upscale(picture, 5).shape == (5 * shape[0], 5 * shape[1], *shape[2:])
    assert abs(upscale(picture).mean() - picture.mean()) < 5


@pytest.mark.parametrize(
    "operation",
    [
        lambda picture: denoise(picture, 0.2),
        lambda picture: denoise(picture[..., 0], 0.2),
        lambda picture: upscale(picture[:50], 4),
        lambda picture: upscale(picture[:50], 3),
        lambda picture: upscale(picture[:30], 10),
    ],
)
def test_tiles_leave_no_seam(operation, monkeypatch):
    picture = with_noise(COLOUR, 0.2)
    whole = operation(picture)
    monkeypatch.setattr(operations, "TILE", 54)
    np.testing.assert_allclose(operation(picture), whole, atol=2e-5)


def test_a_users_networks_are_run(tmp_path, monkeypatch):
    monkeypatch.setattr(operations, "TILE", 48)
    halving = convolution(tmp_path / "half.onnx", np.full((1, 1, 1, 1), 0.5))
    picture = COLOUR / 255
    np.testing.assert_allclose(denoise(picture, model=halving), picture / 2, atol=1e-6)
    np.testing.assert_allclose(upscale(picture, 3, model=halving), bicubic.enlarge(picture, 3).clip(0) / 2, atol=1e-6)
    sigma_only = Network(convolution(tmp_path / "told.onnx", np.array([0, 1]).reshape(1, 2, 1, 1)))
    assert (denoise(GREY, 25, model=sigma_only) == 25).all()


def test_an_unusable_network_is_named(tmp_path):
    (tmp_path / "text.onnx").write_text("not a network")
    one = np.ones((1, 1, 1, 1))
    for path in (
        tmp_path / "missing.onnx",
        tmp_path / "text.onnx",
        convolution(tmp_path / "fixed.onnx", one, size=(32, 32)),
        convolution(tmp_path / "features.onnx", np.ones((8, 1, 1, 1))),
        convolution(tmp_path / "far.onnx", one, margin="99999"),
        MODELS / "upscale.onnx",
    ):
        with pytest.raises(bp.Error, match=path.name):
            denoise(GREY, model=path)
    with pytest.raises(bp.UsageError, match="not an upscaler"):
        upscale(GREY, model=MODELS / "denoise.onnx")


@pytest.mark.parametrize(
    "call",
    [
        lambda: denoise(np.zeros((4, 4, 4), np.uint8)),
        lambda: denoise(np.zeros((0, 4), np.uint8)),
        lambda: denoise(np.zeros((4, 4), np.int64)),
        lambda: denoise(np.full((4, 4), np.nan)),
        lambda: denoise(GREY.astype(float)),
        lambda: denoise(GREY / 255, sigma=25),
        lambda: denoise(GREY, sigma=-1),
        lambda: denoise(Image.fromarray(COLOUR).convert("P")),
        lambda: upscale(GREY, 11),
        lambda: upscale(GREY, 2.5),
        lambda: upscale(GREY, threads=0),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(bp.UsageError):
        call()


def test_a_result_past_the_limit_is_refused():
    with pytest.raises(bp.LimitError):
        upscale(np.zeros((3000, 3000), np.uint8), 10)


def test_the_runtime_is_loaded_late_and_without_telemetry():
    script = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
import blindpress.schemes.deepnc.owner
print("onnxruntime" in sys.modules)
blindpress.restore.Network.shipped("upscale")
print(os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert run_python(script).split() == ["False", "1"]
