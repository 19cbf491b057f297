"""The walk through a page that owner and receiver share.

A model gives the LLR of each bit. The owner, who has the bits, measures how long a syndrome they need; the receiver
finds them from that syndrome. Either way the model then learns the same bits, and so stays in step.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from blindpress.codes.polar.bits import Words
from blindpress.native.workers import Workers
from blindpress.schemes.layered.arrays import Bits, Indices, Llrs, Values
from blindpress.schemes.layered.layout import SHORTEST_CODEWORD, Parts, Pass, Stage
from blindpress.schemes.layered.planes import add_plane, pack
from blindpress.schemes.layered.shuffle import Shuffle, members_of, partition

Job = Callable[[], object]
LlrSource = Callable[[int, Values], Llrs]
"""Given a plane and the bits below it, the LLR of each bit of a codeword."""
Prediction = TypeVar("Prediction")

_RECYCLED_BYTES = 31 << 20
_LARGE_PASS = 1 << 22


class Part(NamedTuple):
    """The members of a part in raster order: the index of each in the pass, and its place among the part's slots.

    `progress` is the Q8 share of the pass that is known before it.
    """

    indices: Indices
    places: Indices
    progress: int


class Predictor(Protocol[Prediction]):
    """Predicts one pass, a part at a time."""

    def predict(self, part: Part) -> Prediction: ...

    def llrs(self, prediction: Prediction, places: slice) -> LlrSource:
        """Serve the places of one codeword. This may be called on any thread, and after the model has moved on."""

    def deferred(self, prediction: Prediction) -> list[Job]:
        """List work that can go on while a prediction's codewords are decoded, in any order or at once."""
        return []

    def learn(self, prediction: Prediction, values: Values) -> None:
        """Take in the true value in each place."""


class Model(Protocol):
    """Predicts the passes of one page in order. It is built from the page's layout, generation, weights and workers."""

    def begin(self, current: Any) -> Predictor[Any]:
        """Get ready for one of the layout's passes."""


@dataclass
class Codeword:
    """Some `slots` of a pass that begins at its stage's bit `start`. The `values` become known plane by plane."""

    current: Pass
    start: int
    slots: range
    values: Values
    source: Callable[[], LlrSource]
    known_planes: int = 0

    def bit(self, plane: int) -> int:
        """Return the bit of the stage at which a plane's block begins."""
        return self.start + plane * self.current.size + self.slots.start

    def copy(self) -> "Codeword":
        return replace(self, values=self.values.copy())

    def fill(self, find: Callable[[int, Callable[[], Llrs]], Bits | None]) -> None:
        """Go up the planes as long as `find` returns their bits. It is given the plane, and a way to get its LLRs."""
        source = self.source()
        while (plane := self.known_planes) < self.current.planes:
            if (bits := find(plane, functools.partial(source, plane, self.values))) is None:
                break
            add_plane(self.values, plane, bits)
            self.known_planes += 1


Coder = Callable[[list[Codeword]], Sequence[Job]]
"""Given the codewords of a part, jobs that fill in all their values."""


class Traversal:
    """Leads a model through stages of `bits` in all, whose passes are divided as `parts_of` says."""

    def __init__(
        self, model: Model, shuffle: Shuffle, parts_of: Callable[[Pass], Parts], bits: int, workers: Workers
    ) -> None:
        self._model, self._parts_of, self._bits, self._workers = model, parts_of, bits, workers
        self._shuffle = shuffle
        self._partition = functools.lru_cache(3)(  # The passes of a level share three sizes.
            lambda size, starts: partition(shuffle.slots(size), np.array(starts), SHORTEST_CODEWORD.bit_length() - 1)
        )
        # Once it has freed a block this large, glibc keeps smaller ones, and temporaries stop faulting pages in.
        np.empty(_RECYCLED_BYTES, np.uint8)

    def run(self, stage: Stage[Any], coder: Coder, plaintext: Words | None = None) -> None:
        """Go through the next stage, and write what is found into a zeroed `plaintext` if there is one."""
        for current, start in stage.starts():
            shuffled = self._run_pass(current, start, coder)
            if plaintext is not None:
                pack(shuffled, current.planes, plaintext, start)
            del shuffled
            self._workers.advance(current.size * current.planes / self._bits)

    def _members(self, size: int, starts: tuple[int, ...]) -> Iterator[tuple[Indices, Indices]]:
        """Give each part's indices and places. Those of a large pass would outweigh the page, so it is searched."""
        spans = itertools.pairwise([*starts, size])
        if size < _LARGE_PASS:
            indices, places = self._partition(size, starts)
            return ((indices[first:stop], places[first:stop]) for first, stop in spans)
        self._partition.cache_clear()
        return itertools.starmap(functools.partial(members_of, self._shuffle.slots(size)), spans)

    def _run_pass(self, current: Pass, start: int, coder: Coder) -> Values:
        parts, shuffled = self._parts_of(current), np.zeros(current.size, np.uint16)
        starts = tuple(part[0].start for part in parts)
        jobs = [lambda: self._members(current.size, starts), lambda: self._model.begin(current)]
        members, predictor = self._workers.run(jobs)
        for first, part, (indices, places) in zip(starts, parts, members, strict=True):
            span, codewords = slice(first, part[-1].stop), []
            prediction = predictor.predict(Part(indices, places, 256 * first // current.size))
            for slots in part:
                source = functools.partial(predictor.llrs, prediction, slice(slots.start - first, slots.stop - first))
                codewords.append(Codeword(current, start, slots, shuffled[slots.start : slots.stop], source))
            self._workers.run([*predictor.deferred(prediction), *coder(codewords)])
            predictor.learn(prediction, shuffled[span])
            del prediction, codewords, source  # The next part's prediction reuses this memory.
        return shuffled
