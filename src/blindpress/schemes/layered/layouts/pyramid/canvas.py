"""One level of the pyramid, as far as it has been decoded."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from blindpress.container.page import Geometry
from blindpress.native.jit import kernel
from blindpress.schemes.layered.arrays import Indices, Values
from blindpress.schemes.layered.layout import offsets_within, reduced
from blindpress.schemes.layered.layouts.pyramid.layout import PHASES, Lattice
from blindpress.schemes.layered.traversal import LlrSource, Part, Predictor

MARGIN = 10
_SLACK = 64  # A vector that starts on the canvas may end this far beyond it.

Offsets = list[tuple[int, int]]
Rows = NDArray[np.int64]


class Grid(NamedTuple):
    """The position of the first pixel of each row of a pass. The rest follow at every other place."""

    origins: NDArray[np.int64]
    columns: int


@functools.cache
def neighbours(phase: int) -> tuple[Offsets, Offsets]:
    """List the (row, column) offsets around a pixel of a pass: by distance, then row, then column.

    Returns
    -------
    earlier
        Those of the pixels that are known when the pass begins.
    same_pass
        Those of the other pixels of the pass, which become known part by part.
    """
    offsets, (top, left) = offsets_within(MARGIN)[1:], PHASES[phase]

    def among(phases: Any) -> Offsets:
        return [(row, column) for row, column in offsets if ((top + row) % 2, (left + column) % 2) in phases]

    return among([(0, 0), *PHASES[:phase]]), among([PHASES[phase]])


class Canvas:
    """Channels of numbers over the pixels of the current level, with a margin all round. Unknown pixels hold zero."""

    def __init__(self, geometry: Geometry, channels: int, dtype: DTypeLike) -> None:
        self._geometry = geometry
        self.level: int | None = None
        self.padded = np.zeros((channels, 0, 0), dtype)

    @property
    def inside(self) -> NDArray[Any]:
        """A view of shape (channels, height, width) without the margin."""
        return self.padded[:, MARGIN:-MARGIN, MARGIN:-MARGIN]

    def descend(self, level: int) -> None:
        """Move to `level`, keeping what is known."""
        if level == self.level:
            return
        above, steps = self.inside, None if self.level is None else self.level - level
        sides = (reduced(side, level) + 2 * MARGIN for side in (self._geometry.height, self._geometry.width))
        shape = len(above), *sides
        self.padded, self.level = np.zeros(math.prod(shape) + _SLACK, above.dtype)[:-_SLACK].reshape(shape), level
        if steps:
            self.inside[:, :: 1 << steps, :: 1 << steps] = above

    def mirror_edges(self) -> None:
        """Fill the margin by reflection about the outermost pixels, which maps each pass onto itself."""
        for channels in self.padded, self.padded.transpose(0, 2, 1):
            sources = _reflection(channels.shape[1] - 2 * MARGIN)
            channels[:, :MARGIN], channels[:, -MARGIN:] = channels[:, sources[0]], channels[:, sources[1]]

    def offsets(self, places: Any) -> NDArray[np.int64]:
        """Turn (channel, row, column) triples into distances in the flattened array."""
        return np.asarray(places, np.int64) @ np.array(self.padded.strides) // self.padded.itemsize

    def grid(self, current: Lattice, rows: Rows | None = None) -> Grid:
        """Locate a pass in the flattened first channel. It may hold only some `rows` of its phase."""
        (row, column), width = PHASES[current.phase], self.padded.shape[2]
        rows = np.arange(current.rows) if rows is None else rows
        return Grid((MARGIN + row + 2 * rows) * width + MARGIN + column, current.columns)


class Unmodelled(Predictor[Part]):
    """Predicts nothing of a pass that is one part, such as the top level, and hands its values to `place`."""

    def __init__(self, place: Callable[[Values], None]) -> None:
        self._place = place

    def predict(self, part: Part) -> Part:
        return part

    def llrs(self, prediction: Part, places: slice) -> LlrSource:
        return lambda _, known: np.zeros(len(known), np.int16)

    def learn(self, prediction: Part, values: Values) -> None:
        self._place(values[prediction.places])


@functools.lru_cache(64)
def _reflection(length: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    sources = np.pad(np.arange(length) + MARGIN, MARGIN, "reflect")
    return sources[:MARGIN].copy(), sources[-MARGIN:].copy()


@kernel
def positions_of(grid: Grid, indices: Indices) -> Indices:
    """Turn ascending raster indices within a pass into positions."""
    positions = np.empty_like(indices)
    row_end = row_origin = 0
    for i in range(len(indices)):
        if indices[i] >= row_end:
            row = indices[i] // grid.columns
            row_end, row_origin = (row + 1) * grid.columns, grid.origins[row] - 2 * row * grid.columns
        positions[i] = row_origin + 2 * indices[i]
    return positions
