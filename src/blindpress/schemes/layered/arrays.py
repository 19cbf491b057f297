"""The arrays that pass between the decoder and a model, and two ways to index them. All are flat."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native.jit import kernel

Indices = NDArray[np.uint32]
Values = NDArray[np.uint16]
Bits = NDArray[np.uint8]
Llrs = NDArray[np.int16]
"""``32 log2(P(0) / P(1))`` for each bit."""


@kernel
def take(values: NDArray[Any], indices: Indices) -> NDArray[Any]:
    """Return ``values[indices]`` without first widening the indices, as NumPy would."""
    taken = np.empty(len(indices), values.dtype)
    for i in range(len(indices)):
        taken[i] = values[indices[i]]
    return taken


@kernel
def put(target: NDArray[Any], indices: Indices, values: NDArray[Any]) -> None:
    """Do ``target[indices] = values`` likewise."""
    for i in range(len(indices)):
        target[indices[i]] = values[i]
