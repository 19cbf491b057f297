"""docs/spec/models.md, Photographs: the distribution of a sample, and the errors of the outputs that describe it."""

import numpy as np

from .integers import bitlen, clip, exp2, log2, signed


def ratio(a, c):
    s = bitlen(c) - 13
    return (clip(a >> s, 32767) * (2**27 // (c >> s))) >> 15


class Mixture:
    """Four logistic distributions and four spikes for each of some samples. `x` and `v` are columns.

    The logistics that the settings leaves out have no weight, and so no mass and no errors.
    """

    def __init__(self, wrapped, logistics, y, forecast, scale, candidates):
        self.wrapped, self.scale, self.candidates = wrapped, scale[:, None], candidates
        used = np.r_[:logistics, 4:8]
        self.weight = np.zeros((len(y), 8), np.int64)
        self.weight[:, used] = exp2(y[:, used] - y[:, used].max(axis=1, keepdims=True) + 3072)
        self.mean = forecast[:, None] + ((clip(y[:, 8:12], 4095) * self.scale + 128) >> 8)
        r = np.clip((y[:, 12:16] + log2(self.scale) + 16) >> 5, 1, 160)
        self.halvings = np.maximum((r - 41) >> 3, 0)
        self.row = r - 8 * self.halvings

    def logistic(self, x, b, wider=0):
        d = abs(signed(x - self.mean, b + 4))
        t = np.minimum(self.halvings, b)
        e = (4 << np.minimum(b - t, 8)) + np.minimum(((np.minimum(d, (8 << b) - d) >> t) + 1) >> 1, 512)
        entry = self.wrapped[self.row + wider, e]
        near, far = ((half % 2**16 * self.weight[:, :4]) >> t for half in (entry, entry >> 16))
        return np.where(d <= (4 << b), [near, far], [far, near])

    def masses(self, x, b):
        """The pair of masses of each logistic and spike."""
        congruent = [(self.candidates - v) % 2**b == 0 for v in (x // 16, x // 16 + 2 ** (b - 1))]
        return np.dstack([self.logistic(x, b), 65535 * self.weight[:, 4:] * congruent])

    def pair(self, v, k):
        return 1 + self.masses(16 * v, k + 1).sum(axis=2)

    def llrs(self, v, k):
        zero, one = self.pair(v, k)
        return (log2(zero) - log2(one) + 4) >> 3

    def errors(self, x, b):
        masses, _ = self.masses(x, b)
        p, q = np.maximum(1 + masses.sum(axis=1, keepdims=True), 4096), self.weight.sum(axis=1, keepdims=True)
        shifted, _ = self.logistic(x + (2 << self.halvings), b) - self.logistic(x - (2 << self.halvings), b)
        narrowed, _ = self.logistic(x, b, -1) - self.logistic(x, b, 1)
        means = clip((ratio(shifted, p) * np.minimum(self.scale >> self.halvings, 2**14) * 3) >> 7, 2048)
        widths = clip((ratio(narrowed, p) * 3) >> 3, 2048)
        return np.hstack([(ratio(self.weight, q) - ratio(masses, p)) >> 4, means, widths])
