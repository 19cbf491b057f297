"""The model of every page that is not black and white.

Least squares forecasts each sample, and a network turns that forecast and the neighbours into a distribution.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import Geometry
from blindpress.native.jit import kernel
from blindpress.native.workers import Workers
from blindpress.schemes.layered.efforts import Effort
from blindpress.schemes.layered.layout import Pass
from blindpress.schemes.layered.models import mixture
from blindpress.schemes.layered.models.canvas import Canvas
from blindpress.schemes.layered.models.least_squares import LeastSquares
from blindpress.schemes.layered.models.matches import Matches
from blindpress.schemes.layered.models.network import Matrix, Network, batches, forward
from blindpress.schemes.layered.models.photo_context import (
    FACTS,
    Description,
    PhotoContext,
    is_colour_difference,
    regressor_count,
)
from blindpress.schemes.layered.models.tuning import BATCH, batch, descend
from blindpress.schemes.layered.models.weights import Weights
from blindpress.schemes.layered.traversal import Odds, Values

_FITTED_PER_PART = 4096


def network_name(current: Pass) -> str:
    return f"{'later' if current.channel else 'first'}{current.phase}"


@dataclass(frozen=True)
class Prediction:
    """The members of a part, one to a row."""

    progress: int
    positions: NDArray[np.uint32]
    facts: NDArray[np.int32]
    mixtures: NDArray[np.int32]


class PhotoModel:
    """A `traversal.Model` for one page."""

    def __init__(self, geometry: Geometry, weights: Weights, effort: Effort, workers: Workers) -> None:
        self._geometry, self._tuning, self._workers = geometry, effort.photographs, workers
        self._canvas = Canvas(geometry, 2 * geometry.channels, np.int32)
        self._matches = Matches(geometry.samples)
        self._wrapped = weights.arrays["wrapped"]
        self._network_for = functools.cache(lambda _, name: Network.of(weights.layers(name)))
        self._fit_for = functools.cache(lambda channel, _: LeastSquares(regressor_count(channel)))
        self._homework: list[Callable[[], None]] = []
        self.parts = self._tuning.parts

    def place(self, top: Pass, values: Values) -> None:
        self._canvas.descend(top.level)
        samples = values.astype(np.int32).reshape(top.rows, top.columns)
        leader = self._canvas.inside[0] if is_colour_difference(self._geometry, top.channel) else 0
        self._canvas.inside[top.channel] = 16 * samples - leader

    def begin(self, current: Pass) -> None:
        self._canvas.descend(current.level)
        self._canvas.mirror_edges()
        fit = self._fit_for(current.channel, current.phase)
        fit.fade()
        self._pass, self._network = current, self._network_for(current.channel, network_name(current))
        self._context = PhotoContext(self._geometry, self._canvas, current, fit, self._matches)

    def predict(self, indices: NDArray[np.uint32], progress: int) -> Prediction:
        positions = self._canvas.positions(self._pass, indices)
        facts, mixtures = np.empty((len(indices), FACTS), np.int32), np.empty((len(indices), mixture.COLUMNS), np.int32)

        def predict_rows(rows: slice) -> None:
            inputs = self._context.describe(positions[rows], progress, facts[rows]).inputs
            mixture.build(self._network.evaluate(inputs), facts[rows], mixtures[rows])

        self._workers.map(predict_rows, batches(len(indices), self._workers.count))
        return Prediction(progress, positions, facts, mixtures)

    def odds(self, prediction: Prediction, members: NDArray[np.uint32]) -> Odds:
        return functools.partial(mixture.plane_llrs, self._wrapped, mixture.select(prediction.mixtures, members))

    def describe(self, prediction: Prediction, members: NDArray[np.intp]) -> Description:
        """Describe again some members of a prediction that has not been learned yet."""
        facts = np.empty((len(members), FACTS), np.int32)
        return self._context.describe(prediction.positions[members], prediction.progress, facts)

    def chores(self, prediction: Prediction) -> list[Callable[[], None]]:
        """Tune on the part before, and pick this part's lessons. Tuning a part late lets it overlap decoding."""

        def pick_lessons() -> None:
            count = len(prediction.positions)
            lessons = choose_lessons(count, count, self._tuning)
            self._lessons = self._fitted = lessons, self.describe(prediction, lessons)
            if len(lessons) < min(count, _FITTED_PER_PART):
                fitted = np.arange(0, count, -(-count // _FITTED_PER_PART))
                self._fitted = fitted, self.describe(prediction, fitted)

        return [*self._homework, pick_lessons]

    def learn(self, prediction: Prediction, values: Values) -> None:
        (lessons, description), network, rate = self._lessons, self._network, self._tuning.rate
        answers = description.facts, values[lessons], self._pass.planes
        tune = functools.partial(_tune, network, description.inputs, *answers, self._wrapped, rate)
        self._homework = [tune] if len(lessons) else []
        self._workers.run(
            [
                lambda: self._context.fit(self._fitted[1], values[self._fitted[0]]),
                lambda: self._context.record(prediction.positions, prediction.facts, values),
            ]
        )


@kernel
def _tune(network: Network, inputs: Matrix, facts: Any, values: Values, depth: int, wrapped: Any, rate: int) -> None:
    for step in range(len(values) // BATCH):
        signals = forward(network.paired, batch(inputs, step))
        errors = mixture.gradient(wrapped, signals[-1], batch(facts, step), batch(values, step), depth)
        descend(network, signals, errors, rate)
