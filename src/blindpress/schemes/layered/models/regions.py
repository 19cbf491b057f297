"""Which pixels of a pass of a document are so easy that a counted table can stand in for the network."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.efforts import DocumentEffort
from blindpress.schemes.layered.layout import PHASES, Pass
from blindpress.schemes.layered.models.canvas import MARGIN, Canvas, neighbours
from blindpress.schemes.layered.models.fixed import log2
from blindpress.schemes.layered.traversal import Indices, Llrs, Part, Values

INK, PAPER = 1, -1

# A region has a bit for each of the nearest neighbours, and above those a degree for the ink among the next ones.
# CALM pixels, with only paper far and wide, are most of a page. They are WOKEN by a surprise nearby.
_NEAREST, _NEXT = 8, 16
CALM, WOKEN, _DECODED = range(5 << _NEAREST, (5 << _NEAREST) + 3)
REGIONS = CALM + 16

_WAKING_REACH = 16


class Sorting(NamedTuple):
    """The members of a part that are not calm, and their regions; which of them are busy; and an LLR for every slot."""

    lively: Indices
    regions: NDArray[np.uint16]
    busy: Indices
    llrs: Llrs


class Regions:
    """The regions of one pass, in raster order. Calm pixels are painted as paper at once, to spare a visit to each.

    `tallies`, of shape (2, `REGIONS`), counts paper and ink in each region, and is carried from level to level.
    """

    def __init__(self, canvas: Canvas, current: Pass, effort: DocumentEffort, tallies: NDArray[np.int32]) -> None:
        assert current.phase is not None
        row, column = PHASES[current.phase]
        offsets = canvas.offsets([(0, *at) for at in neighbours(current.phase)[0][: effort.calm_size]])
        origin, row_step = canvas.offsets([(0, MARGIN + row, MARGIN + column), (0, 2, 0)])
        self._lattice, self._tallies, self._sure_llr = (origin, row_step, current.columns), tallies, effort.sure_llr
        self._pixels = canvas.padded.ravel()
        self.all, self.lively_count = _classify(self._pixels, offsets, self._lattice, current.rows)

    def sort(self, part: Part) -> Sorting:
        """Find the members that the table is not sure of. The LLRs are those of paper, and only the table's."""
        return Sorting(*_sort(self.all, part.indices, part.places, _table(self._tallies), self._sure_llr))

    def unsure(self) -> NDArray[np.bool_]:
        """Say for each pixel whether it would be busy now."""
        return (abs(_table(self._tallies)) < self._sure_llr)[self.all] & (self.all != CALM)

    def learn(self, part: Part, sorting: Sorting, inked: Values) -> Indices:
        """Count a part, given which of its slots hold ink, and return the calm members that do."""
        return _count(part.places, sorting.lively, sorting.regions, inked, self._tallies)

    def wake(self, indices: Indices) -> None:
        """Hand the row and column of surprises to the network. A thin rule appears out of nowhere, and goes on."""
        _wake(self.all, indices, self._pixels, self._lattice)


@inline
def _pairs(pixels: NDArray[np.int8], at: int) -> Any:
    """Read 32 pixels of one phase, each in the low byte of its lane."""
    return simd.reinterpret(simd.load(pixels, at, 64), np.int16)


@inline
def _is_ink(pixels: NDArray[np.int8], at: int) -> Any:
    return simd.reinterpret(simd.maximum(simd.load(pixels, at, 64), 0), np.uint16) & 1


@kernel
def _classify(pixels: NDArray[np.int8], offsets: Any, lattice: tuple[int, int, int], rows: int) -> Any:
    """Return each pixel's region and how many are not calm, and paint those that are."""
    origin, row_step, columns = lattice
    regions, lively_count = np.empty(rows * columns + 32, np.uint16), 0
    for row in range(rows):
        for column in range(0, columns, 32):
            at = origin + row * row_step + 2 * column
            region = near = far = simd.splat(np.uint16(0), 32)
            for neighbour in range(_NEAREST):
                region = 2 * region + _is_ink(pixels, at + offsets[neighbour])
            for neighbour in range(_NEAREST, _NEAREST + _NEXT):
                near += _is_ink(pixels, at + offsets[neighbour])
            for neighbour in range(_NEAREST + _NEXT, len(offsets)):
                far += _is_ink(pixels, at + offsets[neighbour])
            for threshold in 0, 4, 11, 15:
                region += simd.convert(near > threshold, np.uint16) << _NEAREST
            # The next row overwrites the lanes that run past the end of this one.
            simd.store(regions, row * columns + column, simd.where(region | far == 0, CALM, region))
        for column in range(0, columns, 32):
            at, found = origin + row * row_step + 2 * column, simd.load(regions, row * columns + column, 32)
            is_inside = simd.lane_numbers(found) < min(columns - column, 32)
            painted = simd.where(is_inside & (found == CALM), _pairs(pixels, at) | PAPER & 255, _pairs(pixels, at))
            simd.store(pixels, at, simd.reinterpret(painted, np.int8))
            lively_count += simd.total(simd.convert(is_inside & (found != CALM), np.int16))
    return regions[: rows * columns], lively_count


@kernel
def _table(tallies: NDArray[np.int32]) -> Llrs:
    table = np.empty(REGIONS, np.int16)
    for at in range(0, REGIONS, 16):
        paper, ink = simd.load(tallies, at, 16), simd.load(tallies, REGIONS + at, 16)
        ratio = log2(2 * paper + (64 if at == CALM else 1)) - log2(2 * ink + 1)
        simd.store(table, at, simd.convert(ratio >> 3, np.int16))
    table[WOKEN] = 0
    return table


@kernel
def _sort(all_regions: Any, indices: Indices, places: Indices, table: Llrs, sure_llr: int) -> Any:
    lively, regions, count = np.empty_like(indices), np.empty(len(indices), np.uint16), np.uint64(0)
    for i in range(len(indices)):
        region, all_regions[indices[i]] = all_regions[indices[i]], _DECODED
        lively[count], regions[count] = i, region
        count += np.uint64(region != CALM)

    llrs, busy, busy_count = np.full(len(indices), table[CALM]), np.empty(count, np.uint32), np.uint64(0)
    for i in range(count):
        llrs[places[lively[i]]] = llr = table[regions[i]]
        busy[busy_count] = lively[i]
        busy_count += np.uint64(abs(llr) < sure_llr)
    return lively[:count], regions[:count], busy[:busy_count], llrs


@kernel
def _count(places: Indices, lively: Indices, regions: Any, inked: Values, tallies: NDArray[np.int32]) -> Indices:
    unexplained = inked.copy()
    for i in range(len(lively)):
        place = places[lively[i]]
        tallies[inked[place], regions[i]] += 1
        unexplained[place] = 0
    surprises, found = np.empty(np.count_nonzero(unexplained), np.uint32), 0
    tallies[0, CALM] += len(places) - len(lively) - len(surprises)
    tallies[1, CALM] += len(surprises)
    for i in range(len(places) if len(surprises) else 0):
        if unexplained[places[i]]:
            surprises[found], found = i, found + 1
    return surprises


@kernel
def _wake(all_regions: Any, indices: Indices, pixels: NDArray[np.int8], lattice: tuple[int, int, int]) -> None:
    origin, row_step, columns = lattice
    for index in indices:
        for step in range(-_WAKING_REACH, _WAKING_REACH + 1):
            near = columns if abs(step) == 1 else 0
            for distance in step, step * columns, step + near, step - near:
                at = index + distance
                if 0 <= at < len(all_regions) and all_regions[at] != _DECODED:
                    all_regions[at], pixels[origin + at // columns * row_step + 2 * (at % columns)] = WOKEN, 0
