"""docs/spec/models.md, Documents."""

import numpy as np

from .canvas import Canvas, neighbours
from .integers import clip, log2
from .matching import TemplateMatcher
from .network import Network, plan_for_bits
from .patterns import Counts, pattern_keys, seen_offsets

BLANK = 1280  # the class after all the others


def find_classes(ink, blank):
    """The class of each pixel, from where there is ink in its list `earlier`."""
    c = ink[:, 8:24].sum(axis=1, keepdims=True)
    contexts = np.packbits(ink[:, :8], axis=1)[:, 0] + 256 * (c > [0, 4, 11, 15]).sum(axis=1)
    return np.where(ink[:, :blank].any(axis=1), contexts, BLANK)


class DocumentModel:
    def __init__(self, page, model, settings, top):
        self.settings, self.canvas, self.matcher = settings, Canvas(1, top), None
        self.networks = [Network(model, f"phase{phase}", settings.learning_rate) for phase in range(3)]
        self.class_counts = np.zeros((3, 2, BLANK + 1), np.int64)

    def picture(self):
        return np.where(self.canvas.inside > 0, 1 - self.paper, self.paper)

    def place(self, step, members, samples):
        self.paper = int(2 * samples.sum() >= len(samples))
        self.canvas.paint(0, step, members, np.where(samples == self.paper, -1, 1))

    def begin(self, step):
        if self.settings.sweeps and step.level < self.canvas.level:
            self.matcher = TemplateMatcher(step.shape, self.settings.sweeps)
        self.canvas.descend(step.level, step.shape)
        self.step, self.network, self.class_count = step, self.networks[step.phase], self.class_counts[step.phase]
        self.class_count >>= 2
        self.counts = self.new_counts(self.classify())
        if self.matcher:
            self.matcher.begin(self.canvas, step, self.consult(np.arange(step.n))[1])

    def classify(self):
        """Return the number that sizes the table of patterns."""
        step, count = self.step, self.settings.blank_neighbours
        ink = self.canvas.read(0, step, np.arange(step.n), neighbours(step.phase)[0][: max(count, 24)]) == 1
        self.context = find_classes(ink, count)
        self.is_blank, self.woken, self.waiting = self.context == BLANK, np.zeros(step.n, bool), np.ones(step.n, bool)
        self.canvas.paint(0, step, self.is_blank, -1)
        return int((~self.is_blank).sum()) // 2 + step.n // 64

    def new_counts(self, expected):
        b = expected.bit_length()
        return Counts(min(b + 3, max(b - 1, self.settings.table_bits)))

    def consult(self, members):
        """The table's LLR for each member, and whether it is uncertain."""
        paper, ink = self.class_count[:, self.context[members]]
        blank = self.context[members] == BLANK
        ratios = (log2(2 * paper + np.where(blank, 64, 1)) - log2(2 * ink + 1)) >> 3
        return ratios, self.woken[members] | (~blank & (abs(ratios) < self.settings.sure_llr))

    def look(self, members):
        seen = self.canvas.read(0, self.step, members, seen_offsets(self.step.phase))
        return seen, pattern_keys(self.step, members, seen)

    def predict(self, members, progress):
        self.members, (self.ratios, self.uncertain) = members, self.consult(members)
        seen, keys = self.look(members[self.uncertain])
        ink, paper = self.counts.read(keys)
        self.inputs = np.empty((len(seen), 128), np.int64)
        self.inputs[:, :96] = 128 * seen
        self.inputs[:, 96:110] = (log2(3 * ink + 1) - log2(3 * paper + 1)) >> 2
        self.inputs[:, 112:126] = log2(ink + paper + 1) >> 2
        level = self.step.level
        self.inputs[:, [110, 111, 126, 127]] = 256, 256 * (level == 0), 64 * min(level, 4), progress
        if self.matcher:
            self.inputs = np.hstack([self.inputs, self.matcher.describe(self.step, members[self.uncertain])])
        self.ratios[self.uncertain] = -clip((self.network.run(self.inputs)[-1][:, 0] + 4) >> 3, 640)

    def llrs(self, chosen, below, plane):
        return -self.ratios[chosen] if self.paper else self.ratios[chosen]

    def learn(self, samples):
        """Learn the part that was predicted last, and return its steps."""
        members, uncertain, ink = self.members, self.uncertain, samples != self.paper
        asleep = ~self.woken[members]
        np.add.at(self.class_count, (ink[asleep].astype(int), self.context[members[asleep]]), 1)
        blank = asleep & (self.context[members] == BLANK)
        for counted in (blank & ink, uncertain):
            self.counts.add(self.look(members[counted])[1], ink[counted])
        self.waiting[members] = False
        self.wake(members[blank & ink])
        self.paint(members[ink | ~blank], ink[ink | ~blank])
        return plan_for_bits(self.network, self.inputs, -self.ratios[uncertain], ink[uncertain], self.settings)

    def wake(self, members):
        columns, s = len(np.unique(self.step.columns)), np.arange(-16, 17)
        reached = members[:, None] + np.r_[s, s * columns, -columns - 1, -columns + 1, columns - 1, columns + 1]
        reached = np.intersect1d(reached, np.flatnonzero(self.waiting))
        self.woken[reached] = True
        self.canvas.paint(0, self.step, reached, 0)

    def paint(self, members, ink):
        self.canvas.paint(0, self.step, members, np.where(ink, 1, -1))
        if self.matcher:
            self.matcher.draw(self.step, members, np.where(ink, 1, -1))

    def infer(self, step):
        self.begin(step)
        self.predict(np.arange(step.n), 0)
        self.paint(self.members, self.ratios < 0)
