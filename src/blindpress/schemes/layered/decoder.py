"""The decoder of a page, which the receiver runs to find the bits, and the owner to learn how few will do."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar import bits, decoder
from blindpress.codes.polar.code import BLIND
from blindpress.codes.polar.design import UNCODED, ranking
from blindpress.errors import DamagedError
from blindpress.native.workers import Workers
from blindpress.schemes.layered.arrays import Bits, Llrs
from blindpress.schemes.layered.blocks import Blocks, Lengths
from blindpress.schemes.layered.layout import Stage
from blindpress.schemes.layered.nn import weights
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.planes import join_planes, unpack
from blindpress.schemes.layered.sections import Form, Section
from blindpress.schemes.layered.shuffle import Shuffle
from blindpress.schemes.layered.traversal import Codeword, Model, Traversal

Watcher = Callable[[int, Llrs, Bits], None]
"""Is shown the bit at which a block begins, its LLRs and its plain bits."""


def new_model(plan: Plan[Any], workers: Workers) -> Model:
    module, _, name = (generation := plan.generation).model.rpartition(".")
    return getattr(generation.module(module), name)(plan.layout, generation, weights.load(generation.weights), workers)


class PageDecoder:
    """Takes the stages of a page in order, each through one of `measure`, `follow` and `decode`."""

    def __init__(self, plan: Plan[Any], shuffle: Shuffle, workers: Workers, model: Model | None = None) -> None:
        self._generation, self._workers = generation, workers = plan.generation, plan.workers_among(workers)
        self.model, total = model or new_model(plan, workers), sum(stage.bits for stage in plan.layout.stages)
        self._traversal = Traversal(self.model, shuffle, lambda each: each.parts(generation.parts), total, workers)
        self.stages_run = 0

    def measure(self, stage: Stage[Any], plaintext: bits.Words) -> Lengths:
        """Find lengths from which `decode` is certain to return `plaintext`."""
        code, head_start, found = self._generation.code, self._generation.speed.head_start, {}

        def measure_block(start: int, llrs: Llrs, truth: Bits) -> None:
            found[start] = decoder.measure(llrs, truth, ranking(), code, head_start)

        self.follow(stage, plaintext, measure_block)
        ordered = [found[start] for start in sorted(found)]
        return Blocks(stage, code).write_lengths([grade for grade, _ in ordered], [lengths for _, lengths in ordered])

    def follow(self, stage: Stage[Any], plaintext: bits.Words, watch: Watcher | None = None) -> None:
        """Let the model learn from a stage that needs no decoding. `watch` may lag, but has seen all on return."""

        def copy(codeword: Codeword) -> None:
            def show(plane: int, llrs: Callable[[], Llrs]) -> Bits:
                assert watch
                watch(codeword.bit(plane), llrs(), truth := unpack(plaintext, codeword.bit(plane), len(codeword.slots)))
                return truth

            if watch:
                defer(functools.partial(codeword.copy().fill, show))
            join_planes(plaintext, codeword.bit(0), codeword.current.planes, codeword.current.size, codeword.values)

        with self._workers.backlog() as defer:
            self._run(stage, copy)

    def decode(self, section: Section, keystream: NDArray[np.uint8]) -> bits.Words:
        """Return the likeliest plaintext, not yet verified, of a stage's lengths and syndromes."""
        blocks = Blocks(section.stage, BLIND if section.form == Form.GUESSED else self._generation.code)
        lengths, numbers = blocks.read_lengths(section.coded), blocks.numbers()
        if lengths.cut_bytes != len(section.coded):
            raise DamagedError(f"the stage {section.stage.offer!r} has the wrong size")
        syndromes, masks = bits.from_bytes(section.coded[len(lengths.encoded) :]), bits.from_bytes(keystream)
        offsets = np.cumsum(lengths.segments) - lengths.segments

        def decode_block(codeword: Codeword, plane: int, llrs: Callable[[], Llrs]) -> Bits:
            block, mask = numbers[codeword.bit(plane)], unpack(masks, codeword.bit(plane), len(codeword.slots))
            grade, first = lengths.grades[block], lengths.firsts[block]
            if grade == UNCODED:
                return unpack(syndromes, offsets[first], len(mask)) ^ mask
            kept = lengths.segments[first:], syndromes, offsets[first]
            return decoder.decode(llrs(), mask, grade, *kept, ranking(), blocks.code)

        plaintext = bits.new_words(section.stage.bits)
        self._run(section.stage, lambda each: each.fill(functools.partial(decode_block, each)), plaintext)
        return plaintext

    def _run(self, stage: Stage[Any], fill: Callable[[Codeword], None], plaintext: bits.Words | None = None) -> None:
        self._traversal.run(stage, lambda part: [functools.partial(fill, each) for each in part], plaintext)
        self.stages_run += 1
