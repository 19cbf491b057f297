"""Public pseudo-random numbers that never change with a library's release."""

import numpy as np

from blindpress.native.jit import inline


@inline
def draw(seed: int, counter: int, bound: int) -> int:
    """Return number `counter` of the SplitMix64 sequence of `seed`, scaled to ``[0, bound)`` with ``bound < 2**32``."""
    z = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return np.int64(((z >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))  # type: ignore[return-value]
