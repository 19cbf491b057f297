"""The model of black-and-white pages.

A counted table gives the odds wherever it is sure of them, which is most of a page. A network gives them for the rest.
"""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import Geometry
from blindpress.native.jit import brief, kernel
from blindpress.native.workers import Workers
from blindpress.schemes.layered.efforts import DocumentEffort, Effort
from blindpress.schemes.layered.layout import PHASES, Pass
from blindpress.schemes.layered.models import bit_tuning, document_context, lookalikes
from blindpress.schemes.layered.models.canvas import Canvas
from blindpress.schemes.layered.models.document_context import KEYS, DocumentContext
from blindpress.schemes.layered.models.network import Matrix, Network, batches, new_inputs
from blindpress.schemes.layered.models.regions import INK, PAPER, REGIONS, Regions, Sorting
from blindpress.schemes.layered.models.tuning import lesson_count, schedule
from blindpress.schemes.layered.models.weights import Weights
from blindpress.schemes.layered.shuffle import take
from blindpress.schemes.layered.traversal import Indices, Job, Llrs, Odds, Part, Values

_SUREST_LLR = 20 * 32


def input_count(effort: DocumentEffort) -> int:
    return document_context.INPUTS + (lookalikes.INPUTS if effort.sweeps else 0)


@dataclass(frozen=True)
class Prediction:
    """A part, sorted. `keys` has a row for each busy member."""

    part: Part
    sorting: Sorting
    keys: NDArray[np.uint32]


class DocumentModel:
    """A `traversal.Model` for one page. Whichever colour is commoner at the top of the pyramid counts as paper."""

    def __init__(self, geometry: Geometry, weights: Weights, effort: Effort, workers: Workers) -> None:
        self._canvas = Canvas(geometry, 1, np.int8)
        self._networks = [Network.of(weights.layers(f"phase{phase}")) for phase in range(len(PHASES))]
        self._effort, self._workers = effort.documents, workers
        self._tallies = np.zeros((len(PHASES), 2, REGIONS), np.int32)
        self._lookalikes: lookalikes.Lookalikes | None = None
        self._homework: list[Job] = []
        self.parts = self._effort.tuning.parts

    def place(self, top: Pass, values: Values) -> None:
        self._canvas.descend(top.level)
        self._paper = np.uint16(2 * values.sum() >= len(values))
        self._canvas.inside[0] = np.where(values == self._paper, PAPER, INK).reshape(top.rows, top.columns)

    def begin(self, current: Pass) -> None:
        assert current.phase is not None
        is_new_level, effort = current.level != self._canvas.level, self._effort
        self._canvas.descend(current.level)
        self._tallies[current.phase] >>= 2
        self._pass, self._network = current, self._networks[current.phase]
        self._regions = Regions(self._canvas, current, effort, self._tallies[current.phase])
        expected = self._regions.lively_count // 2 + current.size // 64
        self._context = DocumentContext(self._canvas, current, expected, effort.table_bits)
        if effort.sweeps and is_new_level:
            self._lookalikes = lookalikes.Lookalikes(self._canvas, self._workers)
        if self._lookalikes:
            self._lookalikes.search(current, self._regions.unsure(), effort.sweeps)

    def predict(self, part: Part) -> Prediction:
        sorting = self._regions.sort(part)
        keys = np.empty((len(sorting.busy), KEYS), np.uint32)

        def ask(rows: slice) -> None:
            outputs = self._network.evaluate(self.describe(part, sorting.busy[rows], keys[rows]))
            _put_llrs(sorting.llrs, part.places, sorting.busy[rows], outputs)

        self._workers.map(ask, batches(len(sorting.busy), self._workers.count))
        return Prediction(part, sorting, keys)

    def describe(self, part: Part, members: Indices, keys: NDArray[np.uint32] | None = None) -> Matrix:
        """Return the network's inputs for some members of a part that has not been learned yet, and fill `keys`."""
        positions, inputs = self._positions(part, members), new_inputs(len(members), input_count(self._effort))
        keys = np.empty((len(members), KEYS), np.uint32) if keys is None else keys
        self._context.describe(positions, part.progress, inputs, keys)
        if self._lookalikes:
            self._lookalikes.describe(positions, inputs)
        return inputs

    def odds(self, prediction: Prediction, places: slice) -> Odds:
        llrs = prediction.sorting.llrs[places]
        return lambda _, __: -llrs if self._paper else llrs

    def chores(self, prediction: Prediction) -> list[Job]:
        """Finish tuning on the part before."""
        return self._homework

    def learn(self, prediction: Prediction, values: Values) -> None:
        inked = values ^ self._paper
        at_once, self._homework = self._plan_tuning(prediction.part, prediction.sorting, inked)
        self._workers.run([*at_once, lambda: self._record(prediction, inked)])

    def infer(self, current: Pass) -> NDArray[np.bool_]:
        """Guess a pass that was not sent: return the likelier bit of each pixel, in raster order."""
        self.begin(current)
        everything = np.arange(current.size, dtype=np.uint32)
        part = Part(everything, everything, 0)
        inked = (self.predict(part).sorting.llrs < 0).astype(np.uint16)
        self._paint(part, everything, inked)
        return np.not_equal(inked, self._paper)

    def _positions(self, part: Part, members: Indices) -> Indices:
        return self._canvas.positions(self._pass, take(part.indices, members))

    def _plan_tuning(self, part: Part, sorting: Sorting, inked: Values) -> tuple[list[Job], list[Job]]:
        tuning = self._effort.tuning
        if not (count := lesson_count(len(sorting.busy), tuning)):
            return [], []
        places = take(part.places, sorting.busy)
        answers = take(inked, places)
        drawn, weights = bit_tuning.draw(take(sorting.llrs, places), answers, count)
        lessons = bit_tuning.Lessons(self.describe(part, take(sorting.busy, drawn)), take(answers, drawn), weights)
        return schedule(functools.partial(bit_tuning.tune, self._network, lessons, tuning.rate), count, tuning)

    def _record(self, prediction: Prediction, inked: Values) -> None:
        part, sorting = prediction.part, prediction.sorting
        if len(surprises := self._regions.learn(part, sorting, inked)):
            self.describe(part, surprises, keys := np.empty((len(surprises), KEYS), np.uint32))
            self._context.count(keys, np.ones(len(surprises), np.uint16))
            self._regions.wake(take(part.indices, surprises))
            self._paint(part, surprises, inked)
        self._context.count(prediction.keys, take(inked, take(part.places, sorting.busy)))
        self._paint(part, sorting.lively, inked)

    def _paint(self, part: Part, members: Indices, inked: Values) -> None:
        positions = self._positions(part, members)
        _paint(self._canvas.padded.ravel(), positions, part.places, members, inked)
        if self._lookalikes:
            self._lookalikes.paint(positions)


@brief
def _put_llrs(llrs: Llrs, places: Indices, members: Indices, outputs: Matrix) -> None:
    for i in range(len(members)):
        llrs[places[members[i]]] = -min(max((outputs[i, 0] + 4) >> 3, -_SUREST_LLR), _SUREST_LLR)


@kernel
def _paint(pixels: NDArray[np.int8], positions: Indices, places: Indices, members: Indices, inked: Values) -> None:
    for i in range(len(members)):
        pixels[positions[i]] = INK if inked[places[members[i]]] else PAPER
