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
from blindpress.schemes.layered.layout import Stage


@dataclass(frozen=True)
class Lengths:
    """What was measured of a stage, and its encoding. Block ``b`` has ``segments[firsts[b]:firsts[b + 1]]``."""

    blocks: "Blocks"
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

    def until(self, point: int) -> "Lengths":
        """Return those of the stage as far as a truncation point."""
        blocks = Blocks(self.blocks.stage.until(point), self.blocks.code)
        count = len(blocks.sizes)
        return blocks.write_lengths(self.grades[:count], [self.segments[: self.firsts[count]]])

    def cut(self, ciphertext: Any) -> bytes:
        """Return the body of a cut: these lengths, and then syndromes, which are linear in the ciphertext."""
        source, target = bits.from_bytes(ciphertext), bits.new_words(self.syndrome_bits)
        shrink(source, self.blocks.sizes, self.grades, self.segments, self.blocks.code, ranking()[0], target)
        return self.encoded + bits.as_bytes(target, self.syndrome_bits).tobytes()


class Blocks:
    """The blocks of one stage, in the order in which they follow one another in its ciphertext."""

    def __init__(self, stage: Stage[Any], code: Code) -> None:
        self.stage, self.code = stage, code
        sizes, like, latest = list[int](), list[int](), dict[tuple[int, int], int]()
        for current in stage.passes:
            codeword_sizes = [len(codeword) for codeword in current.codewords]
            for plane in range(current.planes):
                first = len(sizes)
                sizes += codeword_sizes
                like += [latest.get((current.channel, plane), first - 1), *range(first, len(sizes) - 1)]
                latest[current.channel, plane] = first
        self.sizes, self._like = np.array(sizes, np.int64), np.array(like, np.int64)

    def numbers(self) -> dict[int, int]:
        """Map the bit at which each block begins to its number."""
        return {start: block for block, start in enumerate((np.cumsum(self.sizes) - self.sizes).tolist())}

    def write_lengths(self, grades: Any, segments: Sequence[Numbers]) -> Lengths:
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

    def _transcribe(self, words: bits.Words, grades: Numbers, segments: Numbers, writing: bool) -> Lengths:
        firsts = np.empty(len(grades) + 1, np.int64)
        used = transcribe(words, writing, self.sizes, self._like, grades, segments, firsts, self.code)
        if used == MALFORMED:
            raise DamagedError(f"the lengths of the stage {self.stage.offer!r} are malformed")
        return Lengths(self, grades, segments[: firsts[-1]], firsts, bits.as_bytes(words, used).tobytes())
