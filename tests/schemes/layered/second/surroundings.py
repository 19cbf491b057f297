"""docs/spec/models.md, Photographs: Surroundings."""

import itertools

import numpy as np

from .canvas import distance, neighbours
from .integers import clip, product, signed

RESIDUAL = 4  # a channel's layer V has its number, and its layer M is this much further on
CLOSEST = sorted(itertools.product(range(-2, 3), repeat=2), key=distance)


def total(values):
    return abs(values).sum(axis=1)


def size(values, first):
    return total(values[:, first : first + 4]) >> 2


def list_others(c):
    return [0, c - 1][:c]


def absorb(key, columns):
    for column in columns:
        key = signed(key * 0x2F0B4C47 + column, 32)
    return key


def take_keys(step, own, centres):
    """From the own list of V, and the V of each of the others at (0, 0)."""
    c = step.channel
    salt = 4 * (3 * step.level + step.phase) + c
    h = absorb(c or salt, centres)
    short = absorb(h + salt * 2**20, own.T[:4])
    return np.column_stack([absorb(short, own.T[4:12]), h if c else short])


class Surroundings:
    """What lies around the members of a part, and the forecast that the weights `w` make of it."""

    def __init__(self, canvas, step, members, own, reference, w):
        def read(layer, offsets):
            return canvas.read(layer, step, members, offsets)

        (earlier, same_pass), c, f = neighbours(step.phase), step.channel, {32: 8, 64: 12, 96: 20}[own]
        window = list(dict.fromkeys(earlier[:4] + CLOSEST))[:16]
        v = read(c, earlier[: own // 2])
        beside, behind = read(RESIDUAL + c, same_pass[:f]), read(RESIDUAL + c, earlier[: own // 2 - f])
        others = [(read(other, window), read(RESIDUAL + other, CLOSEST[:16])) for other in list_others(c)]
        self.keys = take_keys(step, v, [values[:, window.index((0, 0))] for values, _ in others])
        self.base = 4 * v[:, :4].sum(axis=1) + 16 * reference
        for values in [v, *(values for values, _ in others)]:
            values[:] = 16 * values - 4 * values[:, :4].sum(axis=1, keepdims=True)
        self.a, self.known = np.hstack([v, beside, behind, *itertools.chain(*others)]), (beside[:, :8] != 0).sum(axis=1)
        near, wide, recent, older = size(v, 0), total(v[:, :16]) >> 4, size(behind, 0), size(behind, 4)
        same = (total(beside[:, :8]) + recent) // (self.known + 1)
        self.sizes = [same, near, wide, recent, older]  # of the summaries from 1 on, as far as there are others
        for values, residuals in others:
            self.sizes += [size(values, 0), abs(residuals[:, 0]), size(residuals, 1), size(residuals, 5)]
        self.spread = 5 + ((2 * near + wide + 3 * recent + 2 * older + 2 * same) >> 4)
        self.scale = np.minimum(self.spread, 2**19)
        self.ratios = (clip(self.a, 16 * self.scale[:, None]) * (2**26 // self.scale[:, None]) + 2**18) >> 19
        self.lead = clip(product(self.ratios, w) >> 13, 2048)
        self.forecast = self.base + ((self.lead * self.scale) >> 7)

    def nearest(self):
        first = abs(self.a[:, :4] - (self.forecast - self.base)[:, None]).argmin(axis=1)
        return self.a[np.arange(len(first)), first]
