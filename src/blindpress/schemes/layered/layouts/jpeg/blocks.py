"""Between the blocks of a component and the values of a scan."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native.jit import kernel
from blindpress.schemes.layered.arrays import Indices
from blindpress.schemes.layered.layouts.jpeg.layout import BANDS, COSETS, JpegLayout, Lattice, Scan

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
    """Return the coefficients of a scan, from a component of shape (rows, columns, n)."""
    values = np.empty((scan.lattice.size, len(BANDS[scan.band])), np.int16)
    _copy(component.reshape(-1, component.shape[2]), numbers(scan.lattice), BANDS[scan.band].start, values, False)
    return values


def write(component: NDArray[np.int16], scan: Scan, values: Blocks) -> None:
    """Undo `read`."""
    _copy(component.reshape(-1, component.shape[2]), numbers(scan.lattice), BANDS[scan.band].start, values, True)


@kernel
def _copy(blocks: Blocks, numbers: Indices, first: int, values: Blocks, writing: bool) -> None:
    for row in range(len(numbers)):
        for lane in range(values.shape[1]):
            if writing:
                blocks[numbers[row], np.uint64(first + lane)] = values[row, lane]
            else:
                values[row, lane] = blocks[numbers[row], np.uint64(first + lane)]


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
