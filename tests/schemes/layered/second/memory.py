"""docs/spec/models.md, Photographs: what a page learns besides its networks."""

import numpy as np

from .integers import WORD, log2

RIDGE = 655360


class Table:
    """The value that followed each key."""

    def __init__(self, samples):
        self.entries = np.zeros((2 ** min(samples.bit_length() - 1, 20), 3), np.int64)

    def locate(self, keys):
        index = (((keys ^ (keys >> 15)) * 0x1E3779B1) & WORD) >> 12
        return index % len(self.entries), ((keys * 0x05EBCA6B) & WORD) >> 20

    def read(self, keys):
        index, check = self.locate(keys)
        held, hits, value = np.moveaxis(self.entries[index], -1, 0)
        return np.where(held == check, hits, 0), value

    def add(self, keys, samples):
        for pair, sixteen in zip(keys.reshape(-1, 16, 2), samples.reshape(-1, 16), strict=True):
            for key in pair.T:
                (index, check), (hits, value) = self.locate(key), self.read(key)
                hits = np.where(value == sixteen, np.minimum(hits + 1, 15), hits // 2)
                self.entries[index] = np.transpose([check, np.maximum(hits, 1), np.where(hits, value, sixteen)])


class Fit:
    """The weights of one channel and phase."""

    def __init__(self, size):
        self.w, self.gram = np.zeros(size, np.int64), np.zeros((size, size), np.int64)
        self.count = self.log_error = 0

    def fade(self):
        self.gram >>= 3
        self.count >>= 3

    def add(self, ratios, x, base, forecast, scale):
        trust = 256 * scale // (scale + abs(x - forecast) // 3)
        y = (ratios * trust[:, None] + 128) >> 8
        y[:, -1] = np.minimum((abs(x - base) * trust + scale) // (2 * scale), 2048) * np.sign(x - base)
        self.count += len(y)
        y = y.astype(float)
        self.gram += (y.T @ y).astype(np.int64)
        self.solve()

    def solve(self):
        u = (self.gram[-1] << 13) - self.gram @ self.w
        w, diagonal = self.w.tolist(), (self.gram.diagonal() + RIDGE).tolist()
        for i in [*range(len(w) - 1)] * 24:
            s = (3 * (int(u[i]) - RIDGE * w[i]) + diagonal[i]) // (2 * diagonal[i])
            s = min(max(w[i] + s, -32767), 32767) - w[i]
            w[i] += s
            u -= s * self.gram[i]
        self.w = np.array(w)
        self.log_error = (log2(min(max(u[-1] >> 13, 0) // (self.count + 1), 2**24) + 16) - 3584) >> 1
