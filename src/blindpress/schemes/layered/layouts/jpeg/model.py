"""The LLR of each bit of the JPEG layout.

Each band has a network for the first component and one for the others, which runs once for a block and learns after
each scan. Where all is quiet, a count of the exceptions serves instead.
"""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native.workers import Workers
from blindpress.schemes.layered.arrays import Indices, Values, put, take
from blindpress.schemes.layered.layouts.jpeg import blocks, odds
from blindpress.schemes.layered.layouts.jpeg.blocks import Blocks
from blindpress.schemes.layered.layouts.jpeg.context import Context, level, network_name
from blindpress.schemes.layered.layouts.jpeg.features import WIDEST_BAND
from blindpress.schemes.layered.layouts.jpeg.layout import BANDS, JpegLayout, JpegSettings, Lattice, Scan, Steps
from blindpress.schemes.layered.nn.adaptation import Adapter
from blindpress.schemes.layered.nn.batches import LANES
from blindpress.schemes.layered.nn.network import Network, chunks
from blindpress.schemes.layered.nn.weights import Weights
from blindpress.schemes.layered.settings import Generation
from blindpress.schemes.layered.traversal import LlrSource, Model, Part, Predictor

_QUIET_SHAPE = 2

Prediction = tuple[Part, Any]


class JpegModel(Model, Predictor[Prediction]):
    """Predicts a whole scan at once, and learns it once it is whole, however a pull divides it into parts."""

    def __init__(
        self, layout: JpegLayout, generation: Generation[Any, JpegSettings], weights: Weights, workers: Workers
    ) -> None:
        self._layout, self._weights, self._workers = layout, weights, workers
        self._quiet_bands, self._adapter = generation.settings.quiet_bands, Adapter(generation.adaptation, odds.adapt)
        self._context, self._networks = Context(layout, weights.arrays), dict[str, Network]()
        self._quiet = [_QuietBlocks(weights.arrays["llrs"]) for _ in layout.components]
        # Later layers refine these. Memory that is never written costs nothing.
        self._coefficients = [np.zeros((rows, columns, 64), np.int16) for rows, columns, *_ in layout.components]
        self._is_layered, self._turn = any(any(component.shifts) for component in layout.components), 0

    def begin(self, current: Steps | Scan) -> "JpegModel":
        self._current, self._values, self._missing = current, np.empty(current.size, np.uint16), current.size
        self._bells: odds.Bells | None = None  # The steps and the first DCs have even odds.
        if isinstance(current, Scan):
            self._catch_up(current)
            self._context.begin(current)
            if current.band or current.lattice.phase:
                self._bells = self._foresee(current)
        return self

    def _catch_up(self, scan: Scan) -> None:
        """Show the context the bands before a scan that its layer leaves as they were."""
        order = self._layout.order
        turn = scan.layer * len(order) + order.index((scan.round, scan.channel, scan.band))
        for number, channel, band in order[max(self._turn - scan.layer * len(order), 0) : turn % len(order)]:
            rows, columns, *_ = self._layout.components[channel]
            if scan.layer and band:
                whole = replace(scan, channel=channel, band=band, round=number, lattice=Lattice(rows, columns))
                self._context.begin(whole)
                self._context.reveal(blocks.read(self._coefficients[channel], whole))
        self._turn = turn + 1

    def _foresee(self, scan: Scan) -> odds.Bells:
        if (name := network_name(scan)) not in self._networks:
            self._networks[name] = Network.of(self._weights.layers(name))
        self._busy, finenesses = self._context.busy(self._quiet_bands), self._context.finenesses
        bells = np.tile(self._quiet[scan.channel].bells(scan.band), (scan.lattice.size, 1))

        def ask(run: slice) -> None:
            inputs, forecasts = self._context.describe(members := self._busy[run])
            odds.put_bells(self._networks[name].evaluate(inputs), forecasts, finenesses, members, bells)

        self._workers.map(ask, chunks(len(self._busy), self._workers.count))
        return bells

    def predict(self, part: Part) -> Prediction:
        """Give the bells in the order of their places, or in a later layer the LLRs."""
        if self._bells is None or not isinstance(scan := self._current, Scan):
            return part, None
        bells = _placed(self._bells, part)
        if not scan.layer:
            return part, bells
        coarse = _placed(blocks.read(self._coefficients[scan.channel], scan), part)
        return part, odds.refinement_llrs(self._weights.arrays["costs"], bells, coarse)

    def llrs(self, prediction: Prediction, places: slice) -> LlrSource:
        if (found := prediction[1]) is None:
            return lambda _, known: np.zeros(len(known), np.int16)
        if found.ndim == 1:
            return functools.partial(odds.plane_llrs, self._weights.arrays["llrs"], found[places.start :])
        magnitudes, signs = found[:, places]
        return lambda plane, known: np.where(known, signs, np.int16(odds.CERTAIN_LLR)) if plane else magnitudes

    def learn(self, prediction: Prediction, values: Values) -> None:
        put(self._values, prediction[0].indices, take(values, prediction[0].places))
        self._missing -= len(values)
        if self._missing:
            return
        if isinstance(scan := self._current, Steps):
            self._context.set_steps(self._values)
            return
        coefficients = blocks.coefficients_of(self._values, scan, self._coefficients[scan.channel])
        if self._bells is not None:
            self._quiet[scan.channel].count(coefficients, self._busy)
            self._adapt(self._networks[network_name(scan)], coefficients)
        self._context.reveal(coefficients)
        if self._is_layered:
            blocks.write(self._coefficients[scan.channel], scan, coefficients)

    def _adapt(self, network: Network, coefficients: Blocks) -> None:
        if count := self._adapter.sample_count(len(self._busy)):
            lessons = self._busy[np.arange(count) * len(self._busy) // count]
            (inputs, forecasts), width = self._context.describe(lessons), coefficients.shape[1]
            values = np.zeros((count, WIDEST_BAND), np.int16)
            values[:, :width] = coefficients.take(lessons, 0)
            targets = odds.Targets(self._weights.arrays["slopes"], self._context.finenesses, forecasts, values, width)
            self._workers.run(self._adapter.train(network, inputs, targets))


def _placed(rows: NDArray[Any], part: Part) -> NDArray[Any]:
    """Return a part's members in the order of their places, followed by a vector of zeros."""
    placed = np.empty(len(part.places) + LANES, rows.dtype)
    put(placed, part.places, take(rows.ravel(), part.indices))
    placed[len(part.places) :] = 0
    return placed


class _QuietBlocks:
    """How many blocks of a component have lately been quiet, and how often each frequency was set even so."""

    def __init__(self, llrs: NDArray[np.int16]) -> None:
        self._odds_of_zero = llrs[0, _QUIET_SHAPE, :, 0]
        self._band, self._seen, self._set = 0, 0, np.zeros(1, np.int64)

    def bells(self, band: int) -> odds.Bells:
        """Return for each frequency the narrowest bell that is no surer of a zero than the counts are."""
        if band != self._band:
            self._band, self._seen = band, self._seen >> 2
            self._set = np.full(len(BANDS[band]), self._set.sum() // len(self._set) >> 2)
        llrs = np.array([(level(2 * (self._seen - count) + 64) - level(2 * count + 1)) >> 3 for count in self._set])
        return odds.centred(_QUIET_SHAPE, (self._odds_of_zero > llrs[:, None]).sum(1))

    def count(self, values: Blocks, busy: Indices) -> None:
        self._seen = (self._seen >> 1) + len(values) - len(busy)
        self._set = (self._set >> 1) + blocks.count_set(values, busy)
