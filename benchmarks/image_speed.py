"""Time reading and writing each common format in memory, beside plain Pillow, at the usual size and ten times that.

    python benchmarks/image_speed.py DATA/test/kodak/kodim03.png DATA/test/ccitt/ccitt4.png

Both read the file that Pillow wrote, to an array. Times are the best of three, in processor time.
"""

import argparse
import io
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from blindpress.images.page import FileInfo, Page
from blindpress.images.reading import open_image
from blindpress.images.writing import write_image
from blindpress.lab.bench.timing import Stopwatch
from blindpress.lab.pictures import saved

# Pillow's mode, the format, and the settings under which Pillow writes a like file.
CASES: list[tuple[str, str, dict[str, Any]]] = [
    ("RGB", "png", {}),
    ("RGB", "tiff", {"compression": "tiff_adobe_deflate"}),
    ("RGB", "jpeg", {"quality": 95, "subsampling": 0}),
    ("RGB", "webp", {"lossless": True, "method": 1, "quality": 25}),
    ("RGB", "bmp", {}),
    ("RGB", "ppm", {}),
    ("P", "gif", {}),
    ("1", "png", {}),
    ("1", "tiff", {"compression": "group4"}),
]


def compare(image: Image.Image, format: str, settings: dict[str, Any]) -> str:
    def read() -> list[Page]:
        with open_image(theirs) as source:
            return list(source)

    def write() -> int:
        write_image(file := io.BytesIO(), pages, 1, FileInfo(), format, allow_loss=True)
        return file.tell()

    best = Stopwatch(3, time.process_time).time
    theirs, their_write = best(lambda: saved(image, format, **settings))
    their_read = best(lambda: np.asarray(Image.open(io.BytesIO(theirs))))[1]
    pages, our_read = best(read)
    size, our_write = best(write)
    times = "".join(f"{1000 * each:9.1f}" for each in (our_read, their_read, our_write, their_write))
    return f"{image.mode:4}{format:5}{image.width * image.height / 1e6:6.1f}{times}{size / len(theirs):7.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photograph", type=Path)
    parser.add_argument("document", type=Path)
    arguments = parser.parse_args()
    print(f"{'Mpx':>15}{'read, ms':>9}{'Pillow':>9}{'write':>9}{'Pillow':>9}{'size':>7}")
    for mode, format, settings in CASES:
        with Image.open(arguments.document if mode == "1" else arguments.photograph) as source:
            samples = np.asarray(source.convert("1" if mode == "1" else "RGB"))
        for each in (samples, np.concatenate([samples] * 10)):
            print(compare(Image.fromarray(each).convert(mode), format, settings), flush=True)


if __name__ == "__main__":
    main()
