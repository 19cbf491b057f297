"""The blocks of a stage, one for each codeword of each plane of each pass, and the lengths of their syndromes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from blindpress.codes.polar import bits
from blindpress.codes.polar.code import Code
from blindpress.codes.polar.design import SHORTEST_SEGMENT, ranking
from blindpress.codes.polar.lengths import MALFORMED, MOST_BITS_PER_NUMBER, Numbers, transcribe
from blindpress.codes.polar.syndrome import shrink
from blindpress.errors import DamagedError
from blindpress.schemes.layered.layout import Pass, Stage


@dataclass(frozen=True)
class Lengths:
    """What was measured of a stage, and its encoding. Block ``b`` has ``segments[firsts[b]:firsts[b + 1]]``."""

    grades: Numbers
    segments: Numbers
    firsts: Numbers
    encoded: bytes

    @property
    def syndrome_bits(self) -> int:
        return int(self.segments.sum())

    @property
    def cut_bytes(self) -> int:
        return len(self.encoded) + -(-self.syndrome_bits // 8)


class Blocks:
    """The blocks of one stage, in the order in which they follow one another in its ciphertext."""

    def __init__(self, stage: Stage, code: Code) -> None:
        self.stage, self.code = stage, code
        self._firsts: dict[Pass, int] = {}
        sizes: list[int] = []
        like: list[int] = []
        latest: dict[tuple[int, int], int] = {}
        for current in stage.passes:
            self._firsts[current] = len(sizes)
            codeword_sizes = [len(codeword) for codeword in current.codewords]
            for plane in range(current.planes):
                first = len(sizes)
                like += [
                    latest.get((current.channel, plane), first - 1),
                    *range(first, first + len(codeword_sizes) - 1),
                ]
                latest[current.channel, plane] = first
                sizes += codeword_sizes
        self.sizes, self._like = np.array(sizes, np.int64), np.array(like, np.int64)
        self.starts = np.cumsum(self.sizes) - self.sizes

    def of_codeword(self, current: Pass, codeword: int) -> range:
        """Return the block of each plane of a codeword."""
        first, count = self._firsts[current], len(current.codewords)
        return range(first + codeword, first + count * current.planes, count)

    def write_lengths(self, grades: Sequence[int], segments: Sequence[Numbers]) -> Lengths:
        """Encode each block's grade and the lengths of its segments."""
        lengths = np.concatenate([np.empty(0, np.int64), *segments])
        words = bits.new_words(MOST_BITS_PER_NUMBER * (len(grades) + len(lengths)))
        return self._transcribe(words, np.array(grades, np.int64), lengths, writing=True)

    def read_lengths(self, data: Any) -> Lengths:
        """Decode the lengths with which `data` begins."""
        most = min(8 * len(data), 2 * self.stage.bits // SHORTEST_SEGMENT + len(self.sizes))
        words = bits.from_bytes(b"".join([data, bytes(8)]))
        lengths = self._transcribe(words, np.zeros_like(self.sizes), np.zeros(most, np.int64), writing=False)
        if len(lengths.encoded) > len(data):
            raise DamagedError(f"the lengths of the stage {self.stage.offer!r} are cut short")
        return lengths

    def syndromes(self, ciphertext: Any, lengths: Lengths) -> bytes:
        """Shrink the stage. This is linear in the ciphertext."""
        target = bits.new_words(lengths.syndrome_bits)
        source = bits.from_bytes(ciphertext)
        shrink(source, self.sizes, lengths.grades, lengths.segments, self.code, ranking()[0], target)
        return bits.as_bytes(target, lengths.syndrome_bits).tobytes()

    def _transcribe(self, words: bits.Words, grades: Numbers, segments: Numbers, writing: bool) -> Lengths:
        firsts = np.empty(len(grades) + 1, np.int64)
        used = transcribe(words, writing, self.sizes, self._like, grades, segments, firsts, self.code)
        if used == MALFORMED:
            raise DamagedError(f"the lengths of the stage {self.stage.offer!r} are malformed")
        return Lengths(grades, segments[: firsts[-1]], firsts, bits.as_bytes(words, used).tobytes())
