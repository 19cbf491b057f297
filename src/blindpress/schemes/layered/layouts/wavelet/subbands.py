"""Where the coefficients of a page lie in memory."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import Geometry
from blindpress.native.jit import kernel
from blindpress.schemes.layered.arrays import Indices, take
from blindpress.schemes.layered.layout import reduced
from blindpress.schemes.layered.layouts.wavelet.bands import Band, bands, level_count
from blindpress.schemes.layered.layouts.wavelet.layout import COSETS, Refinement

MARGIN = 6
_COSETS = np.array(COSETS)


class Members(NamedTuple):
    """For each of some coefficients: its position in `Subbands.flat`, its band's number, and the plane that is due."""

    positions: NDArray[np.int64]
    numbers: NDArray[np.uint8]
    planes: NDArray[np.uint8]

    def at(self, rows: Indices) -> "Members":
        return Members(*(take(column, rows) for column in self))


class Subbands:
    """An int32 for each coefficient, in one flat array.

    Each level of each channel has a grid, with a margin, on which its subbands are interleaved as the transform leaves
    them. The lowpass has a level to itself. A coefficient's neighbours in every band and channel of its level are
    thus at fixed distances from it.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.geometry, self.top = geometry, level_count(geometry)
        sides = [[reduced(geometry.height, level), reduced(geometry.width, level)] for level in range(self.top + 1)]
        sides[self.top] = [2 * side for side in sides[self.top]]
        shapes = [(geometry.channels, height + 2 * MARGIN, width + 2 * MARGIN) for height, width in sides]
        self._starts = list(itertools.accumulate(map(math.prod, shapes), initial=0))
        self.flat = np.zeros(self._starts[-1], np.int32)
        pieces = np.split(self.flat, self._starts[1:-1])
        self.padded = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
        frames = [(*self.frame(one.level, one.channel, one.phase), one.rows, one.columns) for one in bands(geometry)]
        self._frames = np.array(frames)

    def inside(self, level: int) -> NDArray[np.int32]:
        """View a level without its margin, in the shape (channels, height, width)."""
        return self.padded[level][:, MARGIN:-MARGIN, MARGIN:-MARGIN]

    def of(self, band: Band) -> NDArray[np.int32]:
        """View a band."""
        return self.inside(band.level)[band.channel, band.phase[0] :: 2, band.phase[1] :: 2]

    def frame(self, level: int, channel: int, phase: tuple[int, int]) -> tuple[int, int]:
        """Return the position in `flat` of a band's first coefficient, and the width of its grid."""
        _, height, width = self.padded[level].shape
        return self._starts[level] + (channel * height + MARGIN + phase[0]) * width + MARGIN + phase[1], width

    def members(self, current: Refinement) -> Members:
        """List the coefficients of a pass: band by band, in raster order."""
        band_planes = [(due.band.number, due.plane, due.cosets, due.count) for due in current.band_planes]
        numbers, planes, cosets, counts = np.array(band_planes).T.copy()
        positions = _positions(self._frames[numbers], cosets, current.size)
        return Members(positions, numbers.astype(np.uint8).repeat(counts), planes.astype(np.uint8).repeat(counts))


@kernel
def _positions(frames: Any, cosets: Any, count: int) -> NDArray[np.int64]:
    """List the positions that are due, given a row of `frames` and a mask of `cosets` for each band."""
    positions, filled = np.empty(count + 1, np.int64), np.uint64(0)
    for band in range(len(frames)):
        origin, width, rows, columns = frames[band]
        for row in range(rows):
            due = 0
            for column in range(4):
                due |= ((cosets[band] >> _COSETS[row & 3, column]) & 1) << column
            for column in range(columns if due else 0):
                positions[filled] = origin + 2 * (row * width + column)
                filled += np.uint64((due >> (column & 3)) & 1)
    return positions[:count]
