"""Measure both variants of deepnc on whole files, or the memory of the commands.

    python benchmarks/deepnc.py channel DATA/test/kodak --references DATA/test/set5
    python benchmarks/deepnc.py memory [--scale 4]

PSNR is over RGB, at scale 4 and alpha 0.5. Each picture takes the next reference in turn. For equal power, the pad's
noise is raised by the ratio of its power to the variance of that picture's mix: the mix's mean is counted as free.
"""

import argparse
import itertools
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import blindpress as bp
from blindpress.images.quality import psnr_db
from blindpress.lab.samples import photograph
from blindpress.restore import bicubic
from blindpress.restore.pixels import from_unit
from blindpress.schemes.deepnc import channel
from blindpress.schemes.deepnc.owner import shrink

VARIANCES = (0, 0.001, 0.01, 0.1, 0.2)


def measure(picture: np.ndarray, references: str, seed: int) -> dict[str, list[float]]:
    key = bp.Key.generate()
    padded = bp.encrypt(picture, key, scheme="deepnc")
    mixed = bp.encrypt(picture, key, scheme="deepnc", variant="paper", references=references, allow_leakage=True)
    # Eve runs the real receiver on the intercepted signal, inside another file, which has another keystream.
    stolen = channel.import_samples(bp.encrypt(picture[::-1], key, scheme="deepnc"), channel.export_samples(padded))
    power = float(np.mean(channel.export_samples(padded) ** 2) / channel.export_samples(mixed).var())

    def curve(sealed: bytes, factor: float = 1, **options: str) -> list[float]:
        received = (channel.add_noise(sealed, factor * variance, seed=seed) for variance in VARIANCES)
        return [psnr_db(picture, bp.decrypt(each, key, **options), 255) for each in received]

    smooth = from_unit(bicubic.enlarge(shrink(picture, 4), 4))[: picture.shape[0], : picture.shape[1]]
    return {
        "paper": curve(mixed, references=references),
        "pad": curve(padded),
        "pad at equal power": curve(padded, power),
        "Eve against the pad": curve(stolen),
        "bicubic": [psnr_db(picture, smooth, 255)],
        "power of pad over mix": [power],
        "bytes, pad and paper": [len(padded), len(mixed)],
    }


def over_the_channel(folder: Path, references: Path) -> None:
    pictures = [np.asarray(Image.open(path)) for path in sorted(folder.glob("*.png"))]
    colour = np.mean([picture.mean(axis=(0, 1)) for picture in pictures], axis=0)
    rows = []
    for picture, reference in zip(pictures, itertools.cycle(sorted(references.glob("*.png")))):
        with tempfile.TemporaryDirectory() as single:
            shutil.copy(reference, single)
            rows.append(measure(picture, single, seed=len(rows)))
        rows[-1]["the mean colour"] = [psnr_db(picture, np.broadcast_to(colour, picture.shape), 255)]
    print(f"{'noise variance':24}", *(f"{variance:9}" for variance in VARIANCES))
    for name in rows[0]:
        print(f"{name:24}", *(f"{value:9.2f}" for value in np.mean([row[name] for row in rows], axis=0)))


def command(line: str) -> str:
    began = time.perf_counter()
    child = os.posix_spawn(sys.executable, [sys.executable, "-m", "blindpress", *line.split()], os.environ)
    _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit(f"blindpress {line} failed")
    return f"{usage.ru_maxrss / 1024:.0f} MiB in {time.perf_counter() - began:.1f} s"


def memory(scale: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("shared").mkdir()
        tile = photograph(500, 750, colour=True)
        Image.fromarray(tile).save("shared/reference.png")
        Image.fromarray(np.tile(tile, (8, 8, 1))).save("large.ppm")
        bp.Key.generate().save("key")
        for variant, flags in ("pad", ""), ("paper", "--references shared"):
            owner = command(
                f"encrypt large.ppm -k key -fo sent --scheme deepnc --variant {variant} --scale {scale} {flags} "
                "--allow-leakage"
            )
            command("channel sent --variance 0.01 -fo received")
            receiver = command(f"decrypt received -k key -fo back.ppm {flags}")
            print(f"24 megapixels, {variant}, scale {scale}: encrypt {owner}, decrypt {receiver}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True, dest="command")
    noisy = commands.add_parser("channel")
    noisy.add_argument("pictures", type=Path)
    noisy.add_argument("--references", type=Path, required=True)
    commands.add_parser("memory").add_argument("--scale", type=int, default=4)
    options = parser.parse_args()
    if options.command == "channel":
        over_the_channel(options.pictures, options.references)
    else:
        memory(options.scale)
