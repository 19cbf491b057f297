"""Small context classes for the pixels of a document, whose counts stand in for the network wherever they are sure."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.arrays import Indices, Llrs, Values
from blindpress.schemes.layered.layouts.pyramid.canvas import Canvas, Grid, neighbours
from blindpress.schemes.layered.layouts.pyramid.layout import DocumentSettings
from blindpress.schemes.layered.nn.fixed import log2
from blindpress.schemes.layered.traversal import Part

INK, PAPER = 1, -1

# A class is (degree << 8) | bits: a bit for each of the nearest neighbours, and a degree for the ink among the next.
# BLANK pixels, with only paper far and wide, are most of a page. They are WOKEN by an outlier nearby.
_NEAREST, _NEXT = 8, 16
BLANK, WOKEN, _DECODED = range(5 << _NEAREST, (5 << _NEAREST) + 3)
CLASSES = BLANK + 16

_WAKING_REACH = 16


class Sorting(NamedTuple):
    """A part's members that are not blank, and their classes; those that are uncertain; and an LLR for every slot."""

    active: Indices
    classes: NDArray[np.uint16]
    uncertain: Indices
    llrs: Llrs


class Classes:
    """The classes of one pass, in raster order. Blank pixels are painted as paper at once, to spare a visit to each.

    `counts`, of shape (2, `CLASSES`), counts paper and ink in each class, and is carried from level to level.
    """

    def __init__(
        self, canvas: Canvas, phase: int, grid: Grid, settings: DocumentSettings, counts: NDArray[np.int32]
    ) -> None:
        offsets = canvas.offsets([(0, *at) for at in neighbours(phase)[0][: settings.blank_neighbours]])
        self._pixels, self._grid, self._counts, self._sure_llr = canvas.padded.ravel(), grid, counts, settings.sure_llr
        self.all, self.active_count = _classify(self._pixels, offsets, grid)

    def sort(self, part: Part) -> Sorting:
        """Find the members that the table is not sure of. The LLRs are those of paper, and only the table's."""
        return Sorting(*_sort(self.all, part.indices, part.places, _table(self._counts), self._sure_llr))

    def uncertain(self) -> NDArray[np.bool_]:
        """Say for each pixel whether it would be uncertain now."""
        return (abs(_table(self._counts)) < self._sure_llr)[self.all] & (self.all != BLANK)

    def learn(self, part: Part, sorting: Sorting, inked: Values) -> Indices:
        """Count a part, given which of its slots hold ink, and return the blank members that do."""
        return _count(part.places, sorting.active, sorting.classes, inked, self._counts)

    def wake(self, indices: Indices) -> None:
        """Hand the row and column of outliers to the network. A thin rule appears out of nowhere, and goes on."""
        _wake(self.all, indices, self._pixels, self._grid)


@inline
def _pairs(pixels: NDArray[np.int8], at: int) -> Any:
    """Read 32 pixels of one phase, each in the low byte of its lane."""
    return simd.reinterpret(simd.load(pixels, at, 64), np.int16)


@inline
def _is_ink(pixels: NDArray[np.int8], at: int) -> Any:
    return simd.reinterpret(simd.maximum(simd.load(pixels, at, 64), 0), np.uint16) & 1


@kernel
def _classify(pixels: NDArray[np.int8], offsets: Any, grid: Grid) -> Any:
    """Return each pixel's class and how many are not blank, and paint those that are."""
    rows, columns = len(grid.origins), grid.columns
    classes, active_count = np.empty(rows * columns + 32, np.uint16), 0
    for row in range(rows):
        for column in range(0, columns, 32):
            at = grid.origins[row] + 2 * column
            context = near = far = simd.splat(np.uint16(0), 32)
            for neighbour in range(_NEAREST):
                context = 2 * context + _is_ink(pixels, at + offsets[neighbour])
            for neighbour in range(_NEAREST, _NEAREST + _NEXT):
                near += _is_ink(pixels, at + offsets[neighbour])
            for neighbour in range(_NEAREST + _NEXT, len(offsets)):
                far += _is_ink(pixels, at + offsets[neighbour])
            for threshold in 0, 4, 11, 15:
                context += simd.convert(near > threshold, np.uint16) << _NEAREST
            # The next row overwrites the lanes that run past the end of this one.
            simd.store(classes, row * columns + column, simd.where((context | far) == 0, BLANK, context))
        for column in range(0, columns, 32):
            at, found = grid.origins[row] + 2 * column, simd.load(classes, row * columns + column, 32)
            is_inside = simd.lane_numbers(found) < min(columns - column, 32)
            painted = simd.where(is_inside & (found == BLANK), _pairs(pixels, at) | (PAPER & 255), _pairs(pixels, at))
            simd.store(pixels, at, simd.reinterpret(painted, np.int8))
            active_count += simd.total(simd.convert(is_inside & (found != BLANK), np.int16))
    return classes[: rows * columns], active_count


@kernel
def _table(counts: NDArray[np.int32]) -> Llrs:
    """Turn `counts`, of shape (2, `CLASSES`), into an LLR for each class."""
    table = np.empty(CLASSES, np.int16)
    for at in range(0, CLASSES, 16):
        paper, ink = simd.load(counts, at, 16), simd.load(counts, CLASSES + at, 16)
        ratio = log2(2 * paper + (64 if at == BLANK else 1)) - log2(2 * ink + 1)
        simd.store(table, at, simd.convert(ratio >> 3, np.int16))
    table[WOKEN] = 0
    return table


@kernel
def _sort(contexts: Any, indices: Indices, places: Indices, table: Llrs, sure_llr: int) -> Any:
    """Return the fields of a `Sorting`, and mark the members as decoded in `contexts`, which has the whole pass."""
    active, classes, count = np.empty_like(indices), np.empty(len(indices), np.uint16), np.uint64(0)
    for i in range(len(indices)):
        context, contexts[indices[i]] = contexts[indices[i]], _DECODED
        active[count], classes[count] = i, context
        count += np.uint64(context != BLANK)

    llrs, uncertain, uncertain_count = np.full(len(indices), table[BLANK]), np.empty(count, np.uint32), np.uint64(0)
    for i in range(count):
        llrs[places[active[i]]] = llr = table[classes[i]]
        uncertain[uncertain_count] = active[i]
        uncertain_count += np.uint64(abs(llr) < sure_llr)
    return active[:count], classes[:count], uncertain[:uncertain_count], llrs


@kernel
def _count(places: Indices, active: Indices, classes: Any, inked: Values, counts: NDArray[np.int32]) -> Indices:
    unexplained = inked.copy()
    for i in range(len(active)):
        place = places[active[i]]
        counts[inked[place], classes[i]] += 1
        unexplained[place] = 0
    count = 0
    for i in range(len(unexplained)):
        count += unexplained[i]
    outliers, found = np.empty(count, np.uint32), 0
    counts[0, BLANK] += len(places) - len(active) - len(outliers)
    counts[1, BLANK] += len(outliers)
    for i in range(len(places) if len(outliers) else 0):
        if unexplained[places[i]]:
            outliers[found], found = i, found + 1
    return outliers


@kernel
def _wake(contexts: Any, indices: Indices, pixels: NDArray[np.int8], grid: Grid) -> None:
    origins, columns = grid
    for index in indices:
        for step in range(-_WAKING_REACH, _WAKING_REACH + 1):
            near = columns if abs(step) == 1 else 0
            for distance in step, step * columns, step + near, step - near:
                at = index + distance
                if 0 <= at < len(contexts) and contexts[at] != _DECODED:
                    contexts[at], pixels[origins[at // columns] + 2 * (at % columns)] = WOKEN, 0
