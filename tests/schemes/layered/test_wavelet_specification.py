"""The kernels that describe a coefficient, against docs/spec/wavelet.md followed one number at a time."""

import itertools
from dataclasses import asdict

import numpy as np
import pytest
from schemes.layered.second.parameters import read_generations

from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.lab import samples
from blindpress.schemes.layered.generations import GENERATIONS
from blindpress.schemes.layered.layouts.wavelet import transform
from blindpress.schemes.layered.layouts.wavelet.coefficients import Coefficients
from blindpress.schemes.layered.layouts.wavelet.context import LARGE, UNCERTAIN, Context
from blindpress.schemes.layered.layouts.wavelet.layout import WaveletLayout

QUIET = 8
OFFSETS = sorted(itertools.product(range(-6, 7), repeat=2), key=lambda at: (at[0] ** 2 + at[1] ** 2, at))[1:]


def clip(value, limit):
    return min(max(value, -limit), limit)


def soft(value, knee):
    whole = (abs(value) + 2**knee).bit_length() - 1
    fraction = (((abs(value) + 2**knee) << (30 - whole)) >> 15) % 2**15
    logarithm = 256 * whole + ((fraction + ((((fraction * (2**15 - fraction)) >> 15) * 89) >> 8) + 64) >> 7)
    return (logarithm - 256 * knee) * (-1 if value < 0 else 1)


def like(own, other, centre):
    products = sum((a >> 3) * (b >> 3) for a, b in zip(own, other, strict=True))
    return clip(products * centre // (sum((b >> 3) ** 2 for b in other) + 512), 16384)


def renewed_lowpasses(context):
    lowpasses = {}
    for channel in range(context.geometry.channels):
        picture = context.estimate(context.top, channel)
        for level in reversed(range(context.top)):
            lowpasses[level, channel] = np.pad((picture + 2) >> 2, 4, "edge")
            picture = context.estimate(level, channel, 4 * ((picture + 2) >> 2))
            transform.synthesise(picture)
    return lowpasses


class Member:
    def __init__(self, context, lowpasses, band, plane, position):
        self.context, self.lowpasses, self.band, self.plane = context, lowpasses, band, plane
        origin, width = context.frame(band.level, band.channel, (0, 0))
        self.row, self.column = divmod(int(position) - origin, width)
        self.cell = self.near(band.channel, (0, 0))
        self.sign = -1 if self.cell < 0 else 1

    def at(self, level, channel, row, column):
        if row % 2 == column % 2 == 0 and level < self.context.top:
            return int(self.lowpasses[level, channel][row // 2 + 4, column // 2 + 4])
        grid = self.context.inside(level)[channel]
        return int(grid[row, column]) if 0 <= row < grid.shape[0] and 0 <= column < grid.shape[1] else 0

    def near(self, channel, offset):
        return self.at(self.band.level, channel, self.row + offset[0], self.column + offset[1])

    def relative(self, level, i, j):
        return self.at(level, self.band.channel, 2 * i + self.band.phase[0], 2 * j + self.band.phase[1])

    def among(self, *phases):
        turned = self.band.phase == (1, 0)
        offsets = [at[::-1] for at in OFFSETS] if turned else OFFSETS
        return [at for at in offsets if ((self.row + at[0]) % 2, (self.column + at[1]) % 2) in phases]

    def steps(self, value):
        return (clip(value, 256 << self.plane) * 64) >> self.plane

    def size(self, cell):
        return self.steps((cell + 1) >> 2 if cell % 2 else abs(cell))

    def slopes(self, channel):
        values = [self.near(channel, at) for at in self.among((0, 0))[:16]]
        return [self.sign * self.steps(value - ((values[0] + values[1]) >> 1)) for value in values]

    def group(self):
        if self.band.phase == (0, 0) or self.cell % 2 == 0:
            return LARGE if self.band.phase == (0, 0) or abs(self.cell) >= (32 << self.plane) else UNCERTAIN
        top, left, total = self.row & -2, self.column & -2, 0
        centre = self.at(self.band.level, self.band.channel, top, left)
        for down, across in itertools.product(range(-2, 4), repeat=2):
            value = self.at(self.band.level, self.band.channel, top + down, left + across)
            total += abs(value - centre) if down % 2 == across % 2 == 0 else 2 * abs(value) * (value % 2 == 0)
        degree = (min((2 * total) >> self.plane, 2**20) ** 2 >> 2).bit_length()
        return degree if degree < QUIET else UNCERTAIN

    def cells(self):
        channel, phase = self.band.channel, self.band.phase
        own, cousins = self.among(phase), self.among(*{(0, 1), (1, 0), (1, 1)} - {phase})
        partner, here = (0, 2, 1, 0)[channel], [(0, 0)]
        runs = [(channel, own[:20]), (channel, cousins[:12])]
        if channel:
            runs += [(0, own[:8]), (partner, own[:4]), (0, here), (partner, here), (0, cousins[:2])]
        else:
            runs += [(0, own[20:28]), (0, cousins[12:20])]
        return [self.near(grid, at) for grid, offsets in runs for at in offsets]

    def inputs(self):
        level, channel, i, j = self.band.level, self.band.channel, self.row // 2, self.column // 2
        cells, slopes = self.cells(), self.slopes(channel)
        m = [0 if cell % 2 else self.sign * self.steps(cell) for cell in cells]
        uncles = [
            self.relative(level + 1, i // 2 + down // 2, j // 2 + across // 2)
            for down, across in self.among(self.band.phase)[:4]
        ]
        children = [self.relative(level - 1, 2 * i + k // 2, 2 * j + k % 2) for k in range(4 if level else 0)]
        forecasts = [like(m[:8], m[32:40], m[44]), like(m[:4], m[40:44], m[45]), like(slopes, self.slopes(0), m[44])]
        forecasts = [each * (channel > 0) for each in forecasts]
        summaries = [self.size(self.cell), self.size(self.relative(level + 1, i // 2, j // 2))]
        summaries += [sum(map(self.size, family)) >> 2 for family in (uncles, children)]
        summaries += [sum(map(abs, values)) >> 4 for values in (m[:32], slopes)]
        summaries += [*forecasts, abs(forecasts[0]), abs(forecasts[2])]
        summaries += [256, 256 * (level == 0), 256 * min(level, 3), 256 * (channel > 1), 512 >> self.plane]
        columns = (m, 8), (map(self.size, cells), 8), ((2 * slope for slope in slopes), 9), (summaries, 7)
        return [soft(value, knee) for values, knee in columns for value in values]


@pytest.mark.parametrize("depth", [8, 16])
def test_classes_and_inputs_are_as_specified(depth):
    photo = samples.photograph(45, 70, seed=5, colour=True).astype(np.uint16) * (2**depth // 255)
    truth, random = Coefficients(Raster(np.dstack([photo, photo[::-1, :, 0]]), depth)), np.random.default_rng(0)
    context, quantiser, groups = Context(layout := truth.layout(PageSecrets(bytes(32)))), None, set()
    for current in layout.passes:
        if current.quantiser != quantiser:
            context.prepare(current)
            quantiser, lowpasses = current.quantiser, renewed_lowpasses(context)
        members, bands = context.members(current), {due.band.number: due.band for due in current.band_planes}
        for index in random.integers(current.size, size=3):
            position, number, plane = chosen = members.at(np.uint32([index]))
            member = Member(context, lowpasses, bands[number[0]], int(plane[0]), position[0])
            groups.add(member.group())
            assert context.classify(chosen, QUIET) == [member.group()]
            if member.band.phase != (0, 0):
                assert context.describe(chosen)[0].tolist() == member.inputs()
        context.take(current, truth.values(current)[0][0].astype(np.uint16))
    assert {UNCERTAIN, LARGE} < groups


def test_the_generations_are_as_specified():
    rows = [row for row in GENERATIONS if row.layout is WaveletLayout]
    for row, specified in zip(rows, read_generations("wavelet.md", "Wavelet"), strict=True):
        names = {"number": row.number, "model": row.digest.hex(), "parts": row.parts}
        settings = row.code._asdict() | asdict(row.adaptation) | asdict(row.settings)
        assert (names | settings) == (specified | {"nested": False})
