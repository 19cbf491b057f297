"""docs/spec/models.md, Documents: the neighbours that the network sees, and the patterns that are counted."""

import functools
from collections import defaultdict

import numpy as np

from .canvas import MARGIN, distance, neighbours
from .integers import WORD

ALL = 31
IGNORED = [(ALL, ALL)] * 9 + [(0, 5), (0, 8), (5, 0), (8, 0), (0, ALL)]


def choose(offsets, count):
    lines = defaultdict(list)
    for row, column in offsets:
        lines[row, column % 2].append((row, column))
    runs = [run for line in lines.values() for run in (line[:4], line[4:8])]
    runs.sort(key=lambda run: sum(map(distance, run)))
    return sorted((offset for run in runs[:count] for offset in run), key=lambda at: (at[0], at[1] % 2, at[1]))


@functools.cache
def seen_offsets(phase):
    earlier, same_pass = neighbours(phase)
    return choose(earlier, 16) + choose([(0, 0), *same_pass], 8)


@functools.cache
def pattern_masks(phase):
    """For each pattern, three words that say which neighbours are in it."""
    seen = seen_offsets(phase)
    e, f = ([offset for offset in offsets if offset in seen] for offsets in neighbours(phase))
    patterns = [e[:count] for count in (8, 18, 32, 48, 64)]
    patterns += [e[:count] + f[:4] for count in (10, 24)]
    patterns += [e[:8] + [offset for offset in e[8:] if side * offset[1] >= 0] for side in (1, -1)]
    patterns += [e[:4]] * 4 + [e[:10]]
    return words(np.array([[offset in pattern for offset in seen] for pattern in patterns]))


def words(flags):
    return np.packbits(flags, axis=1, bitorder="little").view("<u4").astype(np.int64)


def pattern_keys(step, members, seen):
    """The key of each pattern of each member, from its 96 neighbours."""
    masks, (row_bits, column_bits) = pattern_masks(step.phase), np.array(IGNORED).T
    ink, unknown = (words(flags)[:, None] & masks for flags in (seen == 1, seen == 0))
    key = (step.rows[members, None] + MARGIN) >> row_bits
    column = (step.columns[members, None] + MARGIN) >> column_bits
    for x in (np.arange(14) << 24, column, ink[..., 0], ink[..., 1], ink[..., 2], unknown[..., 2]):
        key = ((key ^ x) * 0x9E3779B1) & WORD
        key ^= key >> 15
    return key


class Counts:
    """How often ink and paper followed each key."""

    def __init__(self, bits):
        self.entries = np.zeros(2**bits, np.int64)

    def read(self, keys):
        entries = self.entries[keys % len(self.entries)]
        entries = np.where((entries >> 16) == (keys >> 16), entries, 0)
        return (entries >> 8) & 255, entries & 255

    def add(self, keys, inks):
        for row, grown in zip(keys, np.where(inks, 0, 1), strict=True):
            index, counts = row % len(self.entries), np.array(self.read(row))
            held = self.entries[index]
            kept = ((held >> 16) != (row >> 16)) & (((held >> 8) & 255) + (held & 255) >= 2)
            counts >>= counts[grown] == 255
            counts[grown] += 1
            self.entries[index] = np.where(kept, held, ((row >> 16) << 16) | (counts[0] << 8) | counts[1])
