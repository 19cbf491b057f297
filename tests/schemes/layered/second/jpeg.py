"""docs/spec/jpeg.md, The model."""

import functools

import numpy as np

from .integers import bitlen, clip, exp2, log2, product, sigmoid, signed
from .network import Network, count_training, multiply

EDGES = [0, 1, 3, 6, 10, 15, 21, 28, 36, 43, 49, 56, 64]
COSETS = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
RING = [(1, 0), (0, 1), (2, 1), (2, -1), (1, 2), (-1, 2), (3, 0), (0, 3)]
CORNERS = [(-1, -1), (1, 1), (-1, 1), (1, -1)]


def level(x):
    return 256 * (bitlen(x) - 2) + (256 * x >> (bitlen(x) - 1))


def as_float(x):
    return ((bitlen(x) - 1) << 23) + (x << (24 - bitlen(x)))


def lattices(rows, columns, band):
    """Yield the stride, first coset and places of each."""
    row, column = np.indices((rows, columns))
    if band:
        starts = [0, 1, 4, 8, 12] if row.size >= 16384 else [0, 4, 8, 12] if row.size >= 4096 else [0, 8]
        spans = [(1, *span) for span in zip(starts, [*starts[1:], 16], strict=True)]
    else:
        top = next(n for n in range(32) if row[:: 2**n, :: 2**n].size <= 128)
        spans = [(2**top, 0, 16), *((2**n, *span) for n in range(top)[::-1] for span in ((4, 8), (8, 16)))]
    for stride, first, stop in spans:
        coset = COSETS[row // stride % 4, column // stride % 4]
        if (chosen := (row % stride + column % stride == 0) & (first <= coset) & (coset < stop)).any():
            yield stride, first, np.nonzero(chosen)


class Scan:
    """The inputs of a scan's blocks, and `B`, `F` and `G`."""

    def __init__(self, model, channel, band, stride, phase, places):
        self.places, self.first, self.stop = places, EDGES[band], EDGES[band + 1]
        self.canvas, self.guides = model.canvases[channel], model.guides(channel)
        steps, count = model.steps[channel], len(places[0])
        self.steps, self.unit = np.resize(steps[self.first : self.stop], 8), int(steps[self.first : self.stop].mean())
        taps = model.arrays["taps"][min(channel, 1), band - 1, phase].reshape(2, 7, 32, 8, 2).swapaxes(3, 4)
        own, sums, last, base, f, g = self.ac(channel, taps) if band else self.dc(channel, stride, phase)
        f, g = (np.broadcast_to(clip(each, 32768), (count, 8)) for each in (f, g))
        self.scaled = [clip(np.trunc(32 * each / self.steps).astype(int), 2**17) for each in (base + 0 * f, f, g)]

        before, trends = slice(EDGES[max(band - 1, 0)], max(self.first, 1)), np.zeros(8, int)
        means = 256 * abs(self.canvas).sum((0, 1)) // model.counts[channel].clip(1) + self.unit // 4 + 1
        if not band:
            trends[0] = min(level(stride), 1024) // 2
        elif model.counts[channel][self.first]:
            own_means = means[self.first : self.stop]
            trends[: len(own_means)] = (level(own_means) - level(int(means[before].mean()))) // 2
        unit = level(self.unit)
        shared = [*trends, (unit - 1536) // 2, (level(int(steps[before].mean())) - unit) // 2]
        shared += [(level(self.steps[0]) - unit) // 2, 256, *(256 * (phase > np.arange(3))), 256 * (channel > 1)]
        forecasts = [self.size(4 * abs(each)) for each in (f, g, f + g)]
        self.inputs = np.column_stack([*own, *forecasts, np.tile(shared, (count, 1)), *map(self.size, sums), last])

    def size(self, m):
        return (as_float(np.minimum(m, 2**23) + self.unit) - as_float(self.unit)) >> 16

    def at(self, canvas, *offset):
        def moved(at, d, length):
            return np.select([(each >= 0) & (each < length) for each in (at + d, at - d)], [at + d, at - d], at)

        return canvas[tuple(map(moved, self.places, offset, canvas.shape))]

    def window(self, canvas, *offset, end=None):
        block = self.at(canvas, *offset)
        block[:, 0] -= self.at(canvas, 0, 0)[:, 0]
        return block[:, max((self.stop if end is None else end) - 16, 0) :][:, :16]

    def regress(self, v, y, p, weight, y0, p0):
        yy, b, pp, yv, pv = ((i * j).sum(1, keepdims=True) for i, j in ((y, y), (y, p), (p, p), (y, v), (p, v)))
        a, c = (each + weight * ((self.unit**2 >> 7) + 16) for each in (yy, pp))
        d = np.maximum((a * c - b * b) >> 8, 1)
        return (y0 * clip((c * yv - b * pv) // d, 1024) + p0 * clip((a * pv - b * yv) // d, 1024) + 8) >> 4

    def ac(self, channel, taps):
        c, y, p = (functools.partial(self.window, each) for each in (self.canvas, *self.guides))
        frequencies = np.arange(16) + max(self.stop - 16, 0)
        known, due = frequencies < self.first, (self.first <= frequencies) & (frequencies < self.stop)
        recent, older = abs(c(0, 0, end=self.first)), abs(c(0, 0, end=self.first - 16))

        def both(r, k):
            return abs(c(r, k)) + abs(c(-r, -k))

        def forecast(way, *sides):
            sources = np.hstack([self.at(self.canvas, *offset) for offset in ((0, 0), *sides, *CORNERS)])
            return product(sources, taps[way].reshape(-1, 8), 128) >> 8

        across, down, diagonal = both(0, 1), both(1, 0), both(1, 1) + both(1, -1)
        f, g, own = forecast(0, (0, -1), (0, 1)), forecast(1, (-1, 0), (1, 0)), [32 * across, 32 * down, 32 * older]
        if channel:
            joined = [np.hstack([2 * w(0, 0), w(0, 1), w(0, -1), w(1, 0), w(-1, 0)]) for w in (c, y, p)]
            here = [self.at(guide, 0, 0)[:, self.first :][:, :8] for guide in self.guides]
            f, g = (f + g) >> 1, self.regress(joined[0], *(each * np.tile(known, 5) for each in joined[1:]), 4, *here)
            own = [16 * (across + down), 16 * abs(y(0, 0)), 32 * abs(p(0, 0))]
        sums = [4 * abs(2 * c(0, 0) - c(r, k) - c(-r, -k)) @ known for r, k in ((0, 1), (1, 0))]
        sums += [8 * abs(c(0, 0)) @ known, 4 * (recent + older).sum(1)]
        sums += [2 * (across + down + diagonal) @ known, 4 * (across + down + diagonal) @ due]
        sums += [2 * (both(0, 2) + both(2, 0)) @ known]
        last = self.at(self.guides[0], 0, 0)[:, 0] >> 2
        return list(map(self.size, [32 * recent, 16 * diagonal, *own])), sums, last, 0, f, g

    def dc(self, channel, stride, phase):
        offsets = [s * stride * np.array((a + b, a - b) if phase == 1 else (a, b)) for a, b in RING for s in (-1, 1)]

        def ring(canvas):
            values = np.column_stack([self.at(canvas, *offset)[:, 0] for offset in offsets])
            base = (10 * values[:, :4].sum(1, keepdims=True) - values[:, 4:12].sum(1, keepdims=True)) >> 1
            return base, values - ((base + 8) >> 4), self.at(canvas, 0, 0)[:, :1] - ((base + 8) >> 4)

        (base, r, _), (_, y, y_miss), (_, p, p_miss) = map(ring, (self.canvas, *self.guides))
        h, k, is_guided = 8 * (r[:, :1] + r[:, 1:2]), 8 * (r[:, 2:3] + r[:, 3:4]), channel > 0
        own = [self.size(32 * abs(r)), np.sign(r) * self.size(32 * abs(r)) >> 1]
        own += [self.size(is_guided * abs(each)) for each in (16 * y, 32 * p, 16 * (y - y_miss))]
        sums = [4 * abs(r).sum(1), 32 * abs(r[:, 0] - r[:, 1]), 32 * abs(r[:, 2] - r[:, 3]), 4 * abs(h - k)]
        sums += [is_guided * 16 * abs(y_miss), is_guided * 32 * abs(p_miss), 0 * h]
        return own, sums, base >> 6, base, *((h - k, self.regress(r, y, p, 1, y_miss, p_miss)) if channel else (h, k))

    def densities(self, y, rows):
        b, f, g = (each[rows] for each in self.scaled)
        centre = b + (((clip(y[:, 16:24], 2047) + 128) * f + (clip(y[:, 24:], 2047) + 128) * g + 128) >> 8)
        row = (y[:, :8] + level(self.unit) - level(self.steps) + 1296) >> 5
        found = clip(centre, 2**17 - 1), (((y[:, 8:16] + 64) >> 7) + 5).clip(0, 7), row.clip(0, 160)
        return np.array(found)[..., : self.stop - self.first]


def sharpness(row):
    return exp2(4096 - 32 * np.maximum(row, 32))


def entry(v, centre, shape, row):
    eighths = (np.minimum(abs(32 * v - centre), 2**17) * sharpness(row) + 4096) >> 13
    return shape, np.minimum(row, 55), np.minimum(eighths, 95)


class Model:
    def __init__(self, arrays, settings, components, planes, shifts):
        """`components` are the true coefficients, each of shape (rows, columns, 64)."""
        self.arrays, self.settings, self.components = arrays, settings, components
        self.planes, self.shifts = planes, shifts
        self.canvases = [np.zeros_like(each) for each in components]
        self.counts, self.quiet = np.zeros((len(components), 64), int), [(0, 0, np.zeros(1, int))] * len(components)
        self.network = functools.cache(lambda name: Network(arrays, name, settings.learning_rate))

    def guides(self, channel):
        luma, (rows, columns, _) = self.canvases[0], (own := self.canvases[channel]).shape
        ratio = luma.shape[0] / rows, luma.shape[1] / columns
        if ratio in ((1, 2), (2, 1), (2, 2)):
            down, across = map(int, ratio)
            covered = luma.reshape(rows, down, columns, -1).swapaxes(1, 2).reshape(rows * columns, -1)
            luma = clip(multiply(covered, self.arrays[f"halving{down}{across}"]), 2047).reshape(own.shape)
        before = self.canvases[channel - 1]
        follows = channel > 1 and before.shape == own.shape
        return luma if luma.shape == own.shape else 0 * own, before if follows else 0 * own

    def llrs(self, quantiser_steps, depth):
        """Yield the values of each scan, and the LLRs of each of its planes."""
        most = np.max([each.shape for each in self.components], 0)[:2]
        is_halved = [(2 * np.array(each.shape[:2]) <= most).all() for each in self.components]
        rounds = [(0, 1 + halved, 3, 5, 12) for halved in is_halved]
        turns = [(c, band) for n in range(4) for c, at in enumerate(rounds) for band in range(at[n], at[n + 1])]
        for layer in range(1 + self.shifts.max()):
            held = np.maximum(self.shifts - layer, 0).repeat(np.diff(EDGES), 1)
            self.steps = (quantiser_steps << (12 - depth + held)).clip(1, 16384)
            self.last = [np.zeros(np.add(each.shape[:2], 2), int) for each in self.components]
            for known in self.counts, *self.canvases:
                known[..., 1:] = 0
            for channel, band in turns:
                band_of, true = slice(*EDGES[band : band + 2]), self.components[channel]
                is_sent = self.shifts[channel, band] >= layer if layer else self.planes[channel, band]
                for stride, coset, places in lattices(*true.shape[:2], band) if band or not layer else ():
                    x = (np.sign(true[places]) * (abs(true[places]) >> held[channel]))[:, band_of]
                    if is_sent:
                        yield self.scan(layer, channel, band, stride, coset, places, x)
                    self.canvases[channel][(*places, band_of)] = clip((x * self.steps[channel, band_of] + 8) >> 4, 2047)
                    self.counts[channel, band_of] += len(x)
                    self.last[channel][tuple(axis[x.any(1)] + 1 for axis in places)] = band

    def scan(self, layer, channel, band, stride, coset, places, x):
        planes = self.planes[channel, band]
        if not coset:
            self.misses = np.full((2, 8, 64), 32768)
        if not (band or coset):
            return x % 2**planes, np.zeros((planes, *x.shape))
        scan = Scan(self, channel, band, stride, coset // 4, places)
        network = self.network(f"{'chroma' if channel else 'luma'}{band}")
        near = np.max([self.last[channel][places[0] + r, places[1] + c] for r in range(3) for c in range(3)], 0)
        is_busy = near >= band - self.settings.quiet_bands
        last, seen, counts = self.quiet[channel]
        if last != band:
            seen, counts = seen >> 2, np.full(x.shape[1], int(counts.mean()) >> 2)
        sure = (level(2 * (seen - counts) + 64) - level(2 * counts + 1)) >> 3
        quiet = np.array([0 * sure, 0 * sure + 2, (self.arrays["llrs"][0, 2, :, :1] > sure).sum(0)])
        densities = np.where(is_busy[:, None], scan.densities(network.run(scan.inputs)[-1], ...), quiet[:, None])
        self.quiet[channel] = band, seen // 2 + (~is_busy).sum(), counts // 2 + (x[~is_busy] != 0).sum(0)
        is_last = stride == 1 and coset == list(lattices(*self.canvases[channel].shape[:2], band))[-1][1]
        if self.shifts.any() or not (is_last and channel in (0, len(self.canvases) - 1)):
            self.train(network, scan, np.flatnonzero(is_busy), x)
        return self.later_llrs(x, densities) if layer else self.first_llrs(x, planes, *densities)

    def first_llrs(self, x, planes, centre, shape, row):
        found, lanes = [], np.broadcast_to(np.arange(x.shape[1]), x.shape)
        taken = np.arange(x.size).reshape(x.shape)[:: len(x) // self.settings.calibrated_blocks + 1].ravel()
        taken, shifts = taken[: len(taken) // 16 * 16], (log2(self.misses[0]) - log2(self.misses[1]) + 4) >> 3
        for k in range(planes):
            t, b, bit = min(k, 3), x % 2**k, (x >> k) % 2
            d = abs(signed(32 * b - centre, k + 6))
            bare = self.arrays["llrs"][t, shape, (row - 8 * (k - t)).clip(0, 71), (d + 2**k // 2) >> k]
            found.append(bare + (shifts[lanes, 2**k + b] if k < 6 else 0))
            if k < 6:
                where = tuple(each.ravel()[taken] for each in (bit, lanes, 2**k + b))
                np.add.at(self.misses, where, sigmoid(8 * bare * (2 * bit - 1)).ravel()[taken])
        return x % 2**planes, found

    def later_llrs(self, x, densities):
        coarse = np.sign(x) * (abs(x) >> 1)
        even, above, below = (self.arrays["costs"][entry(2 * coarse + d, *densities)] for d in (0, 1, -1))
        either = np.minimum(above, below) - ((log2(exp2(4096 - 8 * abs(above - below)) + 65536) - 4092) >> 3)
        odd = np.select([coarse > 0, coarse < 0], [above, below], either)
        return x % 2 + 2 * (x == -1), [odd - even, np.where(abs(x) == 1, below - above, 1024)]

    def train(self, network, scan, busy, x):
        def judge(rows, outputs):
            centre, _, row = densities = scan.densities(outputs, rows)
            w, s, m = (signed(self.arrays["slopes"][entry(x[rows], *densities)] >> at, 8) for at in (0, 8, 16))
            m = np.where(32 * x[rows] > centre, -m, m)
            gates = [(m * clip(f[rows, : x.shape[1]] * sharpness(row) >> 8, 4096)) >> 4 for f in scan.scaled[1:]]
            return np.hstack(
                [np.pad(clip(each, 2048), [(0, 0), (0, 8 - x.shape[1])]) for each in (16 * w, 16 * s, *gates)]
            )

        if k := count_training(len(busy), self.settings):
            for step in network.plan(scan.inputs, busy[np.arange(k) * len(busy) // k], judge):
                step()
