"""docs/models.md, Photographs: the distribution of a sample, and the errors of the outputs that describe it."""

import numpy as np

from .integers import clip, exp2, log2, signed


class Mixture:
    """Four logistic distributions and four spikes for each of some samples. `x` and `v` are columns."""

    def __init__(self, wrapped, y, forecast, scale, guesses):
        self.wrapped, self.scale, self.guesses = wrapped, scale[:, None], guesses
        self.weight = exp2(y[:, :8] - y[:, :8].max(axis=1, keepdims=True) + 3072)
        self.mean = forecast[:, None] + (clip(y[:, 8:12], 4095) * np.minimum(self.scale, 2**18) + 128 >> 8)
        r = np.clip(y[:, 12:16] + log2(self.scale) + 16 >> 5, 1, 160)
        self.halvings = np.maximum(r - 41 >> 3, 0)
        self.row = r - 8 * self.halvings

    def logistic(self, x, b, wider=0):
        d = abs(signed(x - self.mean, b + 4))
        t = np.minimum(self.halvings, b)
        e = (8 << np.minimum(b - t, 7)) + np.minimum((d >> t) + 1 >> 1, 512)
        return self.wrapped[self.row + wider, e] * self.weight[:, :4] >> t

    def masses(self, x, b):
        spikes = 65535 * self.weight[:, 4:] * ((self.guesses - x // 16) % 2**b == 0)
        return np.hstack([self.logistic(x, b), spikes])

    def mass(self, x, b):
        return 1 + self.masses(x, b).sum(axis=1, keepdims=True)

    def llrs(self, v, k):
        return log2(self.mass(16 * v, k + 1)) - log2(self.mass(16 * (v + 2**k), k + 1)) + 4 >> 3

    def errors(self, x, b):
        p, q = 2**40 // self.mass(x, b), 2**40 // self.weight.sum(axis=1, keepdims=True)
        shifted = self.logistic(x - (2 << self.halvings), b) - self.logistic(x + (2 << self.halvings), b)
        widened = self.logistic(x, b, 1) - self.logistic(x, b, -1)
        weights = self.weight * q - self.masses(x, b) * p >> 32
        means = -3 * ((shifted * p >> 24) * self.scale >> 10 >> self.halvings) >> 1
        return clip(np.hstack([weights, means, -3 * (widened * p >> 30) >> 1]), 2048)
