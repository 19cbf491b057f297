"""What the network for documents is told of a pixel: its neighbours, and what followed them elsewhere on the page."""

import collections
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel
from blindpress.schemes.layered.arrays import Values
from blindpress.schemes.layered.layouts.pyramid.canvas import Canvas, Offsets, neighbours
from blindpress.schemes.layered.layouts.pyramid.layout import Lattice
from blindpress.schemes.layered.nn.fixed import ONE, log2
from blindpress.schemes.layered.nn.network import Matrix

INPUTS = 128
KEYS = 16

_RUN = 4  # Neighbours are read four at a time, from every other column of a row.
_EARLIER, _SAME_PASS = 64, 32
_NEIGHBOURS = _EARLIER + _SAME_PASS
_PATTERNS = 14
_ANYWHERE = 31
_ESTABLISHED = 2


def _in_runs(offsets: Offsets, count: int) -> Offsets:
    """Choose `count` of the nearest `offsets` in whole runs, at most two to a row, listed row by row."""
    lines = collections.defaultdict(list)
    for row, column in offsets:
        lines[row, column % 2].append(column)
    runs = [(line, columns[first : first + _RUN]) for line, columns in lines.items() for first in (0, _RUN)]
    runs.sort(key=lambda run: sum(run[0][0] ** 2 + column**2 for column in run[1]))
    chosen = sorted((line, column) for line, columns in runs[: count // _RUN] for column in columns)
    return [(row, column) for (row, _), column in chosen]


@functools.cache
def template(phase: int) -> Offsets:
    """List the neighbours that the network sees: those of earlier passes, then those of the same pass."""
    earlier, same_pass = neighbours(phase)
    return _in_runs(earlier, _EARLIER) + _in_runs([(0, 0), *same_pass], _SAME_PASS)


@functools.cache
def _patterns(phase: int) -> NDArray[np.uint32]:
    """Return the patterns whose outcomes are counted, one to a column.

    The rows are three masks over the neighbours, then how many low bits of the pixel's row and column are ignored.
    """
    lanes = template(phase)
    earlier, same_pass = ([at for at in offsets if at in lanes] for offsets in neighbours(phase))
    shapes = [earlier[:size] for size in (8, 18, 32, 48, 64)] + [earlier[:size] + same_pass[:4] for size in (10, 24)]
    # A glyph is often seen again beside a different one, which spoils only one side of a large pattern.
    shapes += [earlier[:8] + [at for at in earlier[8:] if at[1] * side >= 0] for side in (1, -1)]
    patterns = [(shape, _ANYWHERE, _ANYWHERE) for shape in shapes]
    # The edge of a rule, or of a line of type, stays in one row or column for a long way.
    patterns += [(earlier[:4], *stretch) for stretch in ((0, 5), (0, 8), (5, 0), (8, 0))]
    patterns += [(earlier[:10], 0, _ANYWHERE)]
    table = np.zeros((5, KEYS), np.uint32)
    for number, (shape, *ignored) in enumerate(patterns):
        mask = sum(1 << lanes.index(at) for at in shape)
        table[:, number] = [(mask >> shift) & 0xFFFFFFFF for shift in (0, 32, 64)] + ignored
    return table


class DocumentContext:
    """The state from which the pixels of one pass are described. About `expected` of them will be."""

    def __init__(self, canvas: Canvas, current: Lattice, expected: int, table_bits: int) -> None:
        self._pixels, self._width = canvas.padded.ravel(), canvas.padded.shape[2]
        self._runs = canvas.offsets([(0, *at) for at in template(current.phase)[::_RUN]])
        self._patterns, self._level = _patterns(current.phase), current.level
        bits = expected.bit_length()
        self._counts = np.zeros(1 << min(bits + 3, max(bits - 1, table_bits)), np.uint32)

    def describe(self, positions: NDArray[np.uint32], progress: int, inputs: Matrix, keys: NDArray[np.uint32]) -> None:
        """Fill the first `INPUTS` of a row of `inputs`, and a row of `keys`, for each pixel at `positions`.

        `progress` is the Q8 share of the pass that is known.
        """
        setting = (ONE, ONE * (self._level == 0), ONE // 4 * min(self._level, 4), progress)
        _describe(self._pixels, self._width, positions, self._runs, self._patterns, inputs, keys)
        _look_up(self._counts, keys, setting, inputs)

    def count(self, keys: NDArray[np.uint32], inked: Values) -> None:
        """Record whether each pixel that was described is ink."""
        _count(self._counts, keys, inked)


@inline
def _mix(keys: Any, more: Any) -> Any:
    keys = (keys ^ more) * 0x9E3779B1
    return keys ^ (keys >> 15)


@kernel
def _describe(pixels: Any, width: int, positions: Any, runs: Any, patterns: Any, inputs: Matrix, keys: Any) -> None:
    """Write the neighbours into `inputs`, and hash the `patterns`, of shape (5, `KEYS`), into `keys`, (n, `KEYS`)."""
    for i in range(len(positions)):
        row, column = positions[i] // np.uint32(width), positions[i] % np.uint32(width)
        key = _mix(row >> simd.load(patterns, 3 * KEYS, KEYS), simd.lane_numbers(simd.load(patterns, 0, KEYS)) << 24)
        key = _mix(key, column >> simd.load(patterns, 4 * KEYS, KEYS))
        for word in range(3):
            pairs = simd.gather_runs(pixels, positions[i], simd.load(runs, 8 * word, 8), 8)
            seen = (simd.reinterpret(pairs, np.int16) << 8) >> 1
            simd.store(inputs, i * inputs.shape[1] + 32 * word, seen)
            key = _mix(key, simd.load(patterns, word * KEYS, KEYS) & simd.bitmask(seen > 0))
        simd.store(keys, i * KEYS, _mix(key, simd.load(patterns, 2 * KEYS, KEYS) & simd.bitmask(seen == 0)))


# An entry of the counts is (key & 0xFFFF0000) | (ink << 8) | paper: how often each of those followed the pattern.
@inline
def _entries(counts: Any, keys: Any, i: int) -> Any:
    """Return the entries for a pixel's keys, and their low halves if they hold those keys."""
    key = simd.load(keys, i * KEYS, KEYS)
    for pattern in range(_PATTERNS):
        simd.prefetch(counts, keys[np.uint64(min(i + 8, len(keys) - 1)), pattern] & (len(counts) - 1))
    entries = simd.gather(counts, 0, simd.reinterpret(key & (len(counts) - 1), np.int32))
    return entries, simd.where(((entries ^ key) >> 16) == 0, entries & 0xFFFF, 0)


@kernel
def _look_up(counts: Any, keys: Any, setting: tuple[int, int, int, int], inputs: Matrix) -> None:
    """Write what the flat table `counts` holds for `keys`, of shape (n, `KEYS`), into the last 32 of `INPUTS`."""
    for i in range(len(keys)):
        seen = simd.reinterpret(_entries(counts, keys, i)[1], np.int32)
        ink, paper = seen >> 8, seen & 255
        log_odds, log_count = (log2(3 * ink + 1) - log2(3 * paper + 1)) >> 2, log2(ink + paper + 1) >> 2
        simd.store(inputs, i * inputs.shape[1] + _NEIGHBOURS, simd.convert(log_odds, np.int16))
        simd.store(inputs, i * inputs.shape[1] + _NEIGHBOURS + KEYS, simd.convert(log_count, np.int16))
        inputs[i, 110], inputs[i, 111], inputs[i, 126], inputs[i, 127] = setting


@kernel
def _count(counts: Any, keys: Any, inked: Values) -> None:
    for i in range(len(keys)):
        (held, seen), key, shift = _entries(counts, keys, i), simd.load(keys, i * KEYS, KEYS), 8 if inked[i] else 0
        # Most large patterns are seen once, and would push out those that keep coming back.
        is_kept = (seen == 0) & (((held >> 8) & 255) + (held & 255) >= _ESTABLISHED)
        seen = simd.where(((seen >> shift) & 255) == 255, (seen >> 1) & 0x7F7F, seen) + (1 << shift)
        entries = simd.where(is_kept, held, (key & 0xFFFF0000) | seen)
        for pattern in range(_PATTERNS):
            counts[np.uint64(keys[i, pattern] & (len(counts) - 1))] = simd.lane(entries, pattern)
