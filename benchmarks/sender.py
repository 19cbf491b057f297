"""Time ``encrypt --offers none`` on one thread, beside the encoders that a weak device would otherwise run.

python benchmarks/sender.py FOLDER...
"""

import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import blindpress as bp
from blindpress.lab.bench import codecs


def best_seconds(function):
    return min(timeit.repeat(function, number=1, repeat=7))


def main():
    recipient = bp.Key.generate().recipient
    for folder in map(Path, sys.argv[1:]):
        pictures = [np.asarray(Image.open(path)) for path in sorted(folder.iterdir())]
        peer = (codecs.G4 if pictures[0].dtype == bool else codecs.JpegLs)(threads=1)
        ours = sum(best_seconds(partial(bp.encrypt, each, recipient, offers="none", threads=1)) for each in pictures)
        theirs = sum(best_seconds(partial(peer.compress, peer.encrypt(each))) for each in pictures)
        milliseconds = 1000 * ours / len(pictures)
        print(f"{folder.name}: {milliseconds:.1f} ms a picture, {theirs / ours:.1f} times as fast as {peer.name}")


if __name__ == "__main__":
    main()
