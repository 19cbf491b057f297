"""The model of every page that is not black and white.

Least squares forecasts each sample, and a network turns that forecast and the neighbours into a distribution.
"""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import Geometry
from blindpress.native.jit import kernel
from blindpress.native.workers import Workers
from blindpress.schemes.layered.efforts import Effort
from blindpress.schemes.layered.layout import Pass
from blindpress.schemes.layered.models import matches, mixture
from blindpress.schemes.layered.models.canvas import Canvas
from blindpress.schemes.layered.models.least_squares import LeastSquares
from blindpress.schemes.layered.models.network import Network, batches, forward
from blindpress.schemes.layered.models.photo_context import (
    FACTS,
    MISS_BITS,
    Description,
    PhotoContext,
    is_colour_difference,
)
from blindpress.schemes.layered.models.squads import SQUAD, Squads, fill_last, new_squads
from blindpress.schemes.layered.models.template import slot_count
from blindpress.schemes.layered.models.tuning import BATCH, batch, descend, lesson_count, schedule
from blindpress.schemes.layered.models.weights import Weights
from blindpress.schemes.layered.shuffle import take
from blindpress.schemes.layered.traversal import Indices, Job, Odds, Part, Values

ROLES = "first", "second", "third"


def network_name(current: Pass) -> str:
    return f"{ROLES[min(current.channel, 2)]}{current.phase}"


@dataclass(frozen=True)
class Prediction:
    """The members of a part, in whole squads. `mixtures` has a row for each place."""

    progress: int
    positions: Indices
    places: Indices
    facts: Squads
    mixtures: NDArray[np.int32]


class PhotoModel:
    """A `traversal.Model` for one page."""

    def __init__(self, geometry: Geometry, weights: Weights, effort: Effort, workers: Workers) -> None:
        self._geometry, self._effort, self._workers = geometry, effort.photographs, workers
        self._canvas, self._matches = Canvas(geometry, geometry.channels, np.int32), matches.new_table(geometry.samples)
        self._family = mixture.Family(weights.arrays["wrapped"], self._effort.logistics)
        self._network_for = functools.cache(lambda _, name: Network.of(weights.layers(name)))
        own = self._effort.neighbours
        self._fit_for = functools.cache(lambda channel, _: LeastSquares(slot_count(own, channel)))
        self._homework: list[Job] = []
        self.parts = self._effort.tuning.parts

    def place(self, top: Pass, values: Values) -> None:
        self._canvas.descend(top.level)
        cells = values.astype(np.int32).reshape(top.rows, top.columns) << MISS_BITS
        leader = self._canvas.inside[0] if is_colour_difference(self._geometry, top.channel) else 0
        self._canvas.inside[top.channel] = cells - leader

    def begin(self, current: Pass) -> None:
        self._canvas.descend(current.level)
        self._canvas.mirror_edges()
        fit = self._fit_for(current.channel, current.phase)
        fit.fade()
        self._pass, self._network = current, self._network_for(current.channel, network_name(current))
        self._context = PhotoContext(self._geometry, self._canvas, current, self._effort.neighbours, fit, self._matches)

    def predict(self, part: Part) -> Prediction:
        positions, places = self._canvas.positions(self._pass, fill_last(part.indices)), fill_last(part.places)
        facts = new_squads(len(positions) // SQUAD, FACTS)
        mixtures = new_squads(len(part.places), 1).reshape(-1, mixture.FIELDS)

        def ask(rows: slice) -> None:
            some = facts[rows.start // SQUAD : rows.stop // SQUAD]
            outputs = self._network.evaluate(self._context.describe(positions[rows], part.progress, some).inputs)
            mixture.build(self._family, outputs, some, places[rows], mixtures)

        self._workers.map(ask, batches(len(positions), self._workers.count))
        return Prediction(part.progress, positions, places, facts, mixtures)

    def odds(self, prediction: Prediction, places: slice) -> Odds:
        return functools.partial(mixture.plane_llrs, self._family, mixture.line_up(prediction.mixtures[places]))

    def describe(self, prediction: Prediction, members: NDArray[np.intp]) -> tuple[Description, Indices]:
        """Describe again whole squads of the members of a prediction that is not yet learned, and give their places."""
        return self._context.describe(prediction.positions[members], prediction.progress), prediction.places[members]

    def chores(self, prediction: Prediction) -> list[Job]:
        """Finish tuning on the part before, and pick this part's lessons."""
        count = len(prediction.positions)

        def describe_some(some: int) -> tuple[Description, Indices]:
            return self.describe(prediction, np.arange(some) * count // some)

        def pick_lessons() -> None:
            lessons, fitted = lesson_count(count, self._effort.tuning), min(count, self._effort.fitted)
            self._lessons = describe_some(lessons) if lessons else None
            self._fitted = self._lessons if self._lessons and lessons >= fitted else describe_some(fitted)

        return [*self._homework, pick_lessons]

    def learn(self, prediction: Prediction, values: Values) -> None:
        at_once, self._homework = self._plan_tuning(values)
        self._workers.run(
            [
                *at_once,
                lambda: self._context.fit(self._fitted[0], take(values, self._fitted[1])),
                lambda: self._context.record(prediction.positions, prediction.facts, take(values, prediction.places)),
            ]
        )

    def _plan_tuning(self, values: Values) -> tuple[list[Job], list[Job]]:
        if not self._lessons:
            return [], []
        (described, places), tuning = self._lessons, self._effort.tuning
        lessons = described, take(values, places), self._pass.planes
        return schedule(
            functools.partial(_tune, self._network, self._family, lessons, tuning.rate), len(places), tuning
        )


@kernel
def _tune(
    network: Network, family: mixture.Family, lessons: tuple[Description, Values, int], rate: int, first: int, stop: int
) -> None:
    (inputs, facts, _), values, depth = lessons
    steps = len(values) // BATCH
    for step in range(first, stop):
        signals = forward(network.paired, batch(inputs, step, steps))
        errors = mixture.gradient(family, signals[-1], batch(facts, step, steps), batch(values, step, steps), depth)
        descend(network, signals, errors, rate)
