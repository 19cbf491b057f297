"""Which whole colours a page uses.

A picture that was once YCbCr, or has had its levels stretched, reaches only a lattice of colours. No neighbour tells
which. So for each value, in each of three contexts, a cell counts how often it came and how often the mixtures expected
it. A value's probability is multiplied by a factor for each cell, which is learned for the class of those two counts.

The sixteen values around a sample's forecast, its window, are the lanes of a vector.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.arrays import Indices, Values
from blindpress.schemes.layered.nn import mixture
from blindpress.schemes.layered.nn.batches import LANES, broadcast, write
from blindpress.schemes.layered.nn.fixed import ONE, exp2, log2

CONTEXTS = 3

_CLASSES = 128
_SEEN = 20  # A cell is (times seen << _SEEN) | Q12 times expected.
_PRIOR = 4 << 12
_LEAST_LOG, _GREATEST_LOG = -10 * ONE, 7 * ONE // 2
_BETWEEN_FITS = (
    32  # Contexts often say the same. Each would make the whole correction, were it not made in small steps.
)
_AHEAD = 8


class Gamut(NamedTuple):
    """What one channel has learned.

    Attributes
    ----------
    cells
        A hash table without checks. The cells of one context follow one another by value.
    tallies
        Of shape (2, `CONTEXTS`, classes), Q12: how often a value of a class came, and how often it would have without
        that class's factor.
    logs
        Of shape (`CONTEXTS`, classes): the Q8 logarithm of each factor.
    """

    cells: NDArray[np.int32]
    tallies: NDArray[np.int32]
    logs: NDArray[np.int32]

    @classmethod
    def of(cls, pixels: int) -> "Gamut":
        cells = np.zeros((1 << min(pixels.bit_length() + 2, 21)) + LANES, np.int32)
        return cls(cells, np.zeros((2, CONTEXTS, _CLASSES), np.int32), np.zeros((CONTEXTS, _CLASSES), np.int32))


class Windows(NamedTuple):
    """For each place of a part: the first value of its window, and the cell of that value in each context."""

    firsts: NDArray[np.int32]
    cells: Indices


@kernel
def locate(gamut: Gamut, keys: Any, firsts: Any, references: Any, places: Indices, windows: Windows) -> None:
    """Fill `windows` at `places`. `keys`, of shape (n, 2), stand for brightness and for colour."""
    for i in range(len(places)):
        windows.firsts[places[i]] = firsts[i]
        for context in range(CONTEXTS):
            key = (keys[i, 0] * (context != 1) * 0x2F0B4C47 + keys[i, 1] * (context != 0) + context) * 0x1E3779B1
            key = (((key & 0xFFFFFFFF) >> 15) ^ key) * 0x05EBCA6B
            cell = (key >> 11) + firsts[i] - references[i]
            windows.cells[places[i], context] = cell & (len(gamut.cells) - LANES - 1)


@inline
def _classes(gamut: Gamut, windows: Windows, place: int, context: int) -> Any:
    """Class cells by the octave of the expected count, and the half octave of the seen over the expected."""
    simd.prefetch(gamut.cells, windows.cells[min(place + _AHEAD, len(windows.cells) - 1), context] + 8)
    cells = simd.load(gamut.cells, windows.cells[place, context], LANES)
    seen, expected = cells >> _SEEN, simd.float_bits((cells & ((1 << _SEEN) - 1)) + 4) >> 22
    ratio = simd.minimum(simd.maximum((simd.float_bits(seen) >> 22) - expected + 30, 1), 11)
    octave = simd.minimum(simd.maximum((expected >> 1) - (127 + 8), 0), 9)
    return _CLASSES * context + 12 * octave + simd.where(seen > 0, ratio, 0)


@inline
def _log_factors(gamut: Gamut, windows: Windows, place: int) -> Any:
    total = broadcast(0)
    for context in range(CONTEXTS):
        total += simd.gather(gamut.logs, 0, _classes(gamut, windows, place, context))
    return simd.minimum(simd.maximum(total, _LEAST_LOG), _GREATEST_LOG)


@inline
def _changes(masses: Any, log_factors: Any) -> Any:
    return masses * (exp2(log_factors + 10 * ONE) - 1024)


@kernel
def reweigh(gamut: Gamut, table: Any, mixtures: Any, windows: Windows, changes: NDArray[np.int32]) -> None:
    """Write what the factors add to the Q24 mass of each value of each window."""
    for place in range(len(mixtures)):
        masses = mixture.window(table, mixtures, place, windows.firsts[place])[0]
        write(changes, place, _changes(masses, _log_factors(gamut, windows, place)))


@kernel
def tally(gamut: Gamut, table: Any, mixtures: Any, windows: Windows, values: Values, stride: int) -> int:
    """Fit the factors to one place in every `stride`. Return the Q8 bits that they saved there before."""
    classes, shares, saved = np.empty(LANES, np.int32), np.empty(LANES, np.int32), 0
    seen, expected = gamut.tallies[0].ravel(), gamut.tallies[1].ravel()
    for at in range(0, gamut.tallies.size, LANES):
        simd.store(gamut.tallies, at, simd.load(gamut.tallies, at, LANES) - (simd.load(gamut.tallies, at, LANES) >> 3))
    for place in range(0, len(mixtures), stride):
        masses, whole = mixture.window(table, mixtures, place, windows.firsts[place])
        log_factors = _log_factors(gamut, windows, place)
        is_true = simd.lane_numbers(masses) == values[place] - windows.firsts[place]
        log_whole = log2(broadcast(max(1024 * whole + simd.total(_changes(masses, log_factors)), whole)))
        log_gains = log_factors + log2(broadcast(1024 * whole)) - log_whole
        saved += simd.lane(log_gains - log_factors, 0) + simd.total(simd.where(is_true, log_factors, 0))
        log_shares = log2(masses + 1) + log_factors + 22 * ONE - log_whole
        for context in range(CONTEXTS):
            found = _classes(gamut, windows, place, context)
            unweighted = exp2(simd.minimum(log_shares - simd.gather(gamut.logs, 0, found), 15 * ONE))
            simd.store(classes, 0, found)
            simd.store(shares, 0, simd.where(masses > 0, unweighted, 0))
            for lane in range(LANES):
                expected[classes[lane]] = min(expected[classes[lane]] + shares[lane], 1 << 30)
            if simd.bitmask(is_true):
                seen[simd.total(simd.where(is_true, found, 0))] += 1 << 12
        if (place // stride + 1) % _BETWEEN_FITS == 0 or place + stride >= len(mixtures):
            for at in range(0, len(seen), LANES):
                ratios = log2(simd.load(seen, at, LANES) + _PRIOR) - log2(simd.load(expected, at, LANES) + _PRIOR)
                simd.store(gamut.logs, at, ratios)
    return saved


@kernel
def record(gamut: Gamut, table: Any, mixtures: Any, windows: Windows, values: Values) -> None:
    """Count each place in its cells. One that is half full is halved first."""
    for place in range(len(mixtures)):
        masses, whole = mixture.window(table, mixtures, place, windows.firsts[place])
        is_true = simd.lane_numbers(masses) == values[place] - windows.firsts[place]
        more = ((masses * ((1 << 26) // whole)) >> 14) + (simd.convert(is_true, np.int32) << _SEEN)
        for context in range(CONTEXTS):
            simd.prefetch(gamut.cells, windows.cells[min(place + _AHEAD, len(mixtures) - 1), context] + 8)
            cells = simd.load(gamut.cells, windows.cells[place, context], LANES)
            is_full = (cells & ((128 << _SEEN) | (128 << 12))) != 0
            cells = simd.where(is_full, (cells >> 1) & ~(1 << (_SEEN - 1)), cells)
            simd.store(gamut.cells, windows.cells[place, context], cells + more)
