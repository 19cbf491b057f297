"""docs/spec/gamut.md."""

import numpy as np

from .integers import WORD, bitlen, exp2, log2
from .photographs import PhotographModel
from .pyramid import PARITIES

CONTEXTS = np.arange(3)[:, None]


def half(x):
    return 2 * (bitlen(x) - 1) + ((2 * x >> np.maximum(bitlen(x) - 1, 0)) & 1)


class Gamut:
    def __init__(self, pixels):
        self.size = 2 ** min(pixels.bit_length() + 2, 21)
        self.seen, self.expected = np.zeros((2, self.size + 16), np.int64)
        self.came, self.due, self.log = np.zeros((3, 3, 120), np.int64)

    def classes(self, cells):
        seen, h = self.seen[cells], half(self.expected[cells] + 4)
        return 12 * np.clip(h // 2 - 8, 0, 9) + np.where(seen, np.clip(half(seen) - h + 30, 1, 11), 0)

    def count(self, cells, is_sample, shares):
        is_full = (self.seen[cells] >= 128) | (self.expected[cells] >= 2**19)
        self.seen[cells] = (self.seen[cells] >> is_full) + is_sample
        self.expected[cells] = (self.expected[cells] >> is_full) + shares


class GamutModel(PhotographModel):
    """Arrays have the axes (member, context, value), or some of them."""

    def __init__(self, page, model, settings, top):
        super().__init__(page, model, settings, top)
        self.gamuts, self.surplus = {c: Gamut(page.height * page.width) for c in range(page.channels)}, 0

    def begin(self, step):
        if self.surplus < 0 and self.step.level <= 1 and self.step.n >= 4096:
            del self.gamuts[self.step.channel]
        self.gamut, self.surplus, self.slots = self.gamuts.get(step.channel), 0, []
        super().begin(step)

    def predict(self, members, progress):
        super().predict(members, progress)
        if not self.gamut:
            return
        self.slots, rows = [], np.arange(len(members))
        mixture, first = (
            self.mix(self.near, self.candidates, rows, self.outputs[rows]),
            self.near.forecast[rows] // 16 - 7,
        )
        self.values, self.whole = first[:, None] + np.arange(16), 4 * mixture.weight.sum(axis=1, keepdims=True)
        self.mass = self.masses(mixture, self.values[..., None])
        starts = (self.hashes(members) >> 11) + first - self.reference(self.step, members)
        self.cells = (starts % self.gamut.size).T[..., None] + np.arange(16)
        self.classes = self.gamut.classes(self.cells)
        self.change = self.weigh(rows)[2]

    def weigh(self, rows):
        logs = self.gamut.log[CONTEXTS, self.classes[rows]]
        factor = np.clip(logs.sum(axis=1), -2560, 896)
        return logs, factor, self.mass[rows] * (exp2(factor + 2560) - 1024)

    def masses(self, mixture, v):
        mean, h, row, weight = (x[:, None] for x in (mixture.mean, mixture.halvings, mixture.row, mixture.weight))
        gap = v[:, :1] - (mean >> 4)
        counts = (row + 8 * h <= 64) & (gap >= -32) & (gap <= 16)
        e = np.where(counts, (4 << np.maximum(8 - h, 0)) + (((abs(16 * v - mean) >> h) + 1) >> 1), 0)
        logistics = counts * weight[..., :4] * (self.wrapped[row, e] % 2**16 >> h)
        return (logistics + 65535 * weight[..., 4:] * (mixture.candidates[:, None] == v)).sum(axis=2) >> 14

    def hashes(self, members):
        own, (down, right), bright, colour = self.step.channel, PARITIES[self.step.phase], 0 * members, 0
        for other in set(range(self.page.channels)) - {own}:
            offsets = [(0, 0)] * 2 if other < own else [(down, right), (-down, -right)]
            number = self.canvas.read(other, self.step, members, offsets).sum(axis=1) >> 1
            bright, colour = (bright, colour * 0x10001 + number) if other else (number, colour)
        k = ((bright * (CONTEXTS != 1) * 0x2F0B4C47 + colour * (CONTEXTS != 0) + CONTEXTS) * 0x1E3779B1) & WORD
        return ((k ^ (k >> 15)) * 0x05EBCA6B) & WORD

    def llrs(self, chosen, below, plane):
        if not self.gamut:
            return super().llrs(chosen, below, plane)
        if not plane:
            self.slots += chosen.tolist()
        m = self.mix(self.near, self.candidates, chosen, self.outputs[chosen]).pair(below[:, None], plane)
        congruent = [(self.values[chosen] - below[:, None]) % (2 << plane) == bit << plane for bit in (0, 1)]
        zero, one = np.maximum((m >> 4) + (self.change[chosen] * congruent).sum(axis=2), (m >> 14) + 1)
        return (log2(zero) - log2(one) + 4) >> 3

    def learn(self, samples):
        if self.gamut:
            is_sample = self.values == samples[:, None]
            stride, self.surplus = len(samples) // 1024 + 2, self.surplus - 10 * len(samples)
            self.gamut.came -= self.gamut.came >> 3
            self.gamut.due -= self.gamut.due >> 3
            for start in range(0, len(samples), 32 * stride):
                some = self.slots[start : start + 32 * stride : stride]
                self.surplus += stride * self.tally(some, is_sample[some])
            shares = (self.mass * (2**26 // self.whole)) >> 14
            for member in self.slots:
                for cells in self.cells[member]:
                    self.gamut.count(cells, is_sample[member], shares[member])
        return super().learn(samples)

    def tally(self, some, is_sample):
        """Return what was saved."""
        gamut, mass, whole, (logs, factor, change) = self.gamut, self.mass[some], self.whole[some], self.weigh(some)
        z = log2(np.maximum(1024 * whole + change.sum(axis=1, keepdims=True), whole))
        due = exp2(np.minimum((log2(mass + 1) + factor + 5632 - z)[:, None] - logs, 3840))
        np.add.at(gamut.due, (CONTEXTS, self.classes[some]), due * (mass[:, None] > 0))
        np.add.at(gamut.came, (CONTEXTS, self.classes[some]), 4096 * is_sample[:, None])
        gamut.due = np.minimum(gamut.due, 2**30)
        gamut.log = log2(gamut.came + 16384) - log2(gamut.due + 16384)
        return (log2(1024 * whole) - z).sum() + factor[is_sample].sum()
