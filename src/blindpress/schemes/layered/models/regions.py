"""Which pixels of a pass lie in flat regions of a document, where a counted table can stand in for the network."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.layout import PHASES, Pass
from blindpress.schemes.layered.models.canvas import MARGIN, Canvas, neighbours
from blindpress.schemes.layered.models.fixed import log2
from blindpress.schemes.layered.traversal import Values

# A region is BUSY, or flat: 1 to 4 on paper and 5 to 8 on ink, by how many of the further neighbours disagree.
# WOKEN is added to a flat region near a surprise. The network predicts those pixels as well as the busy ones.
BUSY, WOKEN = 0, 16
WIDEST = 64

_FIRST_ON_INK = 5
_WAKING_REACH = 16


class Regions:
    """The regions of one pass, in raster order. A pixel is flat if its nearest `flat_size` known neighbours agree.

    `tallies`, of shape (2, 16), counts ink and paper in each region, and is carried from pass to pass.
    """

    def __init__(self, canvas: Canvas, current: Pass, flat_size: int, tallies: NDArray[np.int64]) -> None:
        assert current.phase is not None
        row, column = PHASES[current.phase]
        offsets = canvas.offsets([(0, *at) for at in neighbours(current.phase)[0][:WIDEST]])
        origin, row_step = canvas.offsets([(0, MARGIN + row, MARGIN + column), (0, 2, 0)])
        self._tallies, self._columns = tallies, current.columns
        self._all = _classify(
            canvas.padded.ravel(), offsets, origin, row_step, current.rows, current.columns, flat_size
        )
        self.busy_count = current.size - int(np.count_nonzero(self._all))

    def predict(self, indices: NDArray[np.uint32]) -> tuple[NDArray[np.uint8], NDArray[np.int16], NDArray[np.uint32]]:
        """Return the region of each member of a part, its LLR if it is flat, and which members are not."""
        return _predict(self._all, indices, self._tallies)

    def learn(self, indices: NDArray[np.uint32], regions: NDArray[np.uint8], values: Values) -> NDArray[np.uint32]:
        """Count the flat members of a part, and return those that were a surprise.

        A rule thinner than the level above can show appears out of nowhere, so a surprise wakes its row and column.
        """
        return _learn(self._all, self._columns, indices, regions, values, self._tallies)


@kernel
def _classify(pixels: Any, offsets: Any, origin: int, row_step: int, rows: int, columns: int, flat_size: int) -> Any:
    regions = np.empty(rows * columns + 32, np.uint8)
    for row in range(rows):
        for column in range(0, columns, 32):
            # The next row overwrites the lanes that run past the end of this one.
            at = origin + row * row_step + 2 * column
            near = far = simd.splat(np.int8(0), 64)
            for neighbour in range(flat_size):
                near += simd.load(pixels, at + offsets[neighbour], 64)
            for neighbour in range(flat_size, WIDEST):
                far += simd.load(pixels, at + offsets[neighbour], 64)
            dissent = WIDEST - flat_size - simd.where(near > 0, far, -far)
            region = simd.convert(near > 0, np.int8) * (_FIRST_ON_INK - 1) + 1
            for threshold in 0, 6, 20:
                region += simd.convert(dissent > threshold, np.int8)
            region = simd.where(abs(near) == flat_size, region, BUSY)
            simd.store(regions, row * columns + column, simd.convert(simd.reinterpret(region, np.uint16), np.uint8))
    return regions[: rows * columns]


@kernel
def _predict(all_regions: Any, indices: NDArray[np.uint32], tallies: Any) -> Any:
    counts, table = np.empty((2, 16), np.int32), np.empty(16, np.int16)
    for region in range(16):
        usual = np.int64(region < _FIRST_ON_INK)
        counts[usual, region] = min(2 * tallies[usual, region] + 64, 1 << 30)
        counts[1 - usual, region] = min(2 * tallies[1 - usual, region] + 1, 1 << 30)
    odds = log2(simd.load(counts, 0, 16)) - log2(simd.load(counts, 16, 16))
    simd.store(table, 0, simd.convert(odds >> 3, np.int16))

    regions, llrs, busy = np.empty(len(indices), np.uint8), np.empty(len(indices), np.int16), np.empty_like(indices)
    busy_count = np.uint64(0)
    for i in range(len(indices)):
        regions[i] = region = all_regions[indices[i]]
        llrs[i], busy[busy_count] = table[region % WOKEN], i
        busy_count += np.uint64(np.uint8(region - 1) >= WOKEN)
    return regions, llrs, busy[:busy_count]


@kernel
def _learn(all_regions: Any, columns: int, indices: Any, regions: Any, values: Values, tallies: Any) -> Any:
    # Several sets of tallies take turns, as each addition would otherwise wait for the one before it.
    turns = np.zeros((4, 2, 2 * WOKEN), np.int64)
    surprises, count = np.empty_like(indices), 0
    for i in range(len(indices)):
        turns[i & 3, values[i], regions[i]] += 1
        if (regions[i] != BUSY) & ((regions[i] % WOKEN >= _FIRST_ON_INK) == (values[i] != 0)):
            surprises[count], count = i, count + (regions[i] < WOKEN)
            for step in range(-_WAKING_REACH, _WAKING_REACH + 1):
                near = columns if abs(step) == 1 else 0
                for distance in step, step * columns, step + near, step - near:
                    at = indices[i] + distance
                    if 0 <= at < len(all_regions) and all_regions[at] != BUSY:
                        all_regions[at] |= WOKEN
    for turn in range(4):
        for value in range(2):
            for region in range(WOKEN):
                tallies[value, region] += turns[turn, value, region]
    return surprises[:count]
