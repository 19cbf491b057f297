"""The model of black-and-white pages.

A counted table gives the LLRs wherever it is sure of them, which is most of a page. A network gives them for the rest.
"""

import functools
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from blindpress.native.jit import brief, kernel
from blindpress.native.workers import Workers
from blindpress.schemes.layered.arrays import Indices, Llrs, Values, take
from blindpress.schemes.layered.layouts.pyramid.canvas import Canvas, Grid, Unmodelled, positions_of
from blindpress.schemes.layered.layouts.pyramid.documents import context, matching
from blindpress.schemes.layered.layouts.pyramid.documents.classes import CLASSES, INK, PAPER, Classes, Sorting
from blindpress.schemes.layered.layouts.pyramid.documents.context import KEYS, DocumentContext
from blindpress.schemes.layered.layouts.pyramid.layout import PHASES, DocumentSettings, Lattice, Pyramid
from blindpress.schemes.layered.nn import binary
from blindpress.schemes.layered.nn.adaptation import Adapter
from blindpress.schemes.layered.nn.network import Matrix, Network, chunks, new_inputs
from blindpress.schemes.layered.nn.weights import Weights
from blindpress.schemes.layered.settings import Generation
from blindpress.schemes.layered.traversal import Job, LlrSource, Model, Part, Predictor


class Matcher(Protocol):
    """Knows places that look like a pixel's surroundings. Positions are those on the canvas."""

    inputs: int

    def describe(self, positions: Indices, inputs: Matrix) -> None:
        """Fill the last of the network's inputs."""

    def paint(self, positions: Indices) -> None:
        """Copy pixels that have become known."""


@dataclass(frozen=True)
class Prediction:
    """A part, sorted. `keys` has a row for each uncertain member."""

    part: Part
    sorting: Sorting
    keys: NDArray[np.uint32]


class DocumentModel(Model, Predictor[Prediction]):
    """Whichever colour is commoner at the top of the pyramid counts as paper."""

    def __init__(
        self, layout: Pyramid, generation: Generation[Any, DocumentSettings], weights: Weights, workers: Workers
    ) -> None:
        self._layout, self._settings, self._workers = layout, generation.settings, workers
        self._canvas = Canvas(layout.geometry, 1, np.int8)
        self._network_for = functools.cache(lambda name: Network.of(weights.layers(name)))
        self._adapter = Adapter(generation.adaptation, binary.adapt)
        self._counts = np.zeros((len(PHASES), 2, CLASSES), np.int32)
        self._matcher: Matcher | None = None

    def network_name(self, current: Lattice) -> str:
        return f"phase{current.phase}"

    def begin(self, current: Lattice) -> Predictor[Any]:
        is_new_level, settings = current.level != self._canvas.level, self._settings
        self._canvas.descend(current.level)
        if current.is_top:
            return Unmodelled(self._place)
        self._counts[current.phase] >>= 2
        expected = self._open(current, self._canvas.grid(current), self._counts[current.phase])
        self._context = DocumentContext(self._canvas, current, expected, settings.table_bits)
        if settings.sweeps and is_new_level:
            self._matcher = matching.TemplateMatcher(self._canvas, self._workers)
        if isinstance(self._matcher, matching.TemplateMatcher):
            self._matcher.search(current, self._classes.uncertain(), settings.sweeps)
        return self

    def predict(self, part: Part) -> Prediction:
        sorting = self._classes.sort(part)
        keys = np.empty((len(sorting.uncertain), KEYS), np.uint32)

        def ask(rows: slice) -> None:
            outputs = self._network.evaluate(self.describe(part, sorting.uncertain[rows], keys[rows]))
            _put_llrs(sorting.llrs, part.places, sorting.uncertain[rows], outputs)

        self._workers.map(ask, chunks(len(sorting.uncertain), self._workers.count))
        return Prediction(part, sorting, keys)

    def describe(self, part: Part, members: Indices, keys: NDArray[np.uint32] | None = None) -> Matrix:
        """Return the network's inputs for some members of a part that has not been learned yet, and fill `keys`."""
        width = context.INPUTS + (self._matcher.inputs if self._matcher else 0)
        positions, inputs = self._positions(part, members), new_inputs(len(members), width)
        keys = np.empty((len(members), KEYS), np.uint32) if keys is None else keys
        self._context.describe(positions, part.progress, inputs, keys)
        if self._matcher:
            self._matcher.describe(positions, inputs)
        return inputs

    def llrs(self, prediction: Prediction, places: slice) -> LlrSource:
        llrs = prediction.sorting.llrs[places]
        return lambda _, __: -llrs if self._paper else llrs

    def deferred(self, prediction: Prediction) -> list[Job]:
        return self._adapter.take_deferred()

    def learn(self, prediction: Prediction, values: Values) -> None:
        inked = values ^ self._paper
        steps = self._train(prediction.part, prediction.sorting, inked)
        self._workers.run([*steps, lambda: self._record(prediction, inked)])

    def infer(self, current: Lattice) -> NDArray[np.bool_]:
        self.begin(current)
        everything = np.arange(current.size, dtype=np.uint32)
        part = Part(everything, everything, 0)
        inked = (self.predict(part).sorting.llrs < 0).astype(np.uint16)
        self._paint(part, everything, inked)
        return np.not_equal(inked, self._paper).reshape(current.rows, current.columns)

    def _open(self, current: Lattice, grid: Grid, counts: NDArray[np.int32]) -> int:
        """Class the pixels of a pass, and return about how many will be uncertain."""
        self._pass, self._grid, self._network = current, grid, self._network_for(self.network_name(current))
        self._classes = Classes(self._canvas, current.phase, grid, self._settings, counts)
        return self._classes.active_count // 2 + current.size // 64

    def _positions(self, part: Part, members: Indices) -> Indices:
        return positions_of(self._grid, take(part.indices, members))

    def _place(self, top: Values) -> None:
        self._paper = np.uint16(2 * top.sum() >= top.size)
        self._canvas.inside[0].flat = np.where(top == self._paper, PAPER, INK)

    def _train(self, part: Part, sorting: Sorting, inked: Values) -> list[Job]:
        if not (count := self._adapter.sample_count(len(sorting.uncertain))):
            return []
        places = take(part.places, sorting.uncertain)
        drawn, weights = binary.draw(take(sorting.llrs, places), labels := take(inked, places), count)
        inputs = self.describe(part, take(sorting.uncertain, drawn))
        return self._adapter.train(self._network, inputs, (take(labels, drawn), weights))

    def _record(self, prediction: Prediction, inked: Values) -> None:
        part, sorting = prediction.part, prediction.sorting
        if len(outliers := self._classes.learn(part, sorting, inked)):
            self.describe(part, outliers, keys := np.empty((len(outliers), KEYS), np.uint32))
            self._context.count(keys, np.ones(len(outliers), np.uint16))
            self._classes.wake(take(part.indices, outliers))
            self._paint(part, outliers, inked)
        self._context.count(prediction.keys, take(inked, take(part.places, sorting.uncertain)))
        self._paint(part, sorting.active, inked)

    def _paint(self, part: Part, members: Indices, inked: Values) -> None:
        positions = self._positions(part, members)
        _paint(self._canvas.padded.ravel(), positions, part.places, members, inked)
        if self._matcher:
            self._matcher.paint(positions)


@brief
def _put_llrs(llrs: Llrs, places: Indices, members: Indices, outputs: Matrix) -> None:
    for i in range(len(members)):
        llrs[places[members[i]]] = -min(max((outputs[i, 0] + 4) >> 3, -binary.SUREST_LLR), binary.SUREST_LLR)


@kernel
def _paint(pixels: NDArray[np.int8], positions: Indices, places: Indices, members: Indices, inked: Values) -> None:
    for i in range(len(members)):
        pixels[positions[i]] = INK if inked[places[members[i]]] else PAPER
