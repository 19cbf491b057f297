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
from blindpress.schemes.layered.traversal import Coder, Llrs, Odds, Traversal, Values
from blindpress.schemes.layered.wavelet.model import WaveletModel

Watcher = Callable[[int, Llrs, NDArray[np.uint8]], None]
"""Is shown the number of a block, its LLRs and its plain bits."""


class PageDecoder:
    """Takes the stages of a page in order, each through one of `measure`, `follow` and `decode`."""

    def __init__(self, plan: Plan, model: bytes, shuffle: Shuffle, workers: Workers) -> None:
        workers = plan.workers_among(workers)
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

        def measure_block(block: int, llrs: Llrs, truth: NDArray[np.uint8]) -> None:
            grades[block], segments[block] = decoder.measure(llrs, truth, ranking(), self._code)

        self.follow(blocks, plaintext, measure_block)
        return blocks.write_lengths(grades, segments)

    def follow(self, blocks: Blocks, plaintext: bits.Words, watch: Watcher | None = None) -> None:
        """Let the model learn from a stage that needs no decoding. `watch` may lag, but has seen all on return."""

        def code(current: Pass, codeword: int, odds: Odds) -> Values:
            numbers = blocks.of_codeword(current, codeword)
            planes = {block: unpack(plaintext, blocks.starts[block], blocks.sizes[block]) for block in numbers}
            if watch:
                defer(functools.partial(_show, watch, odds, planes))
            values = np.zeros(len(current.codewords[codeword]), np.uint16)
            for plane, truth in enumerate(planes.values()):
                add_plane(values, plane, truth)
            return values

        with self._workers.backlog() as defer:
            for current in blocks.stage.passes:
                self._run(current, code)
        self.stages_run += 1

    def decode(self, stage: Stage, section: Section, keystream: NDArray[np.uint8]) -> bits.Words:
        """Return the likeliest plaintext, not yet verified, of a stage's lengths and syndromes."""
        blocks, coded = Blocks(stage, UNMEASURED if section.form == Form.GUESSED else self._code), section.coded
        lengths = blocks.read_lengths(coded)
        if lengths.cut_bytes != len(coded):
            raise DamagedError(f"the stage {stage.offer!r} has the wrong size")
        syndromes, masks = bits.from_bytes(coded[len(lengths.encoded) :]), bits.from_bytes(keystream)
        offsets = np.cumsum(lengths.segments) - lengths.segments

        def code(current: Pass, codeword: int, odds: Odds) -> Values:
            values = np.zeros(len(current.codewords[codeword]), np.uint16)
            for plane, block in enumerate(blocks.of_codeword(current, codeword)):
                mask, first = unpack(masks, blocks.starts[block], len(values)), lengths.firsts[block]
                if (grade := lengths.grades[block]) == RAW:
                    found = unpack(syndromes, offsets[first], len(mask)) ^ mask
                else:
                    kept = lengths.segments[first:], syndromes, offsets[first]
                    found = decoder.decode(odds(plane, values), mask, grade, *kept, ranking(), blocks.code)
                add_plane(values, plane, found)
            return values

        plaintext = bits.new_words(stage.bits)
        for current, start in stage.starts():
            pack(self._run(current, code), current.planes, plaintext, start)
        self.stages_run += 1
        return plaintext

    def _run(self, current: Pass, coder: Coder) -> Values:
        values = self._traversal.run(current, coder)
        self._workers.advance(current.size * current.planes / self._page_bits)
        return values


def _show(watch: Watcher, odds: Odds, planes: dict[int, NDArray[np.uint8]]) -> None:
    """Go up the planes of a codeword, given the bits of each of its blocks."""
    below = np.zeros(len(next(iter(planes.values()))), np.uint16)
    for plane, (block, truth) in enumerate(planes.items()):
        watch(block, odds(plane, below), truth)
        add_plane(below, plane, truth)
