"""The model of every page that is not black and white.

Least squares forecasts each sample, and a network turns that forecast and the neighbours into a distribution.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native.workers import Workers
from blindpress.schemes.layered.arrays import Indices, Values, take
from blindpress.schemes.layered.layouts.pyramid.canvas import Canvas, Unmodelled, positions_of
from blindpress.schemes.layered.layouts.pyramid.layout import Lattice, PhotoSettings, Pyramid
from blindpress.schemes.layered.layouts.pyramid.photographs import context, history
from blindpress.schemes.layered.layouts.pyramid.photographs.context import Description, PhotoContext
from blindpress.schemes.layered.layouts.pyramid.photographs.template import slot_count
from blindpress.schemes.layered.nn import mixture
from blindpress.schemes.layered.nn.adaptation import Adapter
from blindpress.schemes.layered.nn.batches import LANES, Batches, new_batches, pad
from blindpress.schemes.layered.nn.least_squares import LeastSquares
from blindpress.schemes.layered.nn.network import Network, chunks
from blindpress.schemes.layered.nn.weights import Weights
from blindpress.schemes.layered.settings import Generation
from blindpress.schemes.layered.traversal import Job, LlrSource, Model, Part, Predictor

ROLES = "first", "second", "third"


def network_name(current: Lattice) -> str:
    return f"{ROLES[min(current.channel, 2)]}{current.phase}"


@dataclass(frozen=True)
class Prediction:
    """The members of a part, in whole batches. `mixtures` has a row for each place."""

    progress: int
    positions: Indices
    places: Indices
    stats: Batches
    mixtures: NDArray[np.int32]


class PhotoModel(Model, Predictor[Prediction]):
    def __init__(
        self, layout: Pyramid, generation: Generation[Any, PhotoSettings], weights: Weights, workers: Workers
    ) -> None:
        self._layout, self._settings, self._workers = layout, generation.settings, workers
        self._canvas = Canvas(layout.geometry, layout.geometry.channels, np.int32)
        self._history, own = history.new_table(layout.geometry.samples), self._settings.neighbours
        self._family = mixture.Family(weights.arrays["wrapped"], self._settings.logistics)
        self._network_for = functools.cache(lambda _, name: Network.of(weights.layers(name)))
        self._fit_for = functools.cache(lambda channel, _: LeastSquares(slot_count(own, channel)))
        self._adapter = Adapter(generation.adaptation, mixture.adapt)

    def begin(self, current: Lattice) -> Predictor[Any]:
        self._canvas.descend(current.level)
        if current.is_top:
            return Unmodelled(functools.partial(self._place, current))
        self._canvas.mirror_edges()
        fit = self._fit_for(current.channel, current.phase)
        fit.fade()
        self._pass, self._network = current, self._network_for(current.channel, network_name(current))
        self._context = PhotoContext(self._layout, self._canvas, current, self._settings.neighbours, fit, self._history)
        return self

    def predict(self, part: Part) -> Prediction:
        positions, places = positions_of(self._canvas.grid(self._pass), pad(part.indices)), pad(part.places)
        stats = new_batches(len(positions) // LANES, context.STATS)
        mixtures = new_batches(len(part.places), 1).reshape(-1, mixture.FIELDS)

        def ask(rows: slice) -> None:
            some = stats[rows.start // LANES : rows.stop // LANES]
            outputs = self._network.evaluate(self._context.describe(positions[rows], part.progress, some).inputs)
            mixture.build(self._family, outputs, some, places[rows], mixtures)

        self._workers.map(ask, chunks(len(positions), self._workers.count))
        return Prediction(part.progress, positions, places, stats, mixtures)

    def llrs(self, prediction: Prediction, places: slice) -> LlrSource:
        return functools.partial(mixture.plane_llrs, self._family, mixture.to_batches(prediction.mixtures[places]))

    def describe(self, prediction: Prediction, members: NDArray[np.intp]) -> tuple[Description, Indices]:
        """Describe again whole batches of a prediction that is not yet learned, and give their places."""
        return self._context.describe(prediction.positions[members], prediction.progress), prediction.places[members]

    def deferred(self, prediction: Prediction) -> list[Job]:
        """Finish adapting to the part before, and pick this part's training samples."""
        count = len(prediction.positions)

        def describe_some(some: int) -> tuple[Description, Indices]:
            return self.describe(prediction, np.arange(some) * count // some)

        def pick_samples() -> None:
            trained, fitted = self._adapter.sample_count(count), min(count, self._settings.fitted)
            self._trained = describe_some(trained) if trained else None
            self._fitted = self._trained if self._trained and trained >= fitted else describe_some(fitted)

        return [*self._adapter.take_deferred(), pick_samples]

    def learn(self, prediction: Prediction, values: Values) -> None:
        self._workers.run(self._lessons(prediction, values))

    def _lessons(self, prediction: Prediction, values: Values) -> list[Job]:
        jobs: list[Job] = [
            lambda: self._context.fit(self._fitted[0], take(values, self._fitted[1])),
            lambda: self._context.record(prediction.positions, prediction.stats, take(values, prediction.places)),
        ]
        if self._trained:
            (inputs, stats, _), places = self._trained
            targets = mixture.Targets(self._family, stats, take(values, places), self._pass.planes)
            jobs[:0] = self._adapter.train(self._network, inputs, targets)
        return jobs

    def _place(self, top: Lattice, values: Values) -> None:
        rows = values.reshape(top.rows, top.columns)
        reference = self._canvas.inside[0] if self._layout.is_difference(top.channel) else 0
        self._canvas.inside[top.channel] = (rows.astype(np.int32) << context.RESIDUAL_BITS) - reference
