"""Measure the memory that `omp` takes beyond its inputs and outputs, for a million signals. Needs Linux.

python benchmarks/omp_memory.py
"""

import resource

import numpy as np

from blindpress.sparse import omp


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main() -> None:
    random = np.random.default_rng(0)
    dictionary = random.standard_normal((64, 256))
    omp(dictionary, dictionary, sparsity=1)  # Loads the compiled kernel.
    signals = random.standard_normal((64, 1_000_000))
    before = peak_bytes()
    for rule in {"sparsity": 8}, {"tolerance": 3.0}:  # The peak only rises, so the smaller result comes first.
        codes = omp(dictionary, signals, **rule)
        result = codes.data.nbytes + codes.indices.nbytes + codes.indptr.nbytes
        print(f"{rule}: {result / 1e6:.0f} MB of codes, and {(peak_bytes() - before - result) / 1e6:.0f} MB more")
        del codes


if __name__ == "__main__":
    main()
