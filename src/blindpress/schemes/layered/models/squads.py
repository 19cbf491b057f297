"""Samples in squads of sixteen, one to each lane of a vector, so that sums over neighbours never cross lanes.

A squad's array has shape (fields, `SQUAD`). Networks want a row for each sample instead, so the edges transpose.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel

SQUAD = 16

Squad = NDArray[np.int32]
Squads = NDArray[np.int32]
"""Of shape (squads, fields, `SQUAD`)."""


def fill_last(numbers: NDArray[Any]) -> NDArray[Any]:
    """Repeat the last of `numbers` until they make whole squads."""
    return np.concatenate([numbers, numbers[-1:].repeat(-len(numbers) % SQUAD)])


@kernel
def new_squads(count: int, fields: int) -> Squads:
    """Return room in which each field is one line of the cache, since a vector that straddles two loads slowly."""
    room = np.empty((count * fields + 1) * SQUAD, np.int32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + count * fields * SQUAD].reshape(count, fields, SQUAD)


@inline
def read(squad: NDArray[Any], field: Any) -> Any:
    """Return a field as int32 lanes. In a flat array, each squad is one field."""
    return simd.convert(simd.load(squad, SQUAD * field, SQUAD), np.int32)


@inline
def write(squad: Squad, field: Any, values: Any) -> None:
    simd.store(squad, SQUAD * field, values)


@inline
def everyone(value: Any) -> Any:
    return simd.splat(np.int32(value), SQUAD)


@inline
def turn(squad: Squad, first: int) -> None:
    """Transpose sixteen fields in place."""
    simd.store(squad, SQUAD * first, simd.transpose(simd.load(squad, SQUAD * first, 256), SQUAD))


@inline
def write_rows(squad: Squad, matrix: NDArray[np.int16], number: int) -> None:
    """Write the squad with this `number` as rows of a matrix, whose width is a multiple of 32. It is used up."""
    width = matrix.shape[1]
    for pair in range(width // 2):
        write(squad, pair, read(squad, 2 * pair) & 0xFFFF | read(squad, 2 * pair + 1) << 16)
    for first in range(0, width // 2, SQUAD):
        turn(squad, first)
        for row in range(SQUAD):
            at = (number * SQUAD + row) * width + 2 * first
            simd.store(matrix, at, simd.reinterpret(read(squad, first + row), np.int16))


@inline
def read_rows(matrix: NDArray[np.int16], number: int, squad: Squad) -> None:
    """Read the first sixteen columns of the rows of the squad with this `number`."""
    starts = simd.lane_numbers(simd.splat(np.int64(0), SQUAD)) * matrix.shape[1]
    rows = simd.gather_runs(matrix, number * SQUAD * matrix.shape[1], starts, 16)
    simd.store(squad, 0, simd.transpose(simd.reinterpret(rows, np.int32), 8))
    for pair in range(7, -1, -1):
        both = read(squad, pair)
        write(squad, 2 * pair + 1, both >> 16)
        write(squad, 2 * pair, both << 16 >> 16)
