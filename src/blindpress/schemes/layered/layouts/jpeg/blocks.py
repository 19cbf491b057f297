"""Between the blocks of a component and the values of a scan."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.arrays import Indices
from blindpress.schemes.layered.layouts.jpeg.layout import BANDS, COSETS, WIDEST_BAND, JpegLayout, Lattice, Scan

Blocks = NDArray[np.int16]
"""Of shape (blocks, frequencies)."""


@functools.lru_cache(16)
def numbers(lattice: Lattice) -> Indices:
    """Return the number of each block of a lattice, in raster order."""
    rows, columns = np.arange(0, lattice.rows, lattice.stride), np.arange(0, lattice.columns, lattice.stride)
    chosen = np.zeros((4, 4), np.bool_)
    chosen[tuple(zip(*(COSETS[coset] for coset in lattice.cosets), strict=True))] = True
    is_member = np.tile(chosen, (len(rows) // 4 + 1, len(columns) // 4 + 1))[: len(rows), : len(columns)]
    return (rows[:, None] * lattice.columns + columns)[is_member].astype(np.uint32)


def band_of(blocks: NDArray[Any], band: int) -> NDArray[Any]:
    """View one band of blocks that have shape (..., n)."""
    return blocks[..., BANDS[band].start : BANDS[band].stop]


def held_back(layout: JpegLayout, layer: int) -> NDArray[np.int32]:
    """Return how many low bits of each frequency of each component are not yet known after a layer."""
    shifts = np.array([list(component.shifts) for component in layout.components], np.int32)
    return np.maximum(shifts - layer, 0).repeat([len(band) for band in BANDS], 1)


def read(component: NDArray[np.int16], scan: Scan) -> Blocks:
    """Return the coefficients of a scan, from a component of shape (rows, columns, 64)."""
    return _read(component, numbers(scan.lattice), BANDS[scan.band].start, len(BANDS[scan.band]))


@kernel
def _read(component: NDArray[np.int16], numbers: Indices, first: int, width: int) -> Blocks:
    values = np.empty(len(numbers) * width + WIDEST_BAND, np.int16)
    for row in range(len(numbers)):
        simd.store(values, row * width, simd.load(component, 64 * numbers[row] + first, WIDEST_BAND))
    return values[: len(numbers) * width].reshape(len(numbers), width)


def write(component: NDArray[np.int16], scan: Scan, values: Blocks) -> None:
    """Undo `read`, into blocks that may end after the band."""
    _write(component.reshape(-1), component.shape[2], numbers(scan.lattice), BANDS[scan.band].start, values)


@kernel
def _write(flat: NDArray[np.int16], stride: int, numbers: Indices, first: int, values: Blocks) -> None:
    for row in range(len(numbers)):
        at = stride * numbers[row] + first
        for lane in range(WIDEST_BAND):
            if lane < values.shape[1]:
                flat[np.uint64(at + lane)] = values[row, lane]


def values_of(coefficients: Blocks, scan: Scan, shift: int) -> NDArray[np.uint16]:
    """Return what a scan sends of its coefficients, if `shift` bits are still to come after it."""
    if not (shift or scan.layer):
        return coefficients.view(np.uint16)
    magnitudes, is_negative = abs(coefficients).view(np.uint16) >> shift, coefficients < 0
    if not scan.layer:
        return np.where(is_negative, -magnitudes, magnitudes)
    return (magnitudes & 1) | (((magnitudes == 1) & is_negative) * np.uint16(2))


def coefficients_of(values: NDArray[np.uint16], scan: Scan, component: NDArray[np.int16]) -> Blocks:
    """Undo `values_of`, but for the shift. A later layer needs the `component` as the layer before left it."""
    values = values.reshape(-1, len(BANDS[scan.band]))
    if not scan.layer:
        return (values << (16 - scan.planes)).view(np.int16) >> (16 - scan.planes)
    coarse, bit = read(component, scan), (values & 1).view(np.int16)
    return 2 * coarse + np.where((coarse < 0) | (values > 1), -bit, bit)
