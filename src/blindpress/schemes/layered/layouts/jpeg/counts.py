"""What is learned by counting: the exceptions in quiet blocks, and where a picture departs from any density."""

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.schemes.layered.arrays import Indices
from blindpress.schemes.layered.layouts.jpeg import densities
from blindpress.schemes.layered.layouts.jpeg.blocks import Blocks
from blindpress.schemes.layered.layouts.jpeg.context import level
from blindpress.schemes.layered.layouts.jpeg.layout import BANDS, WIDEST_BAND
from blindpress.schemes.layered.nn.batches import LANES, read
from blindpress.schemes.layered.nn.fixed import log2, sigmoid

_QUIET_SHAPE = 2
_PRIOR_MISSES = 32 << 10


class QuietBlocks:
    """How many blocks of a component have lately been quiet, and how often each frequency was set even so."""

    def __init__(self, llrs: NDArray[np.int16]) -> None:
        self._llrs_of_zero = llrs[0, _QUIET_SHAPE, :, 0]
        self._band, self._seen, self._set = 0, 0, np.zeros(1, np.int64)

    def packed(self, band: int) -> densities.Packed:
        """Return for each frequency the narrowest density that is no surer of a zero than the counts are."""
        if band != self._band:
            self._band, self._seen = band, self._seen >> 2
            self._set = np.full(len(BANDS[band]), self._set.sum() // len(self._set) >> 2)
        llrs = np.array([(level(2 * (self._seen - count) + 64) - level(2 * count + 1)) >> 3 for count in self._set])
        return densities.centred(_QUIET_SHAPE, (self._llrs_of_zero > llrs[:, None]).sum(1))

    def count(self, values: Blocks, busy: Indices) -> None:
        self._seen = (self._seen >> 1) + len(values) - len(busy)
        self._set = (self._set >> 1) + _count_set(values, busy)


@kernel
def _count_set(values: Blocks, left_out: Indices) -> NDArray[np.int64]:
    """Count the coefficients of each frequency that are not zero, except in some rows, which are in ascending order."""
    counts, skipped = np.zeros(values.shape[1], np.int64), 0
    for row in range(len(values)):
        if skipped < len(left_out) and left_out[skipped] == row:
            skipped += 1
        else:
            for lane in range(values.shape[1]):
                counts[lane] += values[row, lane] != 0
    return counts


class Calibration:
    """A shift of the LLR at each of the `densities.nodes` of one band, found from at most `most_blocks` of each scan.

    A picture that was saved twice has values that never occur. Without this it would be a fifth larger.
    """

    def __init__(self, llrs: NDArray[np.int16], most_blocks: int) -> None:
        self._llrs, self._most_blocks = llrs, most_blocks
        self._misses = np.full((2, WIDEST_BAND << densities.CALIBRATED_PLANES), _PRIOR_MISSES, np.int64)
        self.shifts = np.zeros(self._misses.shape[1], np.int16)

    def count(self, packed: densities.Packed, values: Blocks, planes: int) -> None:
        rows = slice(None, None, len(values) // self._most_blocks + 1)
        self.shifts = _balance(self._llrs, packed[rows].ravel(), values[rows].ravel(), planes, self._misses)


@kernel
def _balance(
    llrs: NDArray[np.int16], packed: densities.Packed, values: NDArray[np.int16], planes: int, misses: NDArray[np.int64]
) -> NDArray[np.int16]:
    """Add to the `misses` of zeros and of ones the Q10 probability that was given to the other bit.

    Return their log ratio, which is the Mantel-Haenszel estimate of a common odds ratio.
    """
    for number in range(len(values) // LANES):
        density, value = read(packed, number), read(values, number)
        for plane in range(min(planes, densities.CALIBRATED_PLANES)):
            below, bit = value & ((1 << plane) - 1), (value >> plane) & 1
            llr = simd.convert(densities.density_llrs(llrs, density, plane, below), np.int32) << 3
            nodes, miss = densities.nodes(density, plane, below), sigmoid(simd.where(bit == 0, -llr, llr))
            for lane in range(LANES):
                misses[simd.lane(bit, lane), simd.lane(nodes, lane)] += simd.lane(miss, lane)
    shifts = np.empty(misses.shape[1], np.int16)
    for number in range(len(shifts) // LANES):
        ratios = log2(read(misses[0], number)) - log2(read(misses[1], number))
        simd.store(shifts, number * LANES, simd.convert((ratios + 4) >> 3, np.int16))
    return shifts
