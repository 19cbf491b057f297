"""The LLR of each bit of the JPEG layout.

Each band has a network for the first component and one for the others, which runs once for a block and learns after
each scan. Where all is quiet, a count of the exceptions serves instead.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native.jit import kernel
from blindpress.native.workers import Workers
from blindpress.schemes.layered.arrays import Indices, Llrs, Values
from blindpress.schemes.layered.layouts.jpeg import blocks, densities
from blindpress.schemes.layered.layouts.jpeg.blocks import Blocks
from blindpress.schemes.layered.layouts.jpeg.context import Context, network_name
from blindpress.schemes.layered.layouts.jpeg.counts import Calibration, QuietBlocks
from blindpress.schemes.layered.layouts.jpeg.layout import (
    COSETS,
    WIDEST_BAND,
    JpegLayout,
    JpegSettings,
    Lattice,
    Scan,
    Steps,
)
from blindpress.schemes.layered.nn.adaptation import Adapter
from blindpress.schemes.layered.nn.batches import LANES
from blindpress.schemes.layered.nn.network import Network, chunks
from blindpress.schemes.layered.nn.weights import Weights
from blindpress.schemes.layered.settings import Generation
from blindpress.schemes.layered.traversal import LlrSource, Model, Part, Predictor


class Prediction(NamedTuple):
    """A part, and what gives the LLRs of the codeword at some of its places."""

    part: Part
    source_at: Callable[[slice], LlrSource]


class JpegModel(Model, Predictor[Prediction]):
    """Predicts a whole scan at once, and learns it once it is whole, however a pull divides it into parts."""

    def __init__(
        self, layout: JpegLayout, generation: Generation[Any, JpegSettings], weights: Weights, workers: Workers
    ) -> None:
        self._layout, self._weights, self._workers = layout, weights, workers
        self._settings, self._adapter = generation.settings, Adapter(generation.adaptation, densities.adapt)
        self._context, self._networks = Context(layout, weights.arrays), dict[str, Network]()
        self._quiet = [QuietBlocks(weights.arrays["llrs"]) for _ in layout.components]
        self._is_layered, self._turn = any(any(component.shifts) for component in layout.components), 0
        count = 64 if self._is_layered else 0  # Only a later layer needs the coefficients themselves.
        self._coefficients = [np.zeros((rows, columns, count), np.int16) for rows, columns, *_ in layout.components]

    def begin(self, current: Steps | Scan) -> "JpegModel":
        self._current, self._values, self._missing = current, np.empty(current.size, np.uint16), current.size
        self._packed: densities.Packed | None = None  # The steps and the first DCs are not predicted.
        if isinstance(current, Scan):
            self._catch_up(current)
            self._context.begin(current)
            if not current.lattice.cosets.start:
                self._calibration = Calibration(self._weights.arrays["llrs"], self._settings.calibrated_blocks)
            if current.band or current.lattice.phase:
                self._packed = self._foresee(current)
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

    def _foresee(self, scan: Scan) -> densities.Packed:
        if (name := network_name(scan)) not in self._networks:
            self._networks[name] = Network.of(self._weights.layers(name))
        self._busy, finenesses = self._context.busy(self._settings.quiet_bands), self._context.finenesses
        packed = np.tile(self._quiet[scan.channel].packed(scan.band), (scan.lattice.size, 1))

        def ask(run: slice) -> None:
            inputs, forecasts = self._context.describe(members := self._busy[run])
            densities.put_packed(self._networks[name].evaluate(inputs), forecasts, finenesses, members, packed)

        self._workers.map(ask, chunks(len(self._busy), self._workers.count))
        return packed

    def predict(self, part: Part) -> Prediction:
        if self._packed is None or not isinstance(scan := self._current, Scan):
            return Prediction(part, lambda _: _even_llrs)
        packed, tables = _placed(self._packed.ravel(), part.indices, part.places), self._weights.arrays
        if not scan.layer:
            llrs = functools.partial(densities.plane_llrs, tables["llrs"], self._calibration.shifts)
            return Prediction(part, lambda places: functools.partial(llrs, packed[places.start :]))
        coarse = _placed(blocks.read(self._coefficients[scan.channel], scan).ravel(), part.indices, part.places)
        both = densities.refinement_llrs(tables["costs"], packed, coarse)
        return Prediction(part, lambda places: functools.partial(_refinement_llrs, both[:, places]))

    def llrs(self, prediction: Prediction, places: slice) -> LlrSource:
        return prediction.source_at(places)

    def learn(self, prediction: Prediction, values: Values) -> None:
        _move(values, prediction.part.places, self._values, prediction.part.indices)
        self._missing -= len(values)
        if self._missing:
            return
        if isinstance(scan := self._current, Steps):
            self._context.set_steps(self._values)
            return
        coefficients = blocks.coefficients_of(self._values, scan, self._coefficients[scan.channel])
        if self._packed is not None:
            self._quiet[scan.channel].count(coefficients, self._busy)
            if not scan.layer:
                self._calibration.count(self._packed, coefficients, scan.planes)
            if self._is_needed_again(scan):
                self._adapt(self._networks[network_name(scan)], coefficients)
        self._context.reveal(coefficients)
        if self._is_layered:
            blocks.write(self._coefficients[scan.channel], scan, coefficients)

    def _is_needed_again(self, scan: Scan) -> bool:
        """Whether the scan's network may have more to predict."""
        ends_band = scan.lattice.stride == 1 and scan.lattice.cosets.stop == len(COSETS)
        return self._is_layered or not ends_band or 0 < scan.channel < len(self._layout.components) - 1

    def _adapt(self, network: Network, coefficients: Blocks) -> None:
        if count := self._adapter.sample_count(len(self._busy)):
            drawn = self._busy[np.arange(count) * len(self._busy) // count]
            (inputs, forecasts), width = self._context.describe(drawn), coefficients.shape[1]
            values = np.zeros((count, WIDEST_BAND), np.int16)
            values[:, :width] = coefficients.take(drawn, 0)
            slopes, finenesses = self._weights.arrays["slopes"], self._context.finenesses
            targets = densities.Targets(slopes, finenesses, forecasts, values, width)
            self._workers.run(self._adapter.train(network, inputs, targets))


def _even_llrs(plane: int, known: Values) -> Llrs:
    return np.zeros(len(known), np.int16)


def _refinement_llrs(both: Llrs, plane: int, known: Values) -> Llrs:
    """A sign is sent only with a magnitude's first set bit."""
    return np.where(known, both[1], np.int16(densities.CERTAIN_LLR)) if plane else both[0]


@kernel
def _placed(flat: NDArray[Any], indices: Indices, places: Indices) -> NDArray[Any]:
    """Return a part's members in the order of their places, followed by a vector of zeros."""
    placed = np.empty(len(places) + LANES, flat.dtype)
    placed[len(places) :] = 0
    _move(flat, indices, placed, places)
    return placed


@kernel
def _move(source: NDArray[Any], origins: Indices, target: NDArray[Any], destinations: Indices) -> None:
    for i in range(len(origins)):
        target[destinations[i]] = source[origins[i]]
