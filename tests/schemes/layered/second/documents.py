"""docs/spec/models.md, Documents."""

import numpy as np

from .canvas import Canvas, neighbours
from .integers import clip, log2
from .lookalikes import Lookalikes
from .network import Network, plan_for_bits
from .patterns import Counts, pattern_keys, seen_offsets

CALM = 1280  # the region after all the others


def find_regions(ink, calm):
    """The region of each pixel, from where there is ink in its list `earlier`."""
    c = ink[:, 8:24].sum(axis=1, keepdims=True)
    regions = np.packbits(ink[:, :8], axis=1)[:, 0] + 256 * (c > [0, 4, 11, 15]).sum(axis=1)
    return np.where(ink[:, :calm].any(axis=1), regions, CALM)


class DocumentModel:
    def __init__(self, page, model, effort, top):
        self.effort, self.canvas, self.lookalikes = effort, Canvas(1, top), None
        self.networks = [Network(model, f"phase{phase}", effort.rate) for phase in range(3)]
        self.tallies = np.zeros((3, 2, CALM + 1), np.int64)

    def picture(self):
        return np.where(self.canvas.inside > 0, 1 - self.paper, self.paper)

    def place(self, step, members, samples):
        self.paper = int(2 * samples.sum() >= len(samples))
        self.canvas.paint(0, step, members, np.where(samples == self.paper, -1, 1))

    def begin(self, step):
        if self.effort.sweeps and step.level < self.canvas.level:
            self.lookalikes = Lookalikes(step.shape, self.effort.sweeps)
        self.canvas.descend(step.level, step.shape)
        self.step, self.network, self.tally = step, self.networks[step.phase], self.tallies[step.phase]
        self.tally >>= 2
        everyone, earlier = np.arange(step.n), neighbours(step.phase)[0][: max(self.effort.calm, 24)]
        self.region = find_regions(self.canvas.read(0, step, everyone, earlier) == 1, self.effort.calm)
        self.woken, self.waiting = np.zeros(step.n, bool), np.ones(step.n, bool)
        self.canvas.paint(0, step, self.region == CALM, -1)
        b = (int((self.region != CALM).sum()) // 2 + step.n // 64).bit_length()
        self.counts = Counts(min(b + 3, max(b - 1, self.effort.table)))
        if self.lookalikes:
            self.lookalikes.begin(self.canvas, step, self.consult(everyone)[1])

    def consult(self, members):
        """The table's LLR for each member, and whether it is busy."""
        paper, ink = self.tally[:, self.region[members]]
        calm = self.region[members] == CALM
        odds = log2(2 * paper + np.where(calm, 64, 1)) - log2(2 * ink + 1) >> 3
        return odds, self.woken[members] | ~calm & (abs(odds) < self.effort.sure)

    def look(self, members):
        seen = self.canvas.read(0, self.step, members, seen_offsets(self.step.phase))
        return seen, pattern_keys(self.step, members, seen)

    def predict(self, members, progress):
        self.members, (self.odds, self.busy) = members, self.consult(members)
        seen, keys = self.look(members[self.busy])
        ink, paper = self.counts.read(keys)
        self.inputs = np.empty((len(seen), 128), np.int64)
        self.inputs[:, :96] = 128 * seen
        self.inputs[:, 96:110] = log2(3 * ink + 1) - log2(3 * paper + 1) >> 2
        self.inputs[:, 112:126] = log2(ink + paper + 1) >> 2
        level = self.step.level
        self.inputs[:, [110, 111, 126, 127]] = 256, 256 * (level == 0), 64 * min(level, 4), progress
        if self.lookalikes:
            self.inputs = np.hstack([self.inputs, self.lookalikes.poll(self.step, members[self.busy])])
        self.odds[self.busy] = -clip(self.network.run(self.inputs)[-1][:, 0] + 4 >> 3, 640)

    def llrs(self, chosen, below, plane):
        return -self.odds[chosen] if self.paper else self.odds[chosen]

    def learn(self, samples):
        """Learn the part that was predicted last, and return its steps."""
        members, busy, ink = self.members, self.busy, samples != self.paper
        asleep = ~self.woken[members]
        np.add.at(self.tally, (ink[asleep].astype(int), self.region[members[asleep]]), 1)
        calm = asleep & (self.region[members] == CALM)
        for counted in (calm & ink, busy):
            self.counts.add(self.look(members[counted])[1], ink[counted])
        self.waiting[members] = False
        self.wake(members[calm & ink])
        self.paint(members[ink | ~calm], ink[ink | ~calm])
        return plan_for_bits(self.network, self.inputs, -self.odds[busy], ink[busy], self.effort)

    def wake(self, members):
        columns, s = len(np.unique(self.step.columns)), np.arange(-16, 17)
        reached = members[:, None] + np.r_[s, s * columns, -columns - 1, -columns + 1, columns - 1, columns + 1]
        reached = np.intersect1d(reached, np.flatnonzero(self.waiting))
        self.woken[reached] = True
        self.canvas.paint(0, self.step, reached, 0)

    def paint(self, members, ink):
        self.canvas.paint(0, self.step, members, np.where(ink, 1, -1))
        if self.lookalikes:
            self.lookalikes.draw(self.step, members, np.where(ink, 1, -1))

    def infer(self, step):
        self.begin(step)
        self.predict(np.arange(step.n), 0)
        self.paint(self.members, self.odds < 0)
