"""docs/spec/layered.md: Syndromes, and the decoding of one segment."""

import functools
import math

import numpy as np

ONE = 2**26
PATHS = np.arange(32)
FINE = np.maximum(255 - np.arange(2**16), 0) ** 4 >> 16
SOFT = (FINE + 1000) >> 11


def f(a, b):
    lo, hi = np.minimum(abs(a), abs(b)), np.maximum(abs(a), abs(b))
    return np.maximum(lo - ((FINE[hi - lo] - FINE[hi + lo] + 1000) >> 11), 1) * np.sign(a * b)


def g(a, b, s):
    total = np.minimum(np.maximum(np.where(s, b - a, b + a), -32767), 32767)
    return np.where(total, total, np.sign(b))


def halves(word):
    half = word.shape[-1] // 2
    return word[..., :half], word[..., half:]


def transform(word):
    rows = word[None]
    while rows.shape[1] > 1:
        a, b = halves(rows)
        rows = np.stack([a ^ b, b], axis=1).reshape(2 * len(rows), -1)
    return rows.ravel()


def thresholds(n):
    if n == 1:
        return [671088]
    shorter = thresholds(n // 2)
    return [ONE - math.isqrt((ONE - t) * ONE) for t in shorter] + [math.isqrt(t * ONE) for t in shorter]


@functools.cache
def ranking(n):
    return np.argsort(thresholds(n), kind="stable")


def twist(n, m):
    """For each bit of the twisted segment, the bit of the segment that it is."""
    w = np.arange(n // 64)[:, None]
    h = (256 * m + w) * 0x1E3779B1 % 2**28
    t = ((h ^ (h >> 14)) * 0x05EBCA6B % 2**28) >> 22
    return (64 * w + (np.arange(64) + t) % 64).ravel()


def decode_segment(llrs, syndrome, code):
    n, m = len(llrs), len(syndrome)
    if m == 0:
        return llrs < 0
    inside, outputs = np.zeros((2, n), bool)
    inside[ranking(n)[:m]] = True
    outputs[ranking(n)[:m]] = syndrome
    leader, source = transform(outputs), twist(n, 0 if code.nested else m)
    paths = Paths(code.reach)
    words, _ = paths.decode(np.tile(np.where(leader, -llrs[source], llrs[source]), (32, 1)), inside)
    bits = np.empty(n, bool)
    bits[source] = words[paths.trails().argmin()] ^ leader
    return bits


class Paths:
    """The list decoder. A node takes a row of LLRs for each path, and gives the new paths' bits and parents."""

    def __init__(self, reach):
        self.reach = reach
        self.costs = np.where(PATHS, 1023, 0)

    def trails(self):
        return np.minimum(self.costs - self.costs.min(), 1023)

    def decode(self, llrs, inside):
        count = np.count_nonzero(inside)
        if count == 0:
            return self.fork(llrs)
        if count == len(inside):
            self.costs = self.costs + (SOFT[abs(llrs)] + np.maximum(-llrs, 0)).sum(axis=1)
            return np.zeros(llrs.shape, bool), PATHS
        first, second = halves(inside)
        sums, parents = self.decode(f(*halves(llrs)), first)
        bits, later = self.decode(g(*halves(llrs[parents]), sums), second)
        return np.concatenate([sums[later] ^ bits, bits], axis=1), parents[later]

    def fork(self, llrs):
        bits, sizes, parents = llrs < 0, abs(llrs), PATHS
        self.costs = self.costs + np.minimum(SOFT[sizes].sum(axis=1), 32767)
        trails = self.trails()
        for i in np.flatnonzero(sizes.min(axis=0) < self.reach):  # no other bit can pass the test below
            flipped = trails + sizes[parents, i]
            if flipped.min() < min(trails.max(), self.reach):
                upwards = np.sort(64 * trails + PATHS)
                downwards = np.sort(64 * np.minimum(flipped, 1023) + 32 + PATHS)[::-1]
                keys = np.minimum(upwards, downwards)
                bits, parents = bits[keys % 32], parents[keys % 32]
                bits[:, i] ^= keys % 64 >= 32
                self.costs = trails = keys >> 6
        return bits, parents
