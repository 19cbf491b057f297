"""The decoder of a page, which the receiver runs to find the bits, and the owner to learn how few will do."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar import bits, decoder
from blindpress.codes.polar.code import UNMEASURED
from blindpress.codes.polar.design import RAW, ranking
from blindpress.errors import DamagedError
from blindpress.native.workers import Workers
from blindpress.schemes.layered.blocks import Blocks, Lengths
from blindpress.schemes.layered.layout import Pass, Stage, is_document
from blindpress.schemes.layered.models import weights
from blindpress.schemes.layered.models.documents import DocumentModel
from blindpress.schemes.layered.models.photographs import PhotoModel
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.planes import add_plane, pack, unpack
from blindpress.schemes.layered.sections import Form, Section
from blindpress.schemes.layered.shuffle import Shuffle
from blindpress.schemes.layered.traversal import Llrs, Odds, Traversal, Values
from blindpress.schemes.layered.wavelet.model import WaveletModel

Solver = Callable[[int, Callable[[], Llrs]], NDArray[np.uint8]]
"""Given the number of a block and a way to get its LLRs, its plain bits."""


class PageDecoder:
    """Takes the stages of a page in order, each through one of `measure`, `follow` and `decode`."""

    def __init__(self, plan: Plan, model: bytes, shuffle: Shuffle, workers: Workers) -> None:
        kind: Any = WaveletModel if plan.ladder else DocumentModel if is_document(plan.geometry) else PhotoModel
        self.model: Any = kind(plan.ladder or plan.geometry, weights.load(plan.model_name, model), plan.effort, workers)
        self._traversal, self._workers = Traversal(self.model, shuffle, workers), workers
        self._code, self._page_bits = plan.code, sum(stage.bits for stage in plan.stages)
        self.stages_run = 0

    def measure(self, stage: Stage, plaintext: bits.Words) -> Lengths:
        """Find lengths from which `decode` is certain to return `plaintext`."""
        blocks = Blocks(stage, self._code)
        grades: list[Any] = [None] * len(blocks.sizes)
        segments = grades.copy()

        def solve(block: int, llrs: Callable[[], Llrs]) -> NDArray[np.uint8]:
            truth = unpack(plaintext, blocks.starts[block], blocks.sizes[block])
            grades[block], segments[block] = decoder.measure(llrs(), truth, ranking(), self._code)
            return truth

        self.run(stage, blocks, solve)
        return blocks.write_lengths(grades, segments)

    def follow(self, stage: Stage, plaintext: bits.Words) -> None:
        """Let the model learn from a stage that needs no decoding."""
        blocks = Blocks(stage, self._code)
        self.run(stage, blocks, lambda block, _: unpack(plaintext, blocks.starts[block], blocks.sizes[block]))

    def decode(self, stage: Stage, section: Section, keystream: NDArray[np.uint8]) -> bits.Words:
        """Return the likeliest plaintext, not yet verified, of a stage's lengths and syndromes."""
        blocks, coded = Blocks(stage, UNMEASURED if section.form == Form.GUESSED else self._code), section.coded
        lengths = blocks.read_lengths(coded)
        if lengths.cut_bytes != len(coded):
            raise DamagedError(f"the stage {stage.offer!r} has the wrong size")
        syndromes, masks = bits.from_bytes(coded[len(lengths.encoded) :]), bits.from_bytes(keystream)
        offsets = np.cumsum(lengths.segments) - lengths.segments

        def solve(block: int, llrs: Callable[[], Llrs]) -> NDArray[np.uint8]:
            mask, first = unpack(masks, blocks.starts[block], blocks.sizes[block]), lengths.firsts[block]
            grade, segments = lengths.grades[block], lengths.segments[first:]
            if grade == RAW:
                return unpack(syndromes, offsets[first], len(mask)) ^ mask
            return decoder.decode(llrs(), mask, grade, segments, syndromes, offsets[first], ranking(), blocks.code)

        return self.run(stage, blocks, solve)

    def run(self, stage: Stage, blocks: Blocks, solve: Solver) -> bits.Words:
        """Lead the model through a stage, asking `solve` for each block, and return the plaintext."""

        def code(current: Pass, codeword: int, odds: Odds) -> Values:
            values = np.zeros(len(current.codewords[codeword]), np.uint16)
            for plane, block in enumerate(blocks.of_codeword(current, codeword)):
                add_plane(values, plane, solve(block, functools.partial(odds, plane, values)))
            return values

        plaintext = bits.new_words(stage.bits)
        for current, start in stage.starts():
            pack(self._traversal.run(current, code), current.planes, plaintext, start)
            self._workers.advance(current.size * current.planes / self._page_bits)
        self.stages_run += 1
        return plaintext
