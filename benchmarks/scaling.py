"""Time every feature through the API, the command and the server, from a thumbnail to the largest pages.

    python benchmarks/scaling.py PAGE PHOTOGRAPH [--features NAME...] [--sizes NAME... | --largest] [--threads N]

Each picture is cropped or tiled to every size. Cold is a fresh process, which finds its kernels compiled on disk; a
command is always cold, and also reads and writes files. Warm is a later call in the same process, on arrays and bytes.
"""

import argparse
import collections
import contextlib
import functools
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import features
import numpy as np
from numba.core import event
from PIL import Image

import blindpress as bp

SIZES = ["thumbnail", "ordinary", "tenfold", "largest"]
# (height, width) at each size. The largest are an A0 sheet at 400 dpi and 24 megapixels.
PAGE = "page", [(200, 150), (2376, 1728), (7514, 5464), (18_724, 13_244)]
PHOTOGRAPH = "photograph", [(96, 128), (512, 768), (1620, 2428), (4000, 6000)]
SMALL_PAGE = "page", [(100, 100), (512, 512), (1620, 1620), (2376, 1728)]  # mrf's search is slow by design.
FEATURES = {
    "page": ("Page", PAGE),
    "photograph": ("Photograph", PHOTOGRAPH),
    "lossy": ("`--offers all`", PHOTOGRAPH),
    "unmeasured": ("`--offers none`", PAGE),
    "server": ("Server", PAGE),
    "mrf": ("`mrf`", SMALL_PAGE),
    "sparse": ("`sparse`", PHOTOGRAPH),
    "deepnc": ("`deepnc`", PHOTOGRAPH),
    "omp": ("`bp.sparse.omp`", PHOTOGRAPH),
}
BRIEF_SECONDS = 1  # A warm call that is shorter is timed three times.
CALL_PICKLE = "import pickle, sys; pickle.load(sys.stdin.buffer)()"

Image.MAX_IMAGE_PIXELS = None


def warm_seconds(call):
    """Return what a call returns, and its best time when it neither compiles nor loads a kernel."""
    times = []
    while not times or (len(times) < 3 and min(times) < BRIEF_SECONDS):
        with event.install_recorder("numba:compiler_lock") as loads:
            start = time.perf_counter()
            outcome = call()
            seconds = time.perf_counter() - start
        if not loads.buffer:
            times.append(seconds)
    return outcome, min(times)


def cold_seconds(words, **options):
    """Run Python in a fresh process. Return its seconds and its peak megabytes."""
    # A process inherits its parent's peak, so GNU time stands between.
    command, start = ["/usr/bin/time", "-f", "%M", "-o", "peak", sys.executable, *words], time.perf_counter()
    finished = subprocess.run(command, capture_output=True, **options)
    seconds = time.perf_counter() - start
    assert finished.returncode == 0, finished.stderr.decode()
    return seconds, int(Path("peak").read_text()) / 1000


class Timings:
    """The cells of one feature's rows, filled one size after another."""

    def __init__(self, threads):
        self.threads = threads
        self.cold, self.peaks, self.cells = {}, {}, collections.defaultdict(list)

    def run(self, label, command, function, *arguments, **options):
        if self.threads and function not in (bp.info, features.upload, features.start_and_upload):
            options["threads"], command = self.threads, command and f"{command} --threads {self.threads}"
        call = functools.partial(function, *arguments, **options)
        outcome, warm = warm_seconds(call)
        if label not in self.cold:
            self.cold[label], _ = cold_seconds(["-c", CALL_PICKLE], input=pickle.dumps(call))
        cell = shown(warm)
        if command:
            seconds, megabytes = cold_seconds(["-m", "blindpress", *command.split()])
            self.peaks[label] = f"{megabytes:.0f}"
            cell += f" / {shown(seconds)}"
        self.cells[label].append(cell)
        return outcome

    def rows(self, title):
        for label, cells in self.cells.items():
            yield [title, label, shown(self.cold[label]), *cells, self.peaks.get(label, "")]
            title = ""


def shown(seconds):
    return f"{seconds:.{4 if seconds < 0.001 else 3 if seconds < 0.1 else 2 if seconds < 10 else 1}f}"


def fitted(picture, height, width):
    """Crop or tile a picture around its middle."""
    rows, columns = (
        (np.arange(new) + (old - new) // 2) % old for new, old in zip((height, width), picture.shape, strict=False)
    )
    return picture[rows].take(columns, axis=1)


def print_row(cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_legend(sizes):
    print("\nTimes are seconds. The peak is the command's, at the last size.")
    for name, (_, shapes) in ("Pages", PAGE), ("Photographs", PHOTOGRAPH), ("The pages of `mrf`", SMALL_PAGE):
        print(name, "are", ", ".join("{1} x {0}".format(*shapes[SIZES.index(size)]) for size in sizes) + ".")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("page", type=Path, help="black and white")
    parser.add_argument("photograph", type=Path, help="in colour")
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES[:3])
    parser.add_argument("--largest", action="store_true", help="the page and the photograph, at the largest size")
    parser.add_argument("--threads", type=int, metavar="N", help="(default: as the product chooses)")
    arguments = parser.parse_args()
    if sys.dont_write_bytecode:
        parser.error("unset PYTHONDONTWRITEBYTECODE, or cold times include compiling Python, as no install's do")
    if arguments.largest:
        arguments.features, arguments.sizes = ["page", "photograph"], ["thumbnail", "largest"]
    return arguments


def main():
    arguments, key = parse_arguments(), bp.Key.generate()
    pictures = {kind: np.asarray(Image.open(getattr(arguments, kind))) for kind in ("page", "photograph")}
    sizes = [f"{size.capitalize()}: API, warm / command" for size in arguments.sizes]
    heading = ["Feature", "Step", f"{arguments.sizes[0].capitalize()}: API, cold", *sizes, "Peak MB"]
    print_row(heading)
    print_row(["---"] * len(heading))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ.update(XDG_STATE_HOME=folder, PYTHONPATH=os.pathsep.join(sys.path))
        key.save("key")
        for name in arguments.features:
            (title, (kind, shapes)), timings = FEATURES[name], Timings(arguments.threads)
            for size in arguments.sizes:
                image = fitted(pictures[kind], *shapes[SIZES.index(size)])
                Image.fromarray(image).save("in.png", compress_level=1)
                getattr(features, name)(timings.run, image, key)
            for row in timings.rows(title):
                print_row(row)
    print_legend(arguments.sizes)


if __name__ == "__main__":
    main()
