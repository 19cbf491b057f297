"""The model of photographs, with each channel's distributions reweighed by the page's gamut while that pays."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native.jit import kernel
from blindpress.native.workers import Workers
from blindpress.schemes.layered.arrays import Indices, Values
from blindpress.schemes.layered.layouts.pyramid.layout import PHASES, Lattice, PhotoSettings, Pyramid
from blindpress.schemes.layered.layouts.pyramid.photographs import gamut
from blindpress.schemes.layered.layouts.pyramid.photographs.context import REFERENCE, RESIDUAL_BITS
from blindpress.schemes.layered.layouts.pyramid.photographs.gamut import Gamut, Windows
from blindpress.schemes.layered.layouts.pyramid.photographs.model import PhotoModel, Prediction
from blindpress.schemes.layered.nn import mixture
from blindpress.schemes.layered.nn.batches import LANES, new_batches, pad
from blindpress.schemes.layered.nn.weights import Weights, load
from blindpress.schemes.layered.settings import Generation
from blindpress.schemes.layered.traversal import Job, LlrSource, Part, Predictor

_TALLIED = 1024  # The factors are fitted to at most this many places of a part, and one in two.
# A channel gives up its gamut after a pass that saved fewer Q8 bits a sample than these. The pass must be large enough
# to tell, and of a fine level: at coarse ones, a sample seldom lies in its window.
_LEAST_SAVING, _FEWEST_SAMPLES, _COARSEST_LEVEL = 10, 1 << 12, 1


@dataclass(frozen=True)
class Reweighed(Prediction):
    """`changes` has a row for each place."""

    windows: Windows
    changes: NDArray[np.int32]


class GamutModel(PhotoModel):
    def __init__(
        self, layout: Pyramid, generation: Generation[Any, PhotoSettings], weights: Weights, workers: Workers
    ) -> None:
        super().__init__(layout, generation, weights, workers)
        self._table = _window_table(generation.weights)
        self._gamuts = {channel: Gamut.of(layout.geometry.pixels) for channel in range(layout.geometry.channels)}
        self._surplus = 0

    def begin(self, current: Lattice) -> Predictor[Any]:
        if self._surplus < 0 and self._pass.size >= _FEWEST_SAMPLES and self._pass.level <= _COARSEST_LEVEL:
            del self._gamuts[self._pass.channel]
        self._surplus = 0
        return super().begin(current)

    def predict(self, part: Part) -> Prediction:
        prediction, count = super().predict(part), len(part.places)
        if not (learned := self._gamuts.get(self._pass.channel)):
            return prediction
        (beside,) = self._canvas.offsets([(0, *PHASES[self._pass.phase])])
        keys = _keys(self._canvas.padded, self._pass.channel, prediction.positions, beside)
        firsts, references = ((prediction.stats[:, mixture.FORECAST] >> 4) - 7).ravel(), prediction.stats[:, REFERENCE]
        windows = Windows(np.empty(count, np.int32), np.empty((count, gamut.CONTEXTS), np.uint32))
        gamut.locate(learned, keys, firsts, references.flatten(), part.places, windows)
        changes = new_batches(count, 1).reshape(count, LANES)

        def reweigh(start: int, stop: int) -> None:
            some = Windows(windows.firsts[start:stop], windows.cells[start:stop])
            gamut.reweigh(learned, self._table, prediction.mixtures[start:stop], some, changes[start:stop])

        self._workers.split(reweigh, count, 1 << 11)
        return Reweighed(**vars(prediction), windows=windows, changes=changes)

    def llrs(self, prediction: Prediction, places: slice) -> LlrSource:
        if not isinstance(prediction, Reweighed):
            return super().llrs(prediction, places)
        mixtures, changes = (mixture.to_batches(rows[places]) for rows in (prediction.mixtures, prediction.changes))
        firsts = pad(prediction.windows.firsts[places])
        return functools.partial(mixture.changed_llrs, self._family, mixtures, changes, firsts)

    def _lessons(self, prediction: Prediction, values: Values) -> list[Job]:
        if not isinstance(prediction, Reweighed):
            return super()._lessons(prediction, values)

        def learn_gamut() -> None:
            state = self._gamuts[self._pass.channel], self._table, prediction.mixtures, prediction.windows, values
            stride = len(values) // _TALLIED + 2
            self._surplus += stride * gamut.tally(*state, stride) - _LEAST_SAVING * len(values)
            gamut.record(*state)

        return [learn_gamut, *super()._lessons(prediction, values)]


@functools.cache
def _window_table(stem: str) -> NDArray[np.uint16]:
    return mixture.window_table(load(stem).arrays["wrapped"])


@kernel
def _keys(canvas: NDArray[np.int32], channel: int, positions: Indices, beside: int) -> NDArray[np.int64]:
    """Return each sample's first channel, and a hash of its others. One that is sent later is taken from `beside`."""
    keys, cells = np.zeros((len(positions), 2), np.int64), canvas.reshape(len(canvas), -1)
    for other in range(len(cells)):
        step = beside if other > channel else 0
        for i in range(len(positions) if other != channel else 0):
            before, after = cells[other, positions[i] - step], cells[other, positions[i] + step]
            mean = ((before >> RESIDUAL_BITS) + (after >> RESIDUAL_BITS)) >> 1
            keys[i, min(other, 1)] = keys[i, min(other, 1)] * 0x10001 + mean
    return keys
