"""docs/models.md, Photographs: what a page learns besides its networks."""

import numpy as np

from .integers import clip, log2

RIDGE = 655360
TARGET = 47


class Table:
    """The value that followed each key."""

    def __init__(self, samples):
        self.entries = np.zeros((2 ** min(samples.bit_length() - 1, 20), 3), np.int64)

    def locate(self, keys):
        m = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        return (m >> 44).astype(np.int64) % len(self.entries), (m >> 32).astype(np.int64) % 4096

    def read(self, keys):
        index, check = self.locate(keys)
        held, hits, value = np.moveaxis(self.entries[index], -1, 0)
        return np.where(held == check, hits, 0), value

    def add(self, keys, samples):
        indices, checks = self.locate(keys.ravel())
        for index, check, sample in zip(indices.tolist(), checks.tolist(), samples.repeat(2).tolist(), strict=True):
            held, hits, value = self.entries[index].tolist()
            hits *= held == check
            hits = min(hits + 1, 15) if value == sample else hits // 2
            self.entries[index] = (check, hits, value) if hits else (check, 1, sample)


class Fit:
    """The weights of one channel and phase."""

    def __init__(self, size):
        self.w, self.gram = np.zeros(size, np.int64), np.zeros((size, size), np.int64)
        self.count = self.surprise = 0

    def fade(self):
        self.gram >>= 3
        self.count >>= 3

    def add(self, ratios, x, base, forecast, scale):
        trust = 256 * scale // (scale + abs(x - forecast) // 3)
        y = ratios * trust[:, None] + 128 >> 8
        y[:, TARGET] = clip(((x - base) * trust + scale) // (2 * scale), 2048)
        self.count += len(y)
        y = y[: len(y) // 2 * 2].astype(float)
        self.gram += (y.T @ y).astype(np.int64)
        self.solve()

    def solve(self):
        u = (self.gram[TARGET] << 13) - self.gram @ self.w
        w, diagonal = self.w.tolist(), (self.gram.diagonal() + RIDGE).tolist()
        for i in [*range(TARGET), *range(TARGET + 1, len(w))] * 24:
            s = (3 * (int(u[i]) - RIDGE * w[i]) + diagonal[i]) // (2 * diagonal[i])
            s = min(max(w[i] + s, -32767), 32767) - w[i]
            w[i] += s
            u -= s * self.gram[i]
        self.w = np.array(w)
        self.surprise = log2(min(max(u[TARGET] >> 13, 0) // (self.count + 1), 2**24) + 16) - 3584 >> 1
