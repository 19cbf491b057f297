"""Time ``encrypt --offers none`` on one thread, beside the encoders that a weak device would otherwise run.

python benchmarks/sender.py FOLDER... [--command /opt/blindpress/bin/blindpress]

With a command, the first picture of each folder also goes through that, as PNG and as Netpbm.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import blindpress as bp
from blindpress.lab.bench import codecs

RECIPIENT = bp.Key.generate().recipient
# A process inherits its parent's peak memory, so a small one starts the command.
STARTER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
assert not status
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
"""


def best_seconds(*functions):
    """Time the functions in turn, so that whatever else the machine does falls on them alike."""
    rounds = [[timeit.timeit(each, timer=time.process_time, number=1) for each in functions] for _ in range(15)]
    return np.min(rounds, 0)


def warm(paths):
    pictures = [np.asarray(Image.open(path)) for path in paths]
    peer = (codecs.G4 if pictures[0].dtype == bool else codecs.JpegLs)(threads=1)
    encrypt = partial(bp.encrypt, key=RECIPIENT, offers="none", threads=1)
    ours, theirs = sum(best_seconds(partial(encrypt, it), partial(peer.compress, peer.encrypt(it))) for it in pictures)
    return f"{1000 * ours / len(pictures):.1f} ms a picture, {theirs / ours:.1f} times as fast as {peer.name}"


def as_a_command(command, picture, suffix):
    with tempfile.TemporaryDirectory() as folder:
        Image.open(picture).save(source := Path(folder, f"picture.{suffix}"))
        words = [sys.executable, "-S", "-c", STARTER, command, "encrypt", source, "-r", RECIPIENT, "--offers", "none"]
        words += ["-f", "-o", Path(folder, "sealed")]
        runs = [list(map(float, subprocess.check_output(words).split())) for _ in range(9)]
    seconds, cpu_seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
    return (
        f"{suffix}: {runs[0][0]:.2f} s at first, then {seconds:.2f} s, {cpu_seconds:.2f} s of CPU, {megabytes:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--command")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        print(f"{folder.name}: {warm(paths := sorted(folder.iterdir()))}", flush=True)
        for suffix in ("pnm", "png") if arguments.command else ():
            print(f"  {as_a_command(arguments.command, paths[0], suffix)}", flush=True)


if __name__ == "__main__":
    main()
