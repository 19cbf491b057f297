"""What the network for documents is told about a pixel: its neighbours, and what followed them before on this page."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.layout import PHASES, Pass
from blindpress.schemes.layered.models.canvas import MARGIN, Canvas, neighbours
from blindpress.schemes.layered.models.fixed import ONE, log2
from blindpress.schemes.layered.models.network import Matrix, new_inputs

INK, PAPER = 1, -1
INPUTS = 128
BUSY, REGIONS = 0, 9

_EARLIER, _FELLOWS = 72, 24
_NEIGHBOURS = _EARLIER + _FELLOWS
_PATTERNS = 14
_SPREAD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)


@functools.cache
def _patterns(phase: int) -> NDArray[np.uint64]:
    """Return the sets of neighbours whose outcomes are counted, as two rows of masks over the words of `_describe`."""
    earlier = neighbours(phase)[0][:_EARLIER]
    discs = [(range(size), 0) for size in (8, 14, 22, 32, 44, 58, 72)]
    with_fellows = [(range(size), 4) for size in (8, 16, 28)]
    # A glyph is often seen again beside a different one, which spoils only one side of a large pattern.
    sides = [
        ([i for i, (row, column) in enumerate(earlier) if i < 8 or row * down + column * right >= 0], 0)
        for down, right in ((0, 1), (0, -1), (1, 0), (-1, 0))
    ]
    masks = np.zeros((2, 16), np.uint64)
    for pattern, (members, fellows) in enumerate(discs + with_fellows + sides):
        mask = sum(1 << i for i in members) | (2**fellows - 1) * (1 + 2**32) << _EARLIER
        masks[:, pattern] = mask % 2**64, mask >> 64
    return masks


class DocumentContext:
    """The state from which the pixels of one pass are described.

    Attributes
    ----------
    regions : ndarray of uint8
        For each pixel of the pass in raster order: `BUSY`, or, where the nearest `flat_size` known pixels agree, a
        number below `REGIONS` for their colour and for how many further ones disagree.
    """

    def __init__(self, canvas: Canvas, current: Pass, flat_size: int) -> None:
        assert current.phase is not None
        earlier, fellows = neighbours(current.phase)
        self._pixels = canvas.padded.ravel()
        self._offsets = canvas.offsets([(0, *at) for at in earlier[:_EARLIER] + fellows[:_FELLOWS]])
        self._patterns = _patterns(current.phase)
        self._level = current.level
        row, column = PHASES[current.phase]
        origin, row_step = canvas.offsets([(0, MARGIN + row, MARGIN + column), (0, 2, 0)])
        self.regions = _classify(
            self._pixels, self._offsets, origin, row_step, current.rows, current.columns, flat_size
        )
        busy = current.size - np.count_nonzero(self.regions)
        self._counts = np.zeros(1 << min(int(4 * busy).bit_length(), 24), np.uint32)

    def describe(self, positions: NDArray[np.uint32], progress: int, keys: NDArray[np.uint64]) -> Matrix:
        """Return the network's inputs for the pixels at `positions`, and fill a row of 16 `keys` for each.

        `progress` is the Q8 share of the pass that is known.
        """
        inputs = new_inputs(len(positions), INPUTS)
        setting = (ONE, ONE * (self._level == 0), ONE // 4 * min(self._level, 4), progress)
        _describe(self._pixels, positions, self._offsets, self._patterns, inputs, keys)
        _recall(self._counts, keys, setting, inputs)
        return inputs

    def count(self, keys: NDArray[np.uint64], bits: NDArray[np.uint16]) -> None:
        """Record the outcome of each pixel that was described."""
        _count(self._counts, keys, bits)


@kernel
def _classify(pixels: Any, offsets: Any, origin: int, row_step: int, rows: int, columns: int, flat_size: int) -> Any:
    regions = np.empty(rows * columns + 32, np.uint8)
    for row in range(rows):
        for column in range(0, columns, 32):
            # Lanes past the end of a row read the margin below it, and the next row overwrites them.
            at = origin + row * row_step + 2 * column
            near = far = simd.splat(np.int8(0), 64)
            for neighbour in range(flat_size):
                near += simd.load(pixels, at + offsets[neighbour], 64)
            for neighbour in range(flat_size, _EARLIER):
                far += simd.load(pixels, at + offsets[neighbour], 64)
            dissent = _EARLIER - flat_size - simd.where(near > 0, far, -far)
            region = simd.convert(near > 0, np.int8) * 4 + 1
            for threshold in 0, 6, 20:
                region += simd.convert(dissent > threshold, np.int8)
            region = simd.where(abs(near) == flat_size, region, BUSY)
            simd.store(regions, row * columns + column, simd.convert(simd.reinterpret(region, np.uint16), np.uint8))
    return regions[: rows * columns]


@kernel
def _describe(pixels: Any, positions: Any, offsets: Any, patterns: Any, inputs: Matrix, keys: Any) -> None:
    gathered = np.empty((len(positions), _NEIGHBOURS), np.int8)
    for i in range(len(positions)):
        for neighbour in range(_NEIGHBOURS):
            gathered[i, neighbour] = pixels[np.uint64(positions[i] + offsets[neighbour])]
    first_masks, second_masks = simd.load(patterns, 0, 16), simd.load(patterns, 16, 16)
    for i in range(len(positions)):
        near, far = simd.load(gathered, i * _NEIGHBOURS, 64), simd.load(gathered, i * _NEIGHBOURS + 64, 32)
        simd.store(inputs, i * INPUTS, simd.convert(near, np.int16) * (ONE // 2))
        simd.store(inputs, i * INPUTS + 64, simd.convert(far, np.int16) * (ONE // 2))
        first, second = simd.bitmask(near > 0), simd.bitmask(far > 0) | simd.bitmask(far != 0) << np.uint64(32)
        key = ((first_masks & first) ^ first_masks >> 1 ^ second_masks) * _SPREAD[0]
        simd.store(keys, 16 * i, (key ^ key >> 29 ^ (second_masks & second)) * _SPREAD[1])


# An entry of the counts holds 16 bits of the key, then 8 bits each of how often ink and paper followed.
@kernel
def _recall(counts: Any, keys: Any, setting: tuple[int, int, int, int], inputs: Matrix) -> None:
    entries = np.zeros((len(keys), 16), np.int32)
    for i in range(len(keys)):
        for pattern in range(_PATTERNS):
            entries[i, pattern] = counts[keys[i, pattern] >> np.uint64(40) & np.uint64(len(counts) - 1)]
    for i in range(len(keys)):
        entry = simd.load(entries, 16 * i, 16)
        check = simd.convert(simd.load(keys, 16 * i, 16) >> 8, np.int32)
        entry = simd.where((entry ^ check) >> 16 == 0, entry, 0)
        ink, paper = entry >> 8 & 255, entry & 255
        leaning, experience = (log2(3 * ink + 1) - log2(3 * paper + 1)) >> 2, log2(ink + paper + 1) >> 2
        simd.store(inputs, i * INPUTS + _NEIGHBOURS, simd.convert(leaning, np.int16))
        simd.store(inputs, i * INPUTS + _NEIGHBOURS + 16, simd.convert(experience, np.int16))
        inputs[i, 110], inputs[i, 111], inputs[i, 126], inputs[i, 127] = setting


@kernel
def _count(counts: Any, keys: Any, bits: NDArray[np.uint16]) -> None:
    for i in range(len(keys)):
        shift = 0 if bits[i] else 8
        for pattern in range(_PATTERNS):
            at = keys[i, pattern] >> np.uint64(40) & np.uint64(len(counts) - 1)
            check, entry = np.int64(keys[i, pattern] >> np.uint64(8)) & 0xFFFF0000, np.int64(counts[at])
            tallies = entry & 0xFFFF if entry & 0xFFFF0000 == check else 0
            if tallies >> shift & 255 == 255:
                tallies = tallies >> 1 & 0x7F7F
            counts[at] = check | tallies + (1 << shift)
