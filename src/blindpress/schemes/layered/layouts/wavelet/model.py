"""The LLR of each bit of the wavelet layout.

Counted tables serve where the surroundings are quiet or the coefficient is large, and networks everywhere else.
"""

import itertools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import kernel
from blindpress.native.workers import Workers
from blindpress.schemes.layered.arrays import Indices, Llrs, Values, put, take
from blindpress.schemes.layered.layouts.wavelet.bands import bands
from blindpress.schemes.layered.layouts.wavelet.context import LARGE, UNCERTAIN, Context
from blindpress.schemes.layered.layouts.wavelet.intervals import narrow
from blindpress.schemes.layered.layouts.wavelet.layout import Refinement, WaveletLayout, WaveletSettings
from blindpress.schemes.layered.layouts.wavelet.subbands import Members
from blindpress.schemes.layered.nn import binary
from blindpress.schemes.layered.nn.adaptation import Adapter
from blindpress.schemes.layered.nn.fixed import clip, log2
from blindpress.schemes.layered.nn.network import OUTPUTS, Matrix, Network, chunks
from blindpress.schemes.layered.nn.weights import Weights
from blindpress.schemes.layered.settings import Generation
from blindpress.schemes.layered.traversal import Job, LlrSource, Model, Part, Predictor

NETWORKS = ("first-edges", "first-diagonal", "later-edges", "later-diagonal")

_CERTAIN_LLR = 32 * 32


@dataclass(frozen=True)
class Prediction:
    """The members of a part. `uncertain` lists, for each network, those that it saw.

    `llrs`, in the order of their places, has a row for the bit of the magnitude, and one for the sign if that is set.
    """

    places: Indices
    members: Members
    classes: NDArray[np.uint8]
    llrs: Llrs
    uncertain: list[Indices]


class WaveletModel(Model, Predictor[Prediction]):
    def __init__(
        self, layout: WaveletLayout, generation: Generation[Any, WaveletSettings], weights: Weights, workers: Workers
    ) -> None:
        self.context, self._quiet_classes, self._workers = Context(layout), generation.settings.quiet_classes, workers
        self._networks = [Network.of(weights.layers(name)) for name in NETWORKS]
        self._adapter = Adapter(generation.adaptation, binary.adapt)
        self._kinds = np.array([band.kind for band in bands(layout.geometry)], np.uint8)
        self._counts = np.zeros((2, len(NETWORKS), 16), np.int64)
        self._quantiser: int | None = None

    def begin(self, current: Refinement) -> Self:
        if current.quantiser != self._quantiser:
            self._quantiser = current.quantiser
            self.context.prepare(current)
            for kind in {due.band.kind for due in current.band_planes}:
                self._counts[:, kind] >>= 1
        self._members = self.context.members(current)
        return self

    def predict(self, part: Part) -> Prediction:
        members = self._members.at(part.indices)

        def classify(start: int, stop: int) -> NDArray[np.uint8]:
            return self.context.classify(Members._make(column[start:stop] for column in members), self._quiet_classes)

        def ask(job: tuple[Network, Indices]) -> None:
            network, rows = job
            _put_llrs(llrs, rows, network.evaluate(self.context.describe(members.at(rows))))

        classes = np.concatenate(self._workers.split(classify, len(part.indices), 1 << 14))
        llrs, uncertain, ends = _look_up(self.context.flat, *members[:2], self._kinds, classes, self._counts)
        by_kind = [uncertain[start:stop] for start, stop in itertools.pairwise([0, *ends])]
        pairs, threads = zip(self._networks, by_kind, strict=True), self._workers.count
        self._workers.map(ask, [(network, rows[run]) for network, rows in pairs for run in chunks(len(rows), threads)])
        for plane in llrs:
            put(plane, part.places, plane.copy())
        return Prediction(part.places, members, classes, llrs, by_kind)

    def llrs(self, prediction: Prediction, places: slice) -> LlrSource:
        magnitudes, signs = prediction.llrs[:, places]
        return lambda plane, known: _sign_llrs(signs, known) if plane else magnitudes

    def deferred(self, prediction: Prediction) -> list[Job]:
        return self._adapter.take_deferred()

    def learn(self, prediction: Prediction, values: Values) -> None:
        values = take(values, prediction.places)

        def train(kind: int) -> None:
            uncertain = prediction.uncertain[kind]
            places, count = take(prediction.places, uncertain), self._adapter.sample_count(len(uncertain))
            drawn, weights = binary.draw(take(prediction.llrs[0], places), take(values, uncertain), count)
            truths, has_sign = values[uncertain[drawn]], prediction.llrs[1, places[drawn]] != _CERTAIN_LLR
            labels = (truths ^ 3) | ((truths & has_sign) << 2)  # Both outputs foretell zeros.
            inputs = self.context.describe(prediction.members.at(uncertain[drawn]))
            self._workers.run(self._adapter.train(self._networks[kind], inputs, (labels, weights)))

        counts = (self._adapter.sample_count(len(each)) for each in prediction.uncertain)
        self._workers.map(train, [kind for kind, count in enumerate(counts) if count])
        _count(self._counts, self._kinds, prediction.members.numbers, prediction.classes, values)
        narrow(self.context.flat, prediction.members, values)


@kernel
def _look_up(cells: Any, positions: Any, numbers: Any, kinds: Any, classes: Any, counts: Any) -> Any:
    """Return the LLRs that the tables give, the uncertain members, and where those of each kind end among them.

    `counts` has shape (2 values, kinds, 16 classes).
    """
    sums, table = np.empty(counts.shape, np.int32), np.empty(counts.shape[1:], np.int16)
    for kind in range(len(table)):
        for group in range(16):
            sums[0, kind, group] = min(2 * counts[0, kind, group] + (64 if group == LARGE else 1024), 1 << 30)
            sums[1, kind, group] = min(2 * counts[1, kind, group] + (56 if group == LARGE else 1), 1 << 30)
        ratios = log2(simd.load(sums, 16 * kind, 16)) - log2(simd.load(sums, table.size + 16 * kind, 16))
        simd.store(table, 16 * kind, simd.convert(ratios >> 3, np.int16))

    llrs, uncertain = np.empty((2, len(classes)), np.int16), np.empty(len(classes), np.uint32)
    ends, count = np.zeros(len(table), np.int64), np.uint64(0)
    for i in range(len(classes)):
        kind = kinds[numbers[i]]
        llrs[0, i], llrs[1, i] = table[kind, classes[i]], 0 if cells[np.uint64(positions[i])] & 1 else _CERTAIN_LLR
        uncertain[count] = i
        count += np.uint64(classes[i] == UNCERTAIN)
        ends[kind] = count
    for kind in range(1, len(ends)):
        ends[kind] = max(ends[kind], ends[kind - 1])
    return llrs, uncertain, ends


@kernel
def _put_llrs(llrs: Llrs, rows: Indices, outputs: Matrix) -> None:
    """Copy the first two `outputs` of each row into those `rows` of `llrs`, which has shape (2, members)."""
    for i in range(len(rows)):
        pair = clip((simd.load(outputs, i * OUTPUTS, 2) + 4) >> 3, np.int64(binary.SUREST_LLR))
        llrs[0, rows[i]] = simd.lane(pair, 0)
        llrs[1, rows[i]] = _CERTAIN_LLR if llrs[1, rows[i]] else simd.lane(pair, 1)


@kernel
def _sign_llrs(llrs: Llrs, known: Values) -> Llrs:
    chosen = np.empty_like(llrs)
    for i in range(len(llrs)):
        chosen[i] = llrs[i] if known[i] else _CERTAIN_LLR
    return chosen


@kernel
def _count(counts: Any, kinds: Any, numbers: Any, classes: Any, values: Values) -> None:
    for i in range(len(values)):
        counts[values[i] & 1, kinds[numbers[i]], classes[i]] += 1
