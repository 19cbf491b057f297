"""docs/spec/layered.md: Blocks, Lengths, and the decoding of a block from its segments."""

import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from .polar import ONE, decode_segment, f, g, halves
from .pyramid import list_codewords


class Block(NamedTuple):
    grade: int
    lengths: list[int]  # of each segment, or of the block itself at grade 256


def word_size(k):
    return max(1 << (k - 1).bit_length(), 64)


def erasure_rate(grade):
    return 4 * grade**2 * (768 - 2 * grade)


def split(n, z, code):
    """The size and rate of a word's halves, or nothing if it is a segment."""
    if n > 64 and (n > 8192 or n * ((z * (ONE - z)) >> 26) > code.variance * ONE):
        return [(n // 2, 2 * z - ((z * z) >> 26)), (n // 2, (z * z) >> 26)]
    return []


def list_segments(n, z, code):
    return [segment for half in split(n, z, code) for segment in list_segments(*half, code)] or [(n, z)]


class Lengths:
    """The lengths of one stage, read from the start of an array of bits."""

    def __init__(self, bits, code):
        self.bits, self.code, self.position = bits, code, 0
        self.drift, self.spread = defaultdict(int), {}

    def read_bits(self, count):
        self.position += count
        return sum(int(self.bits[self.position - count + i]) << i for i in range(count))

    def read_number(self, b):
        folded = 0
        for zeros in itertools.count(1):
            if self.read_bits(1):
                break
            folded += 1 << b
            b += zeros >= 6
        folded += self.read_bits(b)
        return (folded + 1) // 2 if folded % 2 else -folded // 2

    def read_length(self, n, z):
        step, rarer = self.code.step, min(z, ONE - z)
        kind = n, min(((n * rarer) >> 27).bit_length(), 7), rarer < z
        expected = ((16 * n * z) >> 26) // step
        self.spread.setdefault(kind, min(expected // 4 + 4, 128 // step))
        guess = min(max((expected + self.drift[kind] + 8) >> 4, 0), -(-n // step))
        steps = guess + self.read_number(((5 * self.spread[kind]) >> 6).bit_length())
        self.drift[kind] += (16 * steps - expected - self.drift[kind] + 4) >> 3
        self.spread[kind] += (16 * abs(steps - guess) - self.spread[kind]) >> 3
        return min(steps * step, n)

    def read_grade(self, k, r, is_distant):
        q = 1 if self.code.nested else 8 if k <= 4096 else 4 if k <= 16384 else 2
        return q * ((r + q // 2) // q + self.read_number(int(is_distant and r not in (0, 256))))

    def read_blocks(self, passes, depth):
        """Each block in turn, with the place of its first bit in the stage's ciphertext."""
        grades, firsts, place = [256], {}, 0
        for step, plane in itertools.product(passes, range(depth)):
            for codeword in list_codewords(step):
                before = len(grades) - 1
                reference = firsts.get((step.channel, plane), before) if codeword.start == 0 else before
                grades.append(grade := self.read_grade(len(codeword), grades[reference], reference != before))
                if codeword.start == 0:
                    firsts[step.channel, plane] = before + 1
                k = len(codeword)
                segments = list_segments(word_size(k), erasure_rate(grade), self.code)
                yield place, Block(grade, [k] if grade == 256 else [self.read_length(*each) for each in segments])
                place += k


def list_places(k):
    """Where each bit of a block goes in its word."""
    p, size = np.arange(k), word_size(k)
    if k < size:
        for c in (0x1E3779B1, 0x05EBCA6B, 0x42B2AE35):
            p = (p * c + 1) % size
            p ^= p >> (size.bit_length() // 2)
    return p


def decode_block(llrs, grade, syndromes, code):
    """The ciphertext of a block, from its own LLRs and the syndrome of each segment."""
    if grade == 256:
        return syndromes[0]
    remaining = iter(syndromes)

    def decode_word(word, z):
        rates = [rate for _, rate in split(len(word), z, code)]
        if not rates:
            return decode_segment(word, next(remaining), code)
        sums = decode_word(f(*halves(word)), rates[0])
        second = decode_word(g(*halves(word), sums), rates[1])
        return np.concatenate([sums ^ second, second])

    places, word = list_places(len(llrs)), np.full(word_size(len(llrs)), 32767)
    word[places] = llrs
    return decode_word(word, erasure_rate(grade))[places]
