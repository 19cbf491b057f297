"""The model of black-and-white pages.

Most of a page is flat, and there a counted table gives the odds. A network gives them for the rest.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import Geometry
from blindpress.native import simd
from blindpress.native.jit import brief, kernel
from blindpress.native.workers import Workers
from blindpress.schemes.layered.efforts import Effort
from blindpress.schemes.layered.layout import PHASES, Pass
from blindpress.schemes.layered.models.canvas import Canvas
from blindpress.schemes.layered.models.document_context import INK, KEYS, PAPER, DocumentContext
from blindpress.schemes.layered.models.fixed import ONE, exp2, log2
from blindpress.schemes.layered.models.network import OUTPUTS, Matrix, Network, batches, forward
from blindpress.schemes.layered.models.regions import WIDEST, Regions
from blindpress.schemes.layered.models.tuning import BATCH, batch, choose_lessons, descend
from blindpress.schemes.layered.models.weights import Weights
from blindpress.schemes.layered.shuffle import take
from blindpress.schemes.layered.traversal import Llrs, Odds, Values

_DOUBTFUL_LLR = 6 * 32  # The network has little to learn from pixels of which it is surer than this.
_SUREST_LLR = 20 * 32


@dataclass(frozen=True)
class Prediction:
    """The members of a part. `busy` lists those that the network saw, and `keys` has a row for each of them."""

    progress: int
    indices: NDArray[np.uint32]
    positions: NDArray[np.uint32]
    regions: NDArray[np.uint8]
    llrs: Llrs
    busy: NDArray[np.uint32]
    keys: NDArray[np.uint32]


class DocumentModel:
    """A `traversal.Model` for one page."""

    def __init__(self, geometry: Geometry, weights: Weights, effort: Effort, workers: Workers) -> None:
        self._canvas = Canvas(geometry, 1, np.int8)
        self._networks = [Network.of(weights.layers(f"phase{phase}")) for phase in range(len(PHASES))]
        self._tuning, self._effort, self._workers = effort.documents, effort, workers
        self._tallies = np.zeros((2, 16), np.int64)
        self._homework: list[Callable[[], None]] = []
        self.parts = self._tuning.parts

    def place(self, top: Pass, values: Values) -> None:
        self._canvas.descend(top.level)
        self._canvas.inside[0] = np.where(values, PAPER, INK).reshape(top.rows, top.columns)

    def begin(self, current: Pass) -> None:
        self._canvas.descend(current.level)
        self._tallies >>= 3
        self._pass, self._network = current, self._networks[current.phase or 0]
        self._regions = Regions(
            self._canvas, current, min(self._effort.flat_size << current.level, WIDEST), self._tallies
        )
        expected = self._regions.busy_count + current.size // 32
        self._context = DocumentContext(self._canvas, current, expected, self._effort.table_bits)

    def predict(self, indices: NDArray[np.uint32], progress: int) -> Prediction:
        positions = self._canvas.positions(self._pass, indices)
        regions, llrs, busy = self._regions.predict(indices)
        keys = np.empty((len(busy), KEYS), np.uint32)

        def predict_busy(rows: slice) -> None:
            inputs = self._context.describe(take(positions, busy[rows]), progress, keys[rows])
            _put_llrs(llrs, busy[rows], self._network.evaluate(inputs))

        self._workers.map(predict_busy, batches(len(busy), self._workers.count))
        return Prediction(progress, indices, positions, regions, llrs, busy, keys)

    def describe(self, prediction: Prediction, members: NDArray[np.uint32]) -> tuple[Matrix, NDArray[np.uint32]]:
        """Return the network's inputs and the keys for some members of a prediction that has not been learned yet."""
        keys = np.empty((len(members), KEYS), np.uint32)
        return self._context.describe(take(prediction.positions, members), prediction.progress, keys), keys

    def odds(self, prediction: Prediction, members: NDArray[np.uint32]) -> Odds:
        return lambda _, __: take(prediction.llrs, members)

    def chores(self, prediction: Prediction) -> list[Callable[[], None]]:
        """Finish tuning on the part before, and pick this part's lessons."""

        def pick_lessons() -> None:
            lessons = _doubtful(prediction.llrs, prediction.busy)
            lessons = lessons[choose_lessons(len(lessons), len(prediction.busy), self._tuning)]
            self._lessons = lessons, self.describe(prediction, lessons)[0]

        return [*self._homework, pick_lessons]

    def learn(self, prediction: Prediction, values: Values) -> None:
        inputs, answers = self._lessons[1], take(values, self._lessons[0])

        def record() -> None:
            surprises = self._regions.learn(prediction.indices, prediction.regions, values)
            self._context.count(self.describe(prediction, surprises)[1], take(values, surprises))
            self._context.count(prediction.keys, take(values, prediction.busy))
            _paint(self._canvas.padded.ravel(), prediction.positions, values)

        # Steps of tuning must follow one another. Half overlap the recording, and half the next part's decoding.
        tune = functools.partial(_tune, self._network, inputs, answers, self._tuning.rate)
        self._homework = [functools.partial(tune, 1)] if len(answers) else []
        self._workers.run([record, functools.partial(tune, 0)] if len(answers) else [record])

    def infer(self, current: Pass) -> NDArray[np.bool_]:
        """Guess a pass that was not sent: return the likelier bit of each pixel, in raster order."""
        self.begin(current)
        prediction = self.predict(np.arange(current.size, dtype=np.uint32), 0)
        self._canvas.padded.ravel()[prediction.positions] = np.where(prediction.llrs < 0, PAPER, INK)
        return prediction.llrs < 0


@brief
def _put_llrs(llrs: Llrs, members: NDArray[np.uint32], outputs: Matrix) -> None:
    for i in range(len(members)):
        llrs[members[i]] = min(max((outputs[i, 0] + 4) >> 3, -_SUREST_LLR), _SUREST_LLR)


@kernel
def _doubtful(llrs: Llrs, members: NDArray[np.uint32]) -> NDArray[np.uint32]:
    doubtful, count = np.empty_like(members), np.uint64(0)
    for member in members:
        doubtful[count] = member
        count += np.uint64(abs(llrs[member]) < _DOUBTFUL_LLR)
    return doubtful[:count]


@kernel
def _tune(network: Network, inputs: Matrix, values: Values, rate: int, parity: int) -> None:
    for step in range(parity, len(values) // BATCH, 2):
        signals = forward(network.paired, batch(inputs, step))
        descend(network, signals, _gradient(signals[-1], batch(values, step)), rate)


@kernel
def _gradient(outputs: Matrix, values: Values) -> Matrix:
    errors = np.zeros_like(outputs)
    for i in range(len(values)):
        odds = simd.minimum(simd.convert(simd.load(outputs, i * OUTPUTS, 1), np.int32), 12 * ONE)
        chance_of_ink = exp2(odds + 26 * ONE - log2(exp2(odds + 16 * ONE) + (1 << 16)))
        errors[i, 0] = simd.lane(chance_of_ink, 0) - (0 if values[i] else 1 << 10)
    return errors


@kernel
def _paint(pixels: NDArray[np.int8], positions: NDArray[np.uint32], values: Values) -> None:
    for i in range(len(positions)):
        pixels[positions[i]] = PAPER if values[i] else INK
