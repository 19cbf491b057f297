"""docs/models.md, Photographs."""

import functools
import itertools

import numpy as np

from .canvas import Canvas, neighbours
from .integers import WORD, clip, log2, product
from .memory import Fit, Table
from .mixture import Mixture
from .network import Network, choose_lessons, list_steps

MISS = 4  # a channel's sheet V has its number, and its sheet M is this much further on


def total(values):
    return abs(values).sum(axis=1)


def soften(x):
    return x + 3 * clip(x, 256) >> 2


def list_readings(c, phase):
    """The sheets and offsets that make up the surroundings A."""
    earlier, fellows = neighbours(phase)
    own = [(c, earlier[:32]), (MISS + c, fellows[:8] + earlier[:8])]
    if c == 0:
        return [*own, (MISS, earlier[8:20] + fellows[8:12])]
    square = itertools.product((-1, 0, 1), repeat=2)
    window = list(dict.fromkeys([*earlier[:4], (0, 0), *square, *fellows[:4], *earlier]))[:16]
    misses = [(MISS, window[4:9]), (MISS + c - 1, window[:9]), (MISS + c, earlier[8:10])]
    return [*own, (0, window), (MISS if c == 1 else c - 1, window), *misses]


def take_keys(a, step):
    c, i = step.channel, np.arange(12)
    salt = 4 * (3 * step.level + step.phase) + c
    others = (0x2F0B4C47 * a[:, 52] if c > 0 else 0) + (0x5BD1E995 * a[:, 68] if c > 1 else 0)
    terms = (a[:, :12] >> 4) * ((0x3C6EF372 * i + 0x1B873593) * (0x2545F492 * i + 0x61C88647) & WORD)
    second = others + c if c > 0 else terms[:, :4].sum(axis=1) + salt
    return np.column_stack([terms.sum(axis=1) + others + 0x632BE5AB * salt, second]) & WORD


class Surroundings:
    """What lies around the members of a part, and the forecast that the weights `w` make of it."""

    def __init__(self, canvas, step, members, leader, w):
        readings = list_readings(step.channel, step.phase)
        runs = [canvas.read(sheet, step, members, offsets) for sheet, offsets in readings]
        self.keys = take_keys(np.hstack(runs), step)
        means = [run[:, :4].sum(axis=1) >> 2 for run in runs]
        for (sheet, _), run, mean in zip(readings, runs, means, strict=True):
            if sheet < MISS:
                run -= mean[:, None]
        self.a, self.base = np.hstack(runs), means[0] + leader
        self.wide, self.known = total(self.a[:, :16]) >> 4, np.count_nonzero(self.a[:, 32:40], axis=1)
        self.fellow = (total(self.a[:, 32:40]) + self.size(40)) // (self.known + 1)
        self.scale = 5 + (2 * self.size(0) + self.wide + 3 * self.size(40) + 2 * self.size(44) + 2 * self.fellow >> 4)
        self.ratios = clip(self.a, 16 * self.scale[:, None]) * (2**26 // self.scale[:, None]) + 2**18 >> 19
        self.lead = clip(product(self.ratios, w) >> 13, 2048)
        self.forecast = self.base + (self.lead * self.scale >> 7)

    def size(self, i):
        return total(self.a[:, i : i + 4]) >> 2

    def closest(self):
        descending = np.sort(self.a[:, :4])[:, ::-1]
        nearest = abs(descending - (self.forecast - self.base)[:, None]).argmin(axis=1)
        return descending[np.arange(len(nearest)), nearest]

    def sizes(self, c):
        """Sizes 1 and on, up to the last that a channel has below 12."""
        a, common = self.a, [self.size(0), self.wide, self.fellow, self.size(40), self.size(44)]
        if c == 0:
            return np.column_stack([*common, total(a[:, 48:64]) >> 4])
        return np.column_stack([*common, abs(a[:, 80]), abs(a[:, 89]), self.size(85), self.size(90), self.size(48)])


class PhotographModel:
    def __init__(self, page, model, effort, top):
        self.page, self.effort, self.wrapped = page, effort, model["wrapped"]
        self.canvas, self.table = Canvas(2 * MISS, top), Table(page.height * page.width * page.channels)
        self.learners = {
            (c, phase): (Network(model, f"{'later' if c else 'first'}{phase}", effort.rate), Fit(96 if c else 64))
            for c, phase in itertools.product(range(page.channels), range(3))
        }

    def is_difference(self, c):
        return self.page.channels >= 3 and c in (1, 2)

    def leader(self, step, members):
        return self.canvas.read(0, step, members, [(0, 0)])[:, 0] * self.is_difference(step.channel)

    def picture(self):
        v = self.canvas.inside
        return np.array([v[c] + v[0] * self.is_difference(c) >> 4 for c in range(self.page.channels)])

    def place(self, step, members, samples):
        self.canvas.paint(step.channel, step, members, 16 * samples - self.leader(step, members))

    def begin(self, step):
        self.canvas.descend(step.level, step.shape)
        self.canvas.reflect()
        self.step, (self.network, self.fit) = step, self.learners[step.channel, step.phase]
        self.fit.fade()

    def predict(self, members, progress):
        near = Surroundings(self.canvas, self.step, members, self.leader(self.step, members), self.fit.w)
        largest, closest = 2**self.page.depth - 1, near.closest()
        hits, held = self.table.read(near.keys)
        copied = np.clip(near.base + closest >> 4, 0, largest)
        guesses = [largest * (near.forecast > 8 * largest), copied, np.where(hits, held, copied[:, None])]
        self.members, self.near, self.guesses = members, near, np.column_stack(guesses)
        ratios = near.ratios - near.lead[:, None] * (np.arange(len(self.fit.w)) < 32)
        self.inputs = np.hstack([soften(ratios), self.summarise(closest, hits, progress)])
        self.outputs = self.network.run(self.inputs)[-1]

    def summarise(self, closest, hits, progress):
        near, guesses, level, c = self.near, self.guesses, self.step.level, self.step.channel
        sizes, listed = np.zeros((len(hits), 16), np.int64), near.sizes(c)
        sizes[:, 1 : 1 + listed.shape[1]] = listed
        sizes[:, 12:] = abs(16 * guesses - near.forecast[:, None])
        relative = log2(sizes + 2) - log2(near.scale + 2)[:, None] >> 1
        relative[:, 0] = log2(near.scale + 2) - 1536 >> 1
        clipped = [
            32 * near.known,
            near.lead >> 1,
            32 * (near.a[:, :16] == closest[:, None]).sum(axis=1),
            32 * near.forecast // (2**self.page.depth - 1) - 256,
            64 * np.minimum(hits, 4) + 16 * hits,
            256 * (guesses[:, [2]] == guesses[:, [3, 1]]),
        ]
        shared = [256, 256 * (level == 0), 128 * min(level, 3), progress, 256 * (c > 1), self.fit.surprise, 0, 0]
        return np.hstack([relative, clip(np.column_stack(clipped), 1024), np.tile(shared, (len(hits), 1))])

    def llrs(self, chosen, below, plane):
        context = self.near.forecast[chosen], self.near.scale[chosen], self.guesses[chosen]
        return Mixture(self.wrapped, self.outputs[chosen], *context).llrs(below[:, None], plane)[:, 0]

    def learn(self, samples):
        """Learn the part that was predicted last, and return its late steps."""
        near, guesses, x, p = self.near, self.guesses, 16 * samples, len(samples)
        self.place(self.step, self.members, samples)
        self.canvas.paint(MISS + self.step.channel, self.step, self.members, clip(x - near.forecast, 2**20) | 1)
        self.table.add(near.keys, samples)
        lessons = choose_lessons(np.arange(p), p, self.effort)
        fitted = lessons if len(lessons) >= min(p, 4096) else np.arange(0, p, -(-p // 4096))
        self.fit.add(*(column[fitted] for column in (near.ratios, x, near.base, near.forecast, near.scale)))

        def judge(rows, outputs):
            mixture = Mixture(self.wrapped, outputs, near.forecast[rows], near.scale[rows], guesses[rows])
            return mixture.errors(x[rows, None], self.page.depth)

        return [
            functools.partial(self.network.step, self.inputs[rows], functools.partial(judge, rows))
            for rows in list_steps(lessons)
        ]
