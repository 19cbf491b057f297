"""Race K-SVD against SPAMS' `trainDL` (`pip install spams-bin`) on the same patches, on one thread.

    python benchmarks/ksvd_speed.py DATA

Each learns 256 atoms from 100,000 zero-mean 8 x 8 patches of train/grey, in float32. Quality is the mean PSNR of
Set12, with each patch's mean and 8 atoms from the order-recursive pursuit.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import spams
from PIL import Image
from threadpoolctl import threadpool_limits

from blindpress.images.quality import psnr_db
from blindpress.sparse import KSVD, omp, to_patches

ATOMS, SPARSITY, PATCHES = 256, 8, 100_000


def read_patches(folder: Path) -> list[np.ndarray]:
    cut = [to_patches(np.asarray(Image.open(path), np.float32) / 255) for path in sorted(folder.glob("*.png"))]
    return [patches - patches.mean(axis=1, keepdims=True) for patches in cut]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    training = np.random.default_rng(0).permutation(np.concatenate(read_patches(data / "train/grey")))[:PATCHES]
    pictures = read_patches(data / "test/set12")

    def report(name: str, learn: Callable[..., np.ndarray], *settings: object) -> None:
        start = time.perf_counter()
        atoms = learn(*settings)
        seconds = time.perf_counter() - start
        coded = (atoms @ omp(atoms, patches.T, sparsity=SPARSITY, order_recursive=True) for patches in pictures)
        quality = np.mean([psnr_db(patches.T, near, 1) for patches, near in zip(pictures, coded, strict=True)])
        print(f"{name:44} {seconds:6.2f} s {quality:7.2f} dB", flush=True)

    def theirs(batches: int, mode: int, bound: float) -> np.ndarray:
        return spams.trainDL(training.T, K=ATOMS, mode=mode, lambda1=bound, iter=batches, numThreads=1, verbose=False)

    def ours(iterations: int) -> np.ndarray:
        learner = KSVD(ATOMS, sparsity=SPARSITY, order_recursive=True, max_iter=iterations, random_state=0, threads=1)
        return learner.fit(training).components_.T

    with threadpool_limits(1):
        ours(1)  # Loads the compiled kernels.
        for batches in 500, 1000, 2000:
            report(f"trainDL, 8 atoms, {batches} batches of 512", theirs, batches, 3, SPARSITY)
        report("trainDL, lasso at 0.15, 500 batches of 512", theirs, 500, 2, 0.15)
        for iterations in 10, 20, 30, 60:
            report(f"KSVD, {iterations} iterations", ours, iterations)


if __name__ == "__main__":
    main()
