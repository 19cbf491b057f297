"""Measure the mrf scheme: the paper's Lena, and whole pages beside the layered scheme.

    python benchmarks/mrf.py DATA [--pages "test/ccitt/*.png"] [--preset tuned]

Every file is decrypted and compared. Times are processor time on one thread, and a decode is the best of several.
"""

import argparse
import functools
import time
import timeit
from pathlib import Path

import numpy as np
from PIL import Image

import blindpress as bp
from blindpress.lab.reproduce.mrf import find_pictures
from blindpress.lab.reproduce.mrf_points import AS_IN_THE_PAPER, measure

SEEDS = 10


def decode_seconds(small: bytes, key: bp.Key, repeats: int) -> float:
    decrypt = functools.partial(bp.decrypt, small, key, threads=1)
    return min(timeit.repeat(decrypt, timer=time.process_time, number=1, repeat=repeats))


def lena(data: Path, key: bp.Key) -> None:
    picture = find_pictures(data)["lena"]
    print(f"Lena, Rd 0.9      payload bpp  file bpp     BER  decode ms    mean of {SEEDS} seeds      worst")
    for name, options in {"paper, Rc 0.625": {"rc": 0.625}, "paper": {}, "tuned": {"preset": "tuned"}}.items():
        rows = []
        for seed in range(SEEDS):
            small = bp.compress(bp.encrypt(picture, key, **AS_IN_THE_PAPER, rd=0.9, seed=seed, **options), rd=0.9)
            point = measure(picture, small, key, name)
            rows.append([point.payload_bpp, point.file_bpp, point.ber, 1000 * decode_seconds(small, key, 5)])
        default, mean, worst = rows[0], np.mean(rows, axis=0), np.max(rows, axis=0)
        print(f"{name:17} {default[0]:11.4f} {default[1]:9.3f} {default[2]:7.4f} {default[3]:10.1f}", end="")
        print(f"    {mean[0]:.4f} {mean[2]:.4f} {mean[3]:5.1f}   {worst[0]:.4f} {worst[2]:.4f} {worst[3]:5.1f}")


def round_trip(page: np.ndarray, key: bp.Key, **options: str) -> list[float]:
    """Return the bytes of the exact file, and the seconds of owner, relay and receiver."""
    start = time.process_time()
    sealed = bp.encrypt(page, key, threads=1, **options)
    encrypted = time.process_time()
    small = bp.compress(sealed, threads=1)
    compressed = time.process_time()
    result = bp.decrypt(small, key, threads=1, require="exact")
    decrypted = time.process_time()
    np.testing.assert_array_equal(np.asarray(result), page)
    best = min(decrypted - compressed, decode_seconds(small, key, 1))
    return [len(small), encrypted - start, compressed - encrypted, best]


def pages(paths: list[Path], key: bp.Key, preset: str) -> None:
    def report(name: str, row: np.ndarray) -> None:
        pixels, size, owner, relay, receiver, layered_size, _, _, layered_receiver = row
        print(
            f"{name:24} {size:9,.0f} {8 * size / pixels:7.4f} {owner:8.2f} {relay:8.2f} {receiver:11.2f}"
            f" {layered_size:14,.0f} {layered_receiver:11.2f} {receiver / layered_receiver:6.1f}",
            flush=True,
        )

    print(f"\n{'page':24}     bytes     bpp  owner s  relay s  receiver s  layered bytes  receiver s  ratio")
    rows = []
    for path in paths:
        with Image.open(path) as image:
            page = np.asarray(image.convert("L")) >= 128
        rows.append([page.size, *round_trip(page, key, **AS_IN_THE_PAPER, preset=preset), *round_trip(page, key)])
        report(path.stem, np.array(rows[-1]))
    report("all", np.sum(rows, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pages", default="test/ccitt/*.png", help="a pattern of files under DATA")
    parser.add_argument("--preset", choices=["paper", "tuned"], default="tuned")
    arguments, key = parser.parse_args(), bp.Key.generate()
    lena(arguments.data, key)
    if paths := sorted(arguments.data.glob(arguments.pages)):
        pages(paths, key, arguments.preset)


if __name__ == "__main__":
    main()
