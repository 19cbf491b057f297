"""The walk through a page that owner and receiver share.

A model gives the odds of each bit. The owner, who has the bits, measures how long a syndrome they need; the receiver
finds them from that syndrome. Either way the model then learns the same bits, and so stays in step.
"""

import functools
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from blindpress.native.workers import Workers
from blindpress.schemes.layered.layout import SHORTEST_CODEWORD, Pass
from blindpress.schemes.layered.shuffle import Shuffle, group, put

Values = NDArray[np.uint16]
Llrs = NDArray[np.int16]
Odds = Callable[[int, Values], Llrs]
"""Given a plane and the bits below it, the LLR of each bit of a codeword: ``32 log2(P(0) / P(1))``."""
Coder = Callable[[Pass, int, Odds], Values]
"""Given a pass, the number of one of its codewords and the odds, the values in that codeword's slots."""

Prediction = TypeVar("Prediction")
_RECYCLED_BYTES = 24 << 20


class Model(Protocol[Prediction]):
    """Predicts the passes of a page in order, a part at a time."""

    @property
    def parts(self) -> int:
        """The `count` for `Pass.parts`."""

    def place(self, top: Pass, values: Values) -> None:
        """Take in a pass of the top of the pyramid, in raster order."""

    def begin(self, current: Pass) -> None:
        """Get ready for a pass."""

    def predict(self, indices: NDArray[np.uint32], progress: int) -> Prediction:
        """Predict the samples with these ascending raster indices, when a Q8 share `progress` of the pass is known."""

    def odds(self, prediction: Prediction, members: NDArray[np.uint32]) -> Odds:
        """Give the odds for the members of a prediction that fill one codeword."""

    def chores(self, prediction: Prediction) -> list[Callable[[], None]]:
        """List work that can go on while a prediction's codewords are decoded, in any order or at once."""

    def learn(self, prediction: Prediction, values: Values) -> None:
        """Take in the true values of a prediction."""


class Traversal:
    """Leads a model through the passes of one page."""

    def __init__(self, model: Model[Any], shuffle: Shuffle, workers: Workers) -> None:
        self._model, self._shuffle, self._workers = model, shuffle, workers
        self._grouped = functools.lru_cache(3)(functools.partial(_group, shuffle))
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
        jobs = [lambda: self._grouped(current.size, starts), lambda: self._model.begin(current)]
        (indices, members), _ = self._workers.run(jobs)
        shuffled = np.empty(current.size, np.uint16)
        for part in parts:
            self._run_part(current, part, indices, members, coder, shuffled)
        return shuffled

    def _run_part(self, current: Pass, part: range, indices: Any, members: Any, coder: Coder, shuffled: Values) -> None:
        start, stop = current.codewords[part[0]].start, current.codewords[part[-1]].stop
        prediction = self._model.predict(indices[start:stop], 256 * start // current.size)
        values = np.empty(stop - start, np.uint16)

        def code(codeword: int) -> None:
            slots = slice(current.codewords[codeword].start, current.codewords[codeword].stop)
            shuffled[slots] = coder(current, codeword, self._model.odds(prediction, members[slots]))
            put(values, members[slots], shuffled[slots])

        self._workers.run([*(functools.partial(code, codeword) for codeword in part), *self._model.chores(prediction)])
        self._model.learn(prediction, values)


def _group(shuffle: Shuffle, size: int, starts: tuple[int, ...]) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    return group(shuffle.slots(size), np.array(starts), SHORTEST_CODEWORD.bit_length() - 1)
