"""docs/spec/models.md, Photographs."""

import itertools

import numpy as np

from .canvas import Canvas
from .integers import clip, log2
from .memory import Fit, Table
from .mixture import Mixture
from .network import Network, count_training
from .surroundings import RESIDUAL, Surroundings, list_others

NAMES = ["first", "second", "third", "third"]


def soften(x):
    return (x + 3 * clip(x, 256)) >> 2


def pad(members):
    return np.pad(members, (0, -len(members) % 16), "edge")


def space(k, p):
    return np.arange(k) * p // max(k, 1)


class PhotographModel:
    def __init__(self, page, model, settings, top):
        self.page, self.settings, self.wrapped = page, settings, model["wrapped"]
        self.canvas, self.table = Canvas(2 * RESIDUAL, top), Table(page.height * page.width * page.channels)
        self.learners = {
            (c, phase): (
                Network(model, f"{NAMES[c]}{phase}", settings.learning_rate),
                Fit(settings.neighbours + 32 * len(list_others(c))),
            )
            for c, phase in itertools.product(range(page.channels), range(3))
        }

    def is_difference(self, c):
        return self.page.channels >= 3 and c in (1, 2)

    def reference(self, step, members):
        return self.canvas.read(0, step, members, [(0, 0)])[:, 0] * self.is_difference(step.channel)

    def picture(self):
        v = self.canvas.inside
        return np.array([v[c] + v[0] * self.is_difference(c) for c in range(self.page.channels)])

    def place(self, step, members, samples):
        self.canvas.paint(step.channel, step, members, samples - self.reference(step, members))

    def begin(self, step):
        self.canvas.descend(step.level, step.shape)
        self.canvas.reflect()
        self.step, (self.network, self.fit) = step, self.learners[step.channel, step.phase]
        self.fit.fade()

    def predict(self, members, progress):
        self.members, own, largest = pad(members), self.settings.neighbours, 2**self.page.depth - 1
        reference = self.reference(self.step, self.members)
        self.near = near = Surroundings(self.canvas, self.step, self.members, own, reference, self.fit.w)
        nearest, (hits, held) = near.nearest(), self.table.read(near.keys)
        copied = np.clip((near.base + nearest) >> 4, 0, largest)
        candidates = [largest * (near.forecast > 8 * largest), copied, np.where(hits, held, copied[:, None])]
        self.candidates = np.column_stack(candidates)
        ratios = near.ratios - near.lead[:, None] * (np.arange(len(self.fit.w)) < own // 2)
        self.inputs = np.hstack([soften(ratios), self.summarise(nearest, hits, progress)])
        self.outputs = self.network.run(self.inputs)[-1]

    def summarise(self, nearest, hits, progress):
        near, candidates, step, largest = self.near, self.candidates, self.step, 2**self.page.depth - 1
        spread = log2(near.spread + 2)
        z = np.column_stack([step.rows[self.members], step.columns[self.members]]) << step.level
        shared = [256, 256 * (step.level == 0), 128 * min(step.level, 3), progress, self.fit.log_error]
        summaries = [
            (spread - 1536) >> 1,
            *((log2(x + 2) - spread) >> 1 for x in near.sizes),
            np.zeros((len(hits), 13 - len(near.sizes)), np.int64),
            (log2(abs(16 * candidates - near.forecast[:, None]) + 2) - spread[:, None]) >> 1,
            32 * near.known,
            near.lead >> 1,
            32 * (near.a[:, :16] == nearest[:, None]).sum(axis=1),
            32 * np.clip(near.forecast, 0, 16 * largest) // largest - 256,
            128 * (candidates[:, [2]] == candidates[:, [3, 1]]).sum(axis=1),
            64 * np.minimum(hits, 4) + 16 * hits,
            64 * abs(2 * (z % 8) - 7) - 256,
            np.tile(shared, (len(hits), 1)),
        ]
        return np.column_stack(summaries)

    def llrs(self, chosen, below, plane):
        return self.mix(self.near, self.candidates, chosen, self.outputs[chosen]).llrs(below[:, None], plane)

    def mix(self, near, candidates, rows, y):
        return Mixture(
            self.wrapped, self.settings.logistics, y, near.forecast[rows], near.scale[rows], candidates[rows]
        )

    def learn(self, samples):
        """Learn the part that was predicted last, and return its steps."""
        near, candidates, samples = self.near, self.candidates, pad(samples)
        x, p, u = 16 * samples, len(samples), 3 if self.page.depth > 12 else 0
        self.place(self.step, self.members, samples)
        residual = (clip((x - near.forecast) >> u, 16383) | 1) << u
        self.canvas.paint(RESIDUAL + self.step.channel, self.step, self.members, residual)
        self.table.add(near.keys, samples)
        k = count_training(p, self.settings)
        fitted = space(max(k, min(p, self.settings.fitted)), p)
        self.fit.add(*(column[fitted] for column in (near.ratios, x, near.base, near.forecast, near.scale)))

        def judge(rows, outputs):
            return self.mix(near, candidates, rows, outputs).errors(x[rows, None], self.page.depth)

        return self.network.plan(self.inputs, space(k, p), judge)
