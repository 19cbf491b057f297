"""Time and peak memory of batches of small images, with one worker and with two.

python benchmarks/batches.py 1000 10000
"""

import argparse
import contextlib
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from PIL import Image

import blindpress as bp
from blindpress.lab import samples


def measure(*words):
    """Run the command. Return its seconds, and the most memory in MB that any one of its processes held."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, "-m", "blindpress", *map(str, words)], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, *(each.memory_info().rss for each in [process, *process.children()]))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(1)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e6


def fill(folder, count):
    """Write 128 x 128 scans, a thousand to a folder."""
    page = samples.document(1024, 1024, seed=0)
    for number in range(count):
        path = folder / str(number // 1000) / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        top, left = 64 + number * 7 % 600, 100 + number * 13 % 700
        Image.fromarray(page[top : top + 128, left : left + 128]).save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="+")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--offers", default="exact")
    arguments = parser.parse_args()
    for count in arguments.counts:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            fill(folder / "scans", count)
            key = bp.Key.generate()
            bp.encrypt(folder / "scans/0/0.png", key, offers=arguments.offers)  # Compiles, if that is still to do.
            for workers in arguments.workers:
                options = ["-r", key.recipient, "--offers", arguments.offers, "--threads", workers]
                seconds, megabytes = measure("encrypt", folder / "scans", "-o", folder / "sealed", *options)
                print(f"{count:>6} images, {workers} workers: {seconds:6.1f} s, {megabytes:4.0f} MB", flush=True)
                shutil.rmtree(folder / "sealed")


if __name__ == "__main__":
    main()
