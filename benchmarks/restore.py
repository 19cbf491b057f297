"""Measure the shipped networks: PSNR by the usual protocols, or speed beside VDSR and DnCNN.

    python -m benchmarks.restore quality DATA/test
    python -m benchmarks.restore speed [--threads N]

Super-resolution is scored on BT.601 luma without a border as wide as the scale. Noise is not clipped. The peers go
through the same calls; VDSR enlarges the luma alone.
"""

import argparse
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
    results = [luma(from_unit(bicubic.enlarge(small, scale) / 255)), luma(upscale(small, scale))]
    if scale == 4:
        results.append(255 * upscale(luma(small) / 255, scale, model=Network.shipped("vdsr")))
    return [psnr_db(luma(picture)[inner, inner], result[inner, inner], 255) for result in results]


def denoising_db(picture: np.ndarray, sigma: float, random: np.random.Generator) -> list[float]:
    noisy = picture / 255 + random.normal(0, sigma / 255, picture.shape)
    results = [denoise(noisy, sigma / 255), denoise(noisy)]
    if picture.shape[2] == 1:
        results.append(denoise(noisy, sigma / 255, model=Network.shipped("dncnn")))
    return [psnr_db(picture, from_unit(result), 255) for result in results]


def quality(test: Path) -> None:
    for name, scale in ("set5", 4), ("set14", 4), ("set5", 2), ("set5", 3), ("set5", 10):
        means = np.mean([upscaling_db(picture, scale) for picture in pictures(test / name)], axis=0)
        print(f"{name} x{scale}:", *map("{} {:.2f} dB;".format, ("bicubic", "upscale", "VDSR"), means))
    for name, sigma in ("set12", 15), ("set12", 25), ("set12", 50), ("kodak", 25):
        random = np.random.default_rng(0)
        means = np.mean([denoising_db(picture, sigma, random) for picture in pictures(test / name)], axis=0)
        print(f"{name} sigma {sigma}:", *map("{} {:.2f} dB;".format, ("denoise", "estimating sigma", "DnCNN"), means))


def seconds(function: Callable[..., object], *arguments: object, model: Network) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        function(*arguments, model=model)
        times.append(time.perf_counter() - began)
    return min(times)


def speed(threads: int) -> None:
    grey, small = photograph(512, 768), photograph(128, 192, colour=True)
    for peer, name, function, ours, theirs in (
        ("VDSR", "upscale", upscale, (small, 4), (small[..., 0], 4)),
        ("DnCNN", "denoise", denoise, (grey, 25), (grey, 25)),
    ):
        slow = seconds(function, *theirs, model=Network.shipped(peer.lower(), threads)) / grey.size * 1e6
        fast = seconds(function, *ours, model=Network.shipped(name, threads)) / grey.size * 1e6
        print(f"{name} {fast:.3f} s/Mpx, {peer} {slow:.2f} s/Mpx: {slow / fast:.1f} times as fast")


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
