"""Time `blindpress.sparse.omp` beside SPAMS (`pip install spams-bin`), on the same arrays and threads.

    python benchmarks/omp_speed.py [--threads N] [--signals N] [--shapes 64x256 ...] [--atoms 8 ...]

SPAMS runs the order-recursive variant, so both of ours are timed. Each time is the best of a tenth of a second's
calls, or of two, and includes preparing the dictionary and building the sparse result.
"""

import argparse
import functools
import itertools
import time
import timeit
from collections.abc import Callable

import numpy as np
import spams
from threadpoolctl import threadpool_limits

from blindpress.sparse import omp


def best_seconds(coder: Callable[[np.ndarray], object], signals: np.ndarray, clock: Callable[[], float]) -> float:
    time.sleep(0.05)  # OpenMP's threads spin for a while after SPAMS returns, and would hold a core.
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.1:
        times.append(timeit.timeit(lambda: coder(signals), number=1, timer=clock))
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shapes", nargs="+", default=["30x50", "64x256", "128x512", "256x1024"])
    parser.add_argument("--atoms", nargs="+", type=int, default=[2, 8, 32])
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float64"])
    parser.add_argument("--signals", type=int, default=10_000)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--cpu-time", dest="clock", action="store_const", const=time.process_time, default=time.perf_counter
    )
    arguments = parser.parse_args()
    random = np.random.default_rng(0)
    print("shape      dtype    atoms  thousand signals/s: SPAMS, OMP, order-recursive     times SPAMS   residuals")
    for shape, dtype, atoms in itertools.product(arguments.shapes, arguments.dtypes, arguments.atoms):
        size, count = map(int, shape.split("x"))
        dictionary = random.standard_normal((count, size), dtype).T
        dictionary /= np.linalg.norm(dictionary, axis=0)
        signals = random.standard_normal((arguments.signals, size), dtype).T
        ours = functools.partial(omp, dictionary, sparsity=atoms, threads=arguments.threads)
        coders = [
            # Left out, eps and lambda1 are undefined in SPAMS 2.6.14, which may then return no atoms.
            functools.partial(spams.omp, D=dictionary, L=atoms, eps=0, lambda1=0, numThreads=arguments.threads),
            ours,
            functools.partial(ours, order_recursive=True),
        ]
        sample = signals[:, :200]
        with threadpool_limits(arguments.threads):
            errors = [np.linalg.norm(sample - dictionary @ coder(sample)) / np.linalg.norm(sample) for coder in coders]
            seconds = [best_seconds(coder, signals, arguments.clock) for coder in coders]
        rates = "".join(f"{arguments.signals / 1000 / each:10.1f}" for each in seconds)
        ratios = "".join(f"{seconds[0] / each:7.1f}" for each in seconds[1:])
        print(f"{shape:10} {dtype:8} {atoms:5} {rates:>48} {ratios}   " + " ".join(f"{e:.4f}" for e in errors))


if __name__ == "__main__":
    main()
