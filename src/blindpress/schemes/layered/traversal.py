"""The walk through a page that owner and receiver share.

A model gives the odds of each bit. The owner, who has the bits, measures how long a syndrome they need; the receiver
finds them from that syndrome. Either way the model then learns the same bits, and so stays in step.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from blindpress.native.workers import Workers
from blindpress.schemes.layered.layout import SHORTEST_CODEWORD, Pass
from blindpress.schemes.layered.shuffle import Shuffle, deal

Indices = NDArray[np.uint32]
Values = NDArray[np.uint16]
Llrs = NDArray[np.int16]
Job = Callable[[], None]
Odds = Callable[[int, Values], Llrs]
"""Given a plane and the bits below it, the LLR of each bit of a codeword: ``32 log2(P(0) / P(1))``."""
Coder = Callable[[Pass, int, Odds], Values]
"""Given a pass, the number of one of its codewords and the odds, the values in that codeword's slots."""

Prediction = TypeVar("Prediction")
_RECYCLED_BYTES = 31 << 20


class Part(NamedTuple):
    """The members of a part in raster order: the index of each in the pass, and its place among the part's slots.

    `progress` is the Q8 share of the pass that is known before it.
    """

    indices: Indices
    places: Indices
    progress: int


class Model(Protocol[Prediction]):
    """Predicts the passes of a page in order, a part at a time."""

    @property
    def parts(self) -> int:
        """The `count` for `Pass.parts`."""

    def place(self, top: Pass, values: Values) -> None:
        """Take in a pass of the top of the pyramid, in raster order."""

    def begin(self, current: Pass) -> None:
        """Get ready for a pass."""

    def predict(self, part: Part) -> Prediction:
        """Predict the next part of the pass."""

    def odds(self, prediction: Prediction, places: slice) -> Odds:
        """Give the odds for the places of one codeword. They stay valid when the model has moved on."""

    def chores(self, prediction: Prediction) -> list[Job]:
        """List work that can go on while a prediction's codewords are decoded, in any order or at once."""

    def learn(self, prediction: Prediction, values: Values) -> None:
        """Take in the true value in each place."""


class Traversal:
    """Leads a model through the passes of one page."""

    def __init__(self, model: Model[Any], shuffle: Shuffle, workers: Workers) -> None:
        self._model, self._shuffle, self._workers = model, shuffle, workers
        self._dealt = functools.lru_cache(3)(functools.partial(_deal, shuffle))
        # Once it has freed a block this large, glibc keeps smaller ones, and temporaries stop faulting pages in.
        np.empty(_RECYCLED_BYTES, np.uint8)

    def run(self, current: Pass, coder: Coder) -> Values:
        """Go through a pass, and return its values in the order of their slots."""
        if current.phase is None:
            shuffled = coder(current, 0, lambda _, known: np.zeros(len(known), np.int16))
            self._model.place(current, shuffled[self._shuffle.slots(current.size)])
            return shuffled

        parts = current.parts(self._model.parts)
        starts = tuple(current.codewords[part[0]].start for part in parts)
        jobs = [lambda: self._dealt(current.size, starts), lambda: self._model.begin(current)]
        (indices, places), _ = self._workers.run(jobs)
        shuffled = np.empty(current.size, np.uint16)
        for codewords, (start, stop) in zip(parts, itertools.pairwise([*starts, current.size]), strict=True):
            part = Part(indices[start:stop], places[start:stop], 256 * start // current.size)
            self._run_part(current, codewords, part, coder, shuffled[start:stop])
        return shuffled

    def _run_part(self, current: Pass, codewords: range, part: Part, coder: Coder, values: Values) -> None:
        prediction, first = self._model.predict(part), current.codewords[codewords[0]].start

        def code(codeword: int) -> None:
            places = slice(current.codewords[codeword].start - first, current.codewords[codeword].stop - first)
            values[places] = coder(current, codeword, self._model.odds(prediction, places))

        self._workers.run([*self._model.chores(prediction), *(functools.partial(code, each) for each in codewords)])
        self._model.learn(prediction, values)


def _deal(shuffle: Shuffle, size: int, starts: tuple[int, ...]) -> tuple[Indices, Indices]:
    return deal(shuffle.slots(size), np.array(starts), SHORTEST_CODEWORD.bit_length() - 1)
