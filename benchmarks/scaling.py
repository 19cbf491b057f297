"""Time the layered scheme through the API and the command, from a thumbnail to the largest pages.

    python benchmarks/scaling.py PAGE PHOTOGRAPH [--largest]

Each picture is cropped or tiled to every size. The command runs in a fresh process, with its kernels already compiled.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import blindpress as bp

# (height, width) for a thumbnail, an ordinary input, one ten times larger, and an A0 sheet at 400 dpi or 24 megapixels.
SIZES = {
    "page": [(200, 150), (2376, 1728), (7514, 5464), (18_724, 13_244)],
    "photograph": [(96, 128), (512, 768), (1620, 2428), (4000, 6000)],
}
Image.MAX_IMAGE_PIXELS = None


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def through_api(image, key, threads):
    sealed, encrypting = timed(bp.encrypt, image, key, threads=threads)
    small, compressing = timed(bp.compress, sealed, threads=threads)
    result, decrypting = timed(bp.decrypt, small, key, threads=threads)
    assert np.array_equal(result, image)
    return encrypting, compressing, decrypting


def through_command(image, key, threads):
    """Return the seconds that each role takes, and the peak megabytes of any."""
    lines = ["encrypt in.png -k key -o a.blind", "compress a.blind -o b.blind", "decrypt b.blind -k key -o out.tif"]
    with tempfile.TemporaryDirectory() as folder:
        key.save(Path(folder, "key"))
        Image.fromarray(image).save(Path(folder, "in.png"), compress_level=1)
        seconds, megabytes = [], []
        for line in lines:
            command = [sys.executable, "-m", "blindpress", *line.split(), f"--threads={threads}"]
            # A process inherits its parent's peak, so GNU time stands between.
            measured = ["/usr/bin/time", "-f", "%M", "-o", "peak", *command]
            seconds.append(timed(subprocess.run, measured, cwd=folder, check=True)[1])
            megabytes.append(int(Path(folder, "peak").read_text()) / 1000)
        assert np.array_equal(Image.open(Path(folder, "out.tif")), image)
    return seconds, max(megabytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("photograph", type=Path)
    parser.add_argument("--largest", action="store_true", help="only the largest sizes, and only by the command")
    arguments, key = parser.parse_args(), bp.Key.generate()

    def roles(seconds):
        return " / ".join(f"{each:.3f}" if each < 1 else f"{each:.1f}" for each in seconds)

    print(
        "| Input | API, one thread | Two threads against one | Command, one thread | Peak MB |\n|---|---|---|---|---|"
    )
    for kind, sizes in SIZES.items():
        picture = np.asarray(Image.open(getattr(arguments, kind)))
        through_api(picture, key, 1)
        for height, width in sizes[3:] if arguments.largest else sizes[:3]:
            rows, columns = np.arange(height) % len(picture), np.arange(width) % picture.shape[1]
            image, api, gain = picture[rows].take(columns, axis=1), "", ""
            if not arguments.largest:
                repeats = range(3 if image.size < 5e6 else 1)
                one, two = (min((through_api(image, key, n) for _ in repeats), key=sum) for n in (1, 2))
                api, gain = roles(one), f"{sum(one) / sum(two):.2f}"
            seconds, megabytes = through_command(image, key, 1)
            print(f"| {kind}, {width} x {height} | {api} | {gain} | {roles(seconds)} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
