"""docs/spec/models.md, Documents: Template matching."""

from collections import defaultdict

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .canvas import MARGIN
from .integers import exp2, log2

BORDER = 24
NONE = 2**28  # the distance of the offset 0
BLUR = np.outer([1, 2, 1], [1, 2, 1])
SIDE = np.minimum(np.minimum(np.arange(24), 23 - np.arange(24)) // 2 + 1, 4)
FAR = np.outer(SIDE, SIDE).ravel()
NEAR = np.outer([1, 2, 3, 3, 3, 2, 1, 0], [1, 2, 3, 3, 3, 2, 1, 0]).ravel()
U, V = np.array([(12, 9), (12, 31), (11, 10), (13, 8)]).T[:, :, None, None]


class TemplateMatcher:
    """The image of one level, and for each parity and tile, the offsets of the places that look most like the tile."""

    def __init__(self, shape, sweeps):
        down, self.across = (-(-side // 8) for side in shape)
        self.sweeps, self.width = sweeps, 8 * self.across + 2 * BORDER
        self.image = np.zeros((8 * down + 2 * BORDER) * self.width, np.int64)
        self.corners = self.place(*8 * np.indices((down, self.across)).reshape(2, -1))
        self.offsets, self.distances = np.zeros((2, 4, len(self.corners), 8), np.int64)
        self.window = self.grid(np.arange(24) - 8, np.arange(24) - 8)

    def place(self, rows, columns):
        return (rows + BORDER) * self.width + columns + BORDER

    def grid(self, rows, columns):
        return (rows[:, None] * self.width + columns).ravel()

    def tiles(self, step, members):
        return step.rows[members] // 8 * self.across + step.columns[members] // 8

    def draw(self, step, members, values):
        self.image[self.place(step.rows[members], step.columns[members])] = 64 * values

    def begin(self, canvas, step, uncertain):
        x, rim = canvas.inside[0], slice(MARGIN - 1, 1 - MARGIN)
        v = sliding_window_view(canvas.layers[0, rim, rim], (3, 3))
        blurred = 48 * (BLUR * v).sum(axis=(2, 3)) // (BLUR * abs(v)).sum(axis=(2, 3))
        self.image[self.place(*np.indices(x.shape))] = np.where(x, 64 * x, blurred)
        active = np.unique(self.tiles(step, uncertain)).tolist()
        for s in range(self.sweeps):
            keys, d = self.keys(24 * (self.sweeps * step.phase + s)), 1 if s % 2 else -1
            best = np.take_along_axis(self.offsets, self.distances.argmin(axis=2)[..., None], 2)[..., 0]
            for q in range(4):
                if s == 0:
                    for t in active:
                        self.distances[q, t] = self.measure(t, self.offsets[q, t])
                self.sweep(q, active[::-d], d, keys, best.tolist())

    def keys(self, first):
        """The key of every place. Those of the border are never used."""
        k = 0
        for m in range(first, first + 24):
            i, j = ((c * m % 2**16 * 20) >> 16 for c in (49472, 37345))
            k = (k + np.roll(self.image >= 0, -((i - 6) * self.width + j - 6))) * 0x9E3B % 2**16
        return k.tolist()

    def measure(self, t, offsets):
        places = self.corners[t] + self.window
        return np.where(offsets, (self.image[places] - self.image[places + offsets[:, None]]) ** 2 @ FAR, NONE)

    def sweep(self, q, tiles, d, keys, best):
        table, lists = defaultdict(lambda: [0] * 4), self.offsets[q]
        own = self.grid(np.arange(q >> 1, 8, 2), np.arange(q % 2, 8, 2)).tolist()
        for t in tiles:
            corner = int(self.corners[t])
            candidates = lists[[(t + d) % len(lists), (t + d * self.across) % len(lists)]].ravel().tolist()
            candidates += [place - corner for place in table[keys[corner]]]
            for o, apart in ((best[q ^ 1][t], 1), (best[q ^ 2][t], self.width)):
                candidates += [o - apart, o + apart] if o else []
            inside = range(8 * self.width + 8, len(self.image) - 24 * self.width)
            self.offer(q, t, [o for o in candidates if o and corner + o in inside])
            for p in own:
                table[keys[corner + p]] = [corner + p, *table[keys[corner + p]][:3]]

    def offer(self, q, t, candidates):
        offsets, distances = self.offsets[q, t].tolist(), self.distances[q, t].tolist()
        fresh = [o for o in dict.fromkeys(candidates) if o not in offsets]  # what loses once would lose again
        for o, distance in zip(fresh, self.measure(t, np.array(fresh, np.int64)).tolist(), strict=True):
            if distance < max(distances):
                worst = distances.index(max(distances))
                offsets[worst], distances[worst] = o, distance
        self.offsets[q, t], self.distances[q, t] = offsets, distances

    def describe(self, step, members):
        """Inputs 128 to 223."""
        offsets, far = (np.hstack(lists[:, self.tiles(step, members)]) for lists in (self.offsets, self.distances))
        far = np.where(offsets, far, NONE)
        square = self.place(step.rows[members], step.columns[members])[:, None] + self.grid(*[np.arange(8) - 3] * 2)
        squares = self.image[square[:, None] + offsets[..., None]]
        centre, near = squares[..., 3 * 8 + 3], (squares - self.image[square][:, None]) ** 2 @ NEAR
        cost = (far >> U) + (near >> V)
        least = cost.min(axis=2, keepdims=True)
        weight = exp2(np.maximum(least - cost, -4096) + 3072)
        part = 256 * weight[0] // weight[0].sum(axis=1, keepdims=True)
        weightings = [(weight * chosen).sum(axis=2).T for chosen in (centre == 64, centre == -64, 1)] + [
            16 * least[..., 0].T
        ]
        far, near, centre, parts = (each.reshape(-1, 4, 8) for each in (far, near, centre, part))
        sizes = np.hstack([*weightings, far.min(axis=2) >> 8, near.min(axis=2) >> 4])
        blend = (squares * part[..., None]).sum(axis=1) >> 7
        return np.hstack([blend, (log2(sizes + 256) - 3072) >> 2, centre.sum(axis=2) >> 1, parts.sum(axis=2)])
