"""Samples in SIMD batches of sixteen, one to each lane of a vector, so that sums over neighbours never cross lanes.

A batch's array has shape (fields, `LANES`). Networks want a row for each sample instead, so the edges transpose.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel

LANES = 16

Batch = NDArray[np.int32]
Batches = NDArray[np.int32]  # Of shape (batches, fields, LANES).


def pad(numbers: NDArray[Any]) -> NDArray[Any]:
    """Repeat the last of `numbers` until they make whole batches."""
    return np.concatenate([numbers, numbers[-1:].repeat(-len(numbers) % LANES)])


@kernel
def new_batches(count: int, fields: int) -> Batches:
    """Return room in which each field is one line of the cache, since a vector that straddles two loads slowly."""
    room = np.empty((count * fields + 1) * LANES, np.int32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + count * fields * LANES].reshape(count, fields, LANES)


@inline
def read(batch: NDArray[Any], field: Any) -> Any:
    """Return a field as int32 lanes. In a flat array, each batch is one field."""
    return simd.convert(simd.load(batch, LANES * field, LANES), np.int32)


@inline
def write(batch: Batch, field: Any, values: Any) -> None:
    simd.store(batch, LANES * field, values)


@inline
def broadcast(value: Any) -> Any:
    return simd.splat(np.int32(value), LANES)


@inline
def transpose(batch: Batch, first: int) -> None:
    """Transpose sixteen fields in place."""
    simd.store(batch, LANES * first, simd.transpose(simd.load(batch, LANES * first, 256), LANES))


@inline
def write_rows(batch: Batch, matrix: NDArray[np.int16], number: int) -> None:
    """Write the batch with this `number` as rows of a matrix, whose width is a multiple of 32. It is used up."""
    width = matrix.shape[1]
    for pair in range(width // 2):  # Two int16 columns share an int32, the even one low.
        write(batch, pair, (read(batch, 2 * pair) & 0xFFFF) | (read(batch, 2 * pair + 1) << 16))
    for first in range(0, width // 2, LANES):
        transpose(batch, first)
        for row in range(LANES):
            at = (number * LANES + row) * width + 2 * first
            simd.store(matrix, at, simd.reinterpret(read(batch, first + row), np.int16))


@inline
def read_rows(matrix: NDArray[np.int16], number: int, batch: Batch) -> None:
    """Read the first sixteen columns of the rows of the batch with this `number`."""
    starts = simd.lane_numbers(simd.splat(np.int64(0), LANES)) * matrix.shape[1]
    rows = simd.gather_runs(matrix, number * LANES * matrix.shape[1], starts, 16)
    simd.store(batch, 0, simd.transpose(simd.reinterpret(rows, np.int32), 8))
    for pair in range(7, -1, -1):
        both = read(batch, pair)
        write(batch, 2 * pair + 1, both >> 16)
        write(batch, 2 * pair, (both << 16) >> 16)
