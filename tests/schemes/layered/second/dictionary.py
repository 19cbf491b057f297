"""docs/spec/stripes.md: windows, the search and the inputs."""

import itertools
from collections import defaultdict

import numpy as np

from .integers import exp2, log2, signed
from .pyramid import PARITIES

NONE, PAD = (0, -8), 32
ROW, COLUMN = np.indices((32, 24))
FACTORS = np.array([(128, 96, 112), (256, 128, 16), (0, 24, 40), (0, 16, 768)])
AROUND = [(y, x) for y, x in itertools.product(range(-2, 3), repeat=2) if 0 < abs(y) + abs(x) < 4]


def window(padded, y, x):
    return padded[PAD + y - 12 : PAD + y + 20, PAD + x - 8 : PAD + x + 16]


def within(top, bottom, left, right):
    return (top <= ROW) & (bottom > ROW) & (left <= COLUMN) & (right > COLUMN)


class Dictionary:
    def __init__(self, canvas):
        self.canvas, self.d = canvas, -1
        self.tiles = [-(-side // 8) for side in canvas.shape]
        self.finished, self.matches = np.zeros(len(canvas) + 2 * PAD, bool), defaultdict(lambda: [NONE] * 8)

    def finish(self, tile_rows):
        self.finished[PAD + 8 * tile_rows[:, None] + np.arange(8)] = True
        self.ink = (np.pad(self.canvas, PAD) > 0) & self.finished[:, None]

    def draw(self, step, members, values):
        self.canvas[step.rows[members] << step.level, step.columns[members] << step.level] = values

    def compare(self, own, place, first, last):
        """The place's window, the pixels that differ, and those of them in the glyph around some columns."""
        there = window(self.ink, *place) & (place != NONE)
        finished = self.finished[PAD + place[0] - 12 :][:32, None] & (place != NONE)
        differs = (own != 0) & np.where(finished, there != (own > 0), (own > 0) & (COLUMN % 8 < 4))
        inked = there.any(axis=0)
        while first and inked[first - 1]:
            first -= 1
        while last < 23 and inked[last + 1]:
            last += 1
        return there, differs, differs & within(0, 32, first - 1, last + 2)

    def distance(self, own, place):
        _, differs, in_glyph = self.compare(own, place, 10, 13)
        return 2**14 if place == NONE else differs[8:24, 6:18].sum() + 3 * in_glyph.sum()

    def keys(self, ink, step):
        """The key of every place, in an array that is padded like `ink`."""
        parity = zip(((ROW - 12) % (2 << step.level)).flat, ((COLUMN - 8) % (2 << step.level)).flat, strict=True)
        known = [(y << step.level, x << step.level) for y, x in [(0, 0), *PARITIES[: step.phase]]]
        covered = np.reshape([each in known for each in parity], ROW.shape)
        covered &= within(6, 26, 4, 20) if step.level else within(10, 22, 6, 18)
        k = 0
        for i in np.flatnonzero(covered.any(axis=1)):
            bits = sum(np.roll(ink, (12 - i, 8 - j), (0, 1)) * (1 << j) for j in np.flatnonzero(covered[i]))
            k = signed((k + bits) * 0x2F0B4C47, 32)
            k ^= k >> 15
        size = int(self.finished.sum() // 8 * (self.tiles[1] + 2)).bit_length() + 1
        return (signed(k * 0x1E3779B1, 32) >> 10) % 2 ** min(size, 19)

    def search(self, step):
        if not self.finished.any() or step.phase == 2:
            return
        keys, index, canvas = self.keys(self.ink, step), defaultdict(lambda: [NONE] * 8), np.pad(self.canvas, PAD)
        places = itertools.product((np.flatnonzero(self.finished) - PAD).tolist(), range(8 * self.tiles[1]))
        for y, x in sorted(places, key=lambda at: (at[1] // 8, at[0] // 8, at[1], at[0])):
            index[keys[PAD + y, PAD + x]][(x // 8 + 1 + y // 8 + x + 3 * y) % 8] = y, x
        index[0], keys, reach = [], self.keys(canvas > 0, step), step.level + 1
        tiles = list(itertools.product(np.unique((step.rows << step.level) // 8).tolist(), range(self.tiles[1])))
        self.d = d = -self.d
        for row, column in tiles[::d]:
            own = window(canvas, 8 * row, 8 * column)
            if (own[12 - reach : 20 + reach, 8 - reach : 16 + reach] > 0).any():
                found = [(y, x + 8 * d) for y, x in self.matches[row, (column - d) % self.tiles[1]]]
                found += [(y + 8 * d, x) for y, x in self.matches[(row - d) % self.tiles[0], column]]
                for down, right in (0, 0), (4, 0), (0, 4), (4, 4):
                    ways = index[keys[PAD + 8 * row + down, PAD + 8 * column + right]]
                    found += [(y - down, x - right) for y, x in ways]
                y, x = self.offer(own, self.matches[row, column], found)
                self.offer(own, self.matches[row, column], [(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)])

    def offer(self, own, matches, candidates):
        """Improve a list, and return its best."""
        distances = [self.distance(own, place) for place in matches]
        for y, x in candidates:
            is_fit = 0 <= x < 8 * self.tiles[1] and self.finished[PAD + y : PAD + y + 8].all() and (y, x) not in matches
            if is_fit and (distance := self.distance(own, (y, x))) < max(distances):
                worst = distances.index(max(distances))
                matches[worst], distances[worst] = (y, x), distance
        return matches[distances.index(min(distances))]

    def describe(self, step, members):
        inputs, canvas = np.zeros((len(members), 32), np.int64), np.pad(self.canvas, PAD)
        reaches = [(4, 4), (10, 7)] if step.level else [(2, 2), (6, 5)]
        for number, member in enumerate(members if self.finished.any() else []):
            y, x = int(step.rows[member]) << step.level, int(step.columns[member]) << step.level
            own, i, j = window(canvas, y & -8, x & -8), 12 + y % 8, 8 + x % 8
            compared = [self.compare(own, place, j, j) for place in self.matches[y // 8, x // 8]]
            there, differs, in_glyph = np.swapaxes(compared, 0, 1)
            kinds = [differs & within(i - h, i + h + 1, j - w, j + w + 1) for h, w in reaches]
            cost = FACTORS @ np.sum([*kinds, in_glyph], axis=(2, 3))
            least = cost.min(axis=1)
            weight = exp2(np.maximum(least[:, None] - cost, -4096) + 3072)
            share = 255 * weight[0] // weight[0].sum()
            inputs[number, :20] = [share @ there[:, i + down, j + right] - 128 for down, right in AROUND]
            inputs[number, 20:28] = (log2(np.r_[weight @ there[:, i, j], weight @ ~there[:, i, j]] + 32) - 2304) >> 2
            inputs[number, 28:] = (log2(least + 128) - 2304) >> 1
        return inputs
