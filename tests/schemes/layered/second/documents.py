"""docs/models.md, Documents."""

import functools

import numpy as np

from .canvas import Canvas, neighbours
from .integers import clip, exp2, log2
from .network import Network, choose_lessons, list_steps
from .patterns import Counts, pattern_keys, seen_offsets


def judge(samples, outputs):
    o = np.minimum(outputs[:, :1], 3072)
    return exp2(o + 6656 - log2(exp2(o + 4096) + 65536)) - 1024 * (samples[:, None] == 0)


class DocumentModel:
    def __init__(self, page, model, effort, top):
        self.effort, self.canvas = effort, Canvas(1, top)
        self.networks = [Network(model, f"phase{phase}", effort.rate) for phase in range(3)]
        self.tally = np.zeros((2, 9), np.int64)

    def picture(self):
        return (self.canvas.inside < 0).astype(np.int64)

    def place(self, step, members, samples):
        self.canvas.paint(0, step, members, 1 - 2 * samples)

    def begin(self, step):
        self.canvas.descend(step.level, step.shape)
        flat = min(self.effort.flat << step.level, 64)
        around = self.canvas.read(0, step, np.arange(step.n), neighbours(step.phase)[0][:64])
        colour = around[:, 0]
        dissent = 64 - flat - colour * around[:, flat:].sum(axis=1)
        self.step, self.network = step, self.networks[step.phase]
        self.busy = abs(around[:, :flat].sum(axis=1)) < flat
        self.woken = np.zeros(step.n, bool)
        self.region = 1 + 4 * (colour > 0) + (dissent > 0) + (dissent > 6) + (dissent > 20)
        self.usual = (colour < 0).astype(np.int64)
        self.tally >>= 3
        b = (int(self.busy.sum()) + step.n // 32).bit_length()
        self.counts = Counts(min(b + 2, max(b - 1, self.effort.table)))

    def look(self, members):
        seen = self.canvas.read(0, self.step, members, seen_offsets(self.step.phase))
        return seen, pattern_keys(self.step, members, seen)

    def predict(self, members, progress):
        self.members, self.hard = members, (self.busy | self.woken)[members]
        c = [2 * self.tally[v, self.region[members]] + np.where(self.usual[members] == v, 64, 1) for v in (0, 1)]
        self.odds = log2(np.minimum(c[0], 2**30)) - log2(np.minimum(c[1], 2**30)) >> 3
        seen, keys = self.look(members[self.hard])
        ink, paper = self.counts.read(keys)
        self.inputs = np.empty((len(seen), 128), np.int64)
        self.inputs[:, :96] = 128 * seen
        self.inputs[:, 96:110] = log2(3 * ink + 1) - log2(3 * paper + 1) >> 2
        self.inputs[:, 112:126] = log2(ink + paper + 1) >> 2
        level = self.step.level
        self.inputs[:, [110, 111, 126, 127]] = 256, 256 * (level == 0), 64 * min(level, 4), progress
        self.odds[self.hard] = clip(self.network.run(self.inputs)[-1][:, 0] + 4 >> 3, 640)

    def llrs(self, chosen, below, plane):
        return self.odds[chosen]

    def learn(self, samples):
        """Learn the part that was predicted last, and return its late steps."""
        members, hard = self.members, self.hard
        np.add.at(self.tally, (samples[~hard], self.region[members[~hard]]), 1)
        unusual = samples != self.usual[members]
        self.wake(members[unusual & ~self.busy[members]])
        for counted in (unusual & ~hard, hard):
            self.counts.add(self.look(members[counted])[1], samples[counted])
        self.place(self.step, members, samples)
        lessons = choose_lessons(np.flatnonzero(abs(self.odds[hard]) < 192), len(self.inputs), self.effort)
        steps = [
            functools.partial(self.network.step, self.inputs[rows], functools.partial(judge, samples[hard][rows]))
            for rows in list_steps(lessons)
        ]
        for take in steps[::2]:
            take()
        return steps[1::2]

    def wake(self, members):
        columns, s = len(np.unique(self.step.columns)), np.arange(-16, 17)
        reached = members[:, None] + np.r_[s, s * columns, -columns - 1, -columns + 1, columns - 1, columns + 1]
        self.woken[reached[(reached >= 0) & (reached < self.step.n)]] = True

    def infer(self, step):
        self.begin(step)
        self.predict(np.arange(step.n), 0)
        self.place(step, self.members, self.odds < 0)
