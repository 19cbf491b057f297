"""Measure the shipped networks: PSNR by the usual protocols, or speed beside VDSR and DnCNN.

    python -m benchmarks.restore quality DATA/test
    python -m benchmarks.restore speed [--threads N]      # needs torch and onnx

Super-resolution is scored on BT.601 luma without a border as wide as the scale. Noise is not clipped. The peers are
untrained, which does not change their time, and go through the same calls; VDSR enlarges the luma alone.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from blindpress.images.quality import psnr_db
from blindpress.lab.samples import photograph
from blindpress.restore import Network, bicubic, denoise, upscale
from blindpress.restore.pixels import from_unit


def pictures(folder: Path) -> list[np.ndarray]:
    return [np.atleast_3d(Image.open(path)) for path in sorted(folder.glob("*.png"))]


def luma(picture: np.ndarray) -> np.ndarray:
    return picture[..., 0] if picture.shape[2] == 1 else picture @ [65.481, 128.553, 24.966] / 255 + 16


def upscaling_db(picture: np.ndarray, scale: int) -> list[float]:
    picture = picture[: len(picture) // scale * scale, : picture.shape[1] // scale * scale]
    small, inner = from_unit(bicubic.reduce(picture, scale) / 255), slice(scale, -scale)
    results = from_unit(bicubic.enlarge(small, scale) / 255), upscale(small, scale)
    return [psnr_db(luma(picture)[inner, inner], luma(result)[inner, inner], 255) for result in results]


def denoising_db(picture: np.ndarray, sigma: float, random: np.random.Generator) -> list[float]:
    noisy = picture / 255 + random.normal(0, sigma / 255, picture.shape)
    return [psnr_db(picture, from_unit(denoise(noisy, told)), 255) for told in (sigma / 255, None)]


def quality(test: Path) -> None:
    for name, scale in ("set5", 4), ("set14", 4), ("set5", 2), ("set5", 3), ("set5", 10):
        smooth, ours = np.mean([upscaling_db(picture, scale) for picture in pictures(test / name)], axis=0)
        print(f"{name} x{scale}: bicubic {smooth:.2f} dB, upscale {ours:.2f} dB")
    for name, sigma in ("set12", 15), ("set12", 25), ("set12", 50), ("kodak", 25):
        random = np.random.default_rng(0)
        told, blind = np.mean([denoising_db(picture, sigma, random) for picture in pictures(test / name)], axis=0)
        print(f"{name} sigma {sigma}: denoise {told:.2f} dB, and {blind:.2f} dB when it estimates sigma")


def seconds(function: Callable[..., object], *arguments: object, model: Network) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        function(*arguments, model=model)
        times.append(time.perf_counter() - began)
    return min(times)


def speed(threads: int) -> None:
    from training.restore.export import export
    from training.restore.published import VDSR, DnCNN

    grey, small = photograph(512, 768), photograph(128, 192, colour=True)
    for peer, name, function, ours, theirs in (
        (VDSR, "upscale", upscale, (small, 4), (small[..., 0], 4)),
        (DnCNN, "denoise", denoise, (grey, 25), (grey, 25)),
    ):
        with tempfile.TemporaryDirectory() as folder:
            export(peer(), Path(folder, "peer.onnx"))
            slow = seconds(function, *theirs, model=Network(Path(folder, "peer.onnx"), threads)) / grey.size * 1e6
        fast = seconds(function, *ours, model=Network.shipped(name, threads)) / grey.size * 1e6
        print(f"{name} {fast:.3f} s/Mpx, {peer.__name__} {slow:.2f} s/Mpx: {slow / fast:.1f} times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True, dest="command")
    commands.add_parser("quality").add_argument("test", type=Path)
    commands.add_parser("speed").add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    if options.command == "quality":
        quality(options.test)
    else:
        speed(options.threads)
