"""docs/spec/layered.md: passes, stages, slots, codewords and parts."""

import itertools
from typing import NamedTuple

import numpy as np

from .container import unpack

PARITIES = [(1, 1), (0, 1), (1, 0)]


class Pass(NamedTuple):
    level: int
    phase: int | None  # None at the top
    channel: int  # in the order of sending
    shape: tuple[int, int]  # of the level
    rows: np.ndarray  # of each sample, in the level
    columns: np.ndarray
    times: tuple[int, ...] = (1, 1, 2, 2, 2, 4)  # of its codewords

    @property
    def n(self):
        return self.rows.size


def channel_order(page):
    return ([1, 0, 2, 3] if page.channels >= 3 else [0, 1])[: page.channels]


def is_document(page):
    return page.channels == page.depth == 1


def list_passes(page):
    def shape(level):
        return -(-page.height >> level), -(-page.width >> level)

    top = next(level for level in itertools.count(3) if np.prod(shape(level)) <= 256)
    for channel in range(page.channels):
        yield Pass(top, None, channel, shape(top), *np.indices(shape(top)).reshape(2, -1))
    for level, channel, phase in itertools.product(reversed(range(top)), range(page.channels), range(3)):
        row, column = PARITIES[phase]
        places = np.indices(shape(level))[:, row::2, column::2]
        if places.size:
            yield Pass(level, phase, channel, shape(level), *places.reshape(2, -1))


def list_stages(page):
    """The passes of each stage, by name."""
    finest = ["rough", "draft", "exact"] if is_document(page) else ["exact"] * 3
    stages = {name: [] for name in ["eighth", "quarter", "half", *finest]}
    for step in list_passes(page):
        name = finest[step.phase] if step.level == 0 else {1: "half", 2: "quarter"}.get(step.level, "eighth")
        stages[name].append(step)
    return stages


def shuffle(page, n):
    """The slot of each sample of a pass."""
    if page.version == 1:
        return shuffle_of_version_1(page, n)
    m, h, x = n // 128, n // 128 * 64, np.arange(n)
    r = np.frombuffer(page.keystream("shuffle", 8 * (136 + 9 * m)), "<u8")
    for i in range(n % 128):
        pair = [n - 1 - i, int(r[i]) % (n - i)]
        x[pair] = x[pair[::-1]]
    if m:
        runs = np.argsort(r[136:].view("<u4")[: 2 * m], kind="stable")
        a, b = x[: 2 * h].reshape(-1, 64)[runs].reshape(2, h)
        for t in range(8):
            b, mask = np.roll(b, -(int(r[128 + t]) % h)), unpack(r[136 + (t + 1) * m :][:m])
            a, b = np.where(mask, b, a), np.where(mask, a, b)
        x[:h], x[h : 2 * h] = a, b
    return np.argsort(x)


def shuffle_of_version_1(page, n):
    slot = [0] * n
    for i, r in enumerate(np.frombuffer(page.keystream("shuffle", 4 * n), "<u4").tolist()):
        j = (r * (i + 1)) >> 32
        slot[i] = slot[j]
        slot[j] = i
    return np.array(slot)


def list_codewords(step):
    """The slots of each codeword of a pass."""
    n = step.n
    u = (1 << (n // 24).bit_length()) >> 1
    start = 0
    for times in itertools.chain(step.times, itertools.repeat(step.times[-1])):
        stop = min(start + min(max(u * times, 2048), 131072), n)
        yield range(start, stop)
        if stop == n:
            return
        start = stop


def list_parts(step, parts):
    """The codewords of each part of a pass."""
    part, n = [], step.n
    for codeword in list_codewords(step):
        part.append(codeword)
        s = part[0].start
        if codeword.stop - s >= min(s, n // parts + 1) or codeword.stop == n:
            yield part
            part = []
