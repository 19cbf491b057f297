"""The odds of each bit of the wavelet layout.

Counted tables serve where the surroundings are calm or the coefficient is large, and networks everywhere else.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.native.workers import Workers
from blindpress.schemes.layered.efforts import Effort
from blindpress.schemes.layered.layout import Pass
from blindpress.schemes.layered.models import bit_tuning
from blindpress.schemes.layered.models.fixed import clip, log2
from blindpress.schemes.layered.models.network import OUTPUTS, Matrix, Network, batches
from blindpress.schemes.layered.models.tuning import BATCH, lesson_count
from blindpress.schemes.layered.models.weights import Weights
from blindpress.schemes.layered.shuffle import put, take
from blindpress.schemes.layered.traversal import Indices, Job, Llrs, Odds, Part, Values
from blindpress.schemes.layered.wavelet.bands import bands
from blindpress.schemes.layered.wavelet.context import BUSY, LARGE, Context
from blindpress.schemes.layered.wavelet.intervals import narrow
from blindpress.schemes.layered.wavelet.ladder import Ladder, Refinement

NETWORKS = ("first-edges", "first-diagonal", "later-edges", "later-diagonal")

_SUREST_LLR, _CERTAIN_LLR = 20 * 32, 32 * 32


@dataclass(frozen=True)
class Prediction:
    """The members of a part. `busy` lists, for each network, those that it saw.

    `llrs`, in the order of their places, has a row for the bit of the magnitude, and one for the sign if that is set.
    """

    places: Indices
    positions: NDArray[np.int64]
    numbers: NDArray[np.uint8]
    planes: NDArray[np.uint8]
    classes: NDArray[np.uint8]
    llrs: Llrs
    busy: list[Indices]

    def members(self, rows: Indices) -> list[Any]:
        return [take(column, rows) for column in (self.positions, self.numbers, self.planes)]


class WaveletModel:
    """A `traversal.Model` for one page."""

    def __init__(self, ladder: Ladder, weights: Weights, effort: Effort, workers: Workers) -> None:
        self.context, self._workers = Context(ladder), workers
        self._networks = [Network.of(weights.layers(name)) for name in NETWORKS]
        self._tuning, self._calm_classes = effort.wavelets.tuning, effort.wavelets.calm_classes
        self._kinds = np.array([band.kind for band in bands(ladder.geometry)], np.uint8)
        self._tallies = np.zeros((2, len(NETWORKS), 16), np.int64)
        self._rung: int | None = None
        self.parts = self._tuning.parts

    def place(self, top: Pass, values: Values) -> None:
        raise AssertionError("the wavelet layout has no pass that is sent whole")

    def begin(self, current: Pass) -> None:
        assert isinstance(current, Refinement)
        if current.rung != self._rung:
            self._rung = current.rung
            self.context.prepare(current)
            for kind in {share.band.kind for share in current.shares}:
                self._tallies[:, kind] >>= 1
        self._members = self.context.members(current)

    def predict(self, part: Part) -> Prediction:
        indices = part.indices
        positions, numbers, planes = members = [take(column, indices) for column in self._members]

        def classify(start: int, stop: int) -> NDArray[np.uint8]:
            return self.context.classify([column[start:stop] for column in members], self._calm_classes)

        classes = np.concatenate(self._workers.split(classify, len(indices), 1 << 14))
        llrs, busy, ends = _look_up(self.context.flat, positions, self._kinds, numbers, classes, self._tallies)
        by_kind = [busy[start:stop] for start, stop in itertools.pairwise([0, *ends])]
        prediction = Prediction(part.places, positions, numbers, planes, classes, llrs, by_kind)

        def ask(job: tuple[Network, Indices]) -> None:
            network, rows = job
            _put_llrs(llrs, rows, network.evaluate(self.context.describe(prediction.members(rows))))

        pairs = zip(self._networks, by_kind, strict=True)
        self._workers.map(
            ask, [(net, rows[run]) for net, rows in pairs for run in batches(len(rows), self._workers.count)]
        )
        for plane in llrs:
            put(plane, part.places, plane.copy())
        return prediction

    def odds(self, prediction: Prediction, places: slice) -> Odds:
        magnitudes, signs = prediction.llrs[:, places]
        return lambda plane, known: _sign_llrs(signs, known) if plane else magnitudes

    def chores(self, prediction: Prediction) -> list[Job]:
        return []

    def learn(self, prediction: Prediction, values: Values) -> None:
        values = take(values, prediction.places)

        def tune(kind: int) -> None:
            busy = prediction.busy[kind]
            if count := lesson_count(len(busy), self._tuning):
                places = take(prediction.places, busy)
                drawn, weights = bit_tuning.draw(take(prediction.llrs[0], places), take(values, busy), count)
                answers, signs = values[busy[drawn]], prediction.llrs[1, places[drawn]]
                targets = answers ^ 3 | (answers & (signs != _CERTAIN_LLR)) << 2
                lessons = bit_tuning.Lessons(self.context.describe(prediction.members(busy[drawn])), targets, weights)
                bit_tuning.tune(self._networks[kind], lessons, self._tuning.rate, 0, count // BATCH)

        self._workers.map(tune, range(len(NETWORKS) if self._tuning.rate else 0))
        _count(self._tallies, self._kinds, prediction.numbers, prediction.classes, values)
        narrow(self.context.flat, prediction.positions, prediction.planes, values)


@kernel
def _look_up(cells: Any, positions: Any, kinds: Any, numbers: Any, classes: Any, tallies: Any) -> Any:
    """Return the LLRs that the tables give, the busy members, and where those of each kind end among them."""
    counts, table = np.empty(tallies.shape, np.int32), np.empty(tallies.shape[1:], np.int16)
    for kind in range(len(table)):
        for group in range(16):
            counts[0, kind, group] = min(2 * tallies[0, kind, group] + (64 if group == LARGE else 1024), 1 << 30)
            counts[1, kind, group] = min(2 * tallies[1, kind, group] + (56 if group == LARGE else 1), 1 << 30)
        ratios = log2(simd.load(counts, 16 * kind, 16)) - log2(simd.load(counts, table.size + 16 * kind, 16))
        simd.store(table, 16 * kind, simd.convert(ratios >> 3, np.int16))

    llrs, busy = np.empty((2, len(classes)), np.int16), np.empty(len(classes), np.uint32)
    ends, count = np.zeros(len(table), np.int64), np.uint64(0)
    for i in range(len(classes)):
        kind = kinds[numbers[i]]
        llrs[0, i], llrs[1, i] = table[kind, classes[i]], 0 if cells[np.uint64(positions[i])] & 1 else _CERTAIN_LLR
        busy[count] = i
        count += np.uint64(classes[i] == BUSY)
        ends[kind] = count
    for kind in range(1, len(ends)):
        ends[kind] = max(ends[kind], ends[kind - 1])
    return llrs, busy, ends


@kernel
def _put_llrs(llrs: Llrs, rows: Indices, outputs: Matrix) -> None:
    for i in range(len(rows)):
        pair = clip((simd.load(outputs, i * OUTPUTS, 2) + 4) >> 3, np.int64(_SUREST_LLR))
        llrs[0, rows[i]] = simd.lane(pair, 0)
        llrs[1, rows[i]] = _CERTAIN_LLR if llrs[1, rows[i]] else simd.lane(pair, 1)


@kernel
def _sign_llrs(llrs: Llrs, known: Values) -> Llrs:
    chosen = np.empty_like(llrs)
    for i in range(len(llrs)):
        chosen[i] = llrs[i] if known[i] else _CERTAIN_LLR
    return chosen


@kernel
def _count(tallies: Any, kinds: Any, numbers: Any, classes: Any, values: Values) -> None:
    for i in range(len(values)):
        tallies[values[i] & 1, kinds[numbers[i]], classes[i]] += 1
