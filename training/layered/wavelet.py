"""The recipe of the model behind the wavelet layout: four networks for the LLRs, and the filter."""

import functools
import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.schemes.layered.layouts.wavelet import restoration
from blindpress.schemes.layered.layouts.wavelet.bands import STEPS_PER_OCTAVE
from blindpress.schemes.layered.layouts.wavelet.coefficients import Coefficients
from blindpress.schemes.layered.layouts.wavelet.context import UNCERTAIN, Context
from blindpress.schemes.layered.layouts.wavelet.intervals import narrow
from blindpress.schemes.layered.layouts.wavelet.model import NETWORKS
from training.layered import fitting, pictures, wavelet_filter
from training.layered.examples import Examples

_HIDDEN, _STEPS = (96, 32), (48_000, 24_000, 20_000, 12_000)
_FILTER_WIDTHS, _FILTER_STEPS, _FILTER_RATE = (64, 64, 64, 64, 64, 64, 32), 45_000, 0.005
_CROP = 320
_QUIET_CLASSES = 3
# The share of the uncertain coefficients that is kept, for each network, in the quantisers that lossy offers reach.
_SHARES = (0.06, 0.07, 0.07, 0.09)
_LAST_LOSSY_QUANTISER = 7


def arrays(train: Path, folder: Path) -> dict[str, NDArray[np.int16]]:
    """Train every network of the model that has no checkpoint in `folder`."""
    rasters = list(pictures.photographs(train, np.random.default_rng(0)))

    def fit_filter() -> list[NDArray[np.int16]]:
        network = wavelet_filter.Network(_FILTER_WIDTHS)
        wavelet_filter.fit(network, rasters, _FILTER_STEPS, _FILTER_RATE, np.random.default_rng(0))
        return list(network.rounded().values())

    trained = fitting.resume(folder, restoration.NETWORK, fit_filter)
    for name, inputs, targets in examples(rasters, np.random.default_rng(0)).shuffled():
        layers = fitting.untrained(inputs.shape[1], _HIDDEN)
        fit = functools.partial(fitting.fit, inputs, targets, layers, loss, _STEPS[NETWORKS.index(name)])
        trained |= fitting.resume(folder, name, fit)
    return trained


def examples(rasters: Iterable[Raster], random: Generator) -> Examples:
    """Walk through the middle of every raster. Targets are the two bits of a value, and whether the second is sent."""
    kept = Examples(random)
    for raster in rasters:
        middle = (slice(max(side - _CROP, 0) // 2, (side + _CROP) // 2) for side in raster.samples.shape[:2])
        truth = Coefficients(replace(raster, samples=raster.samples[tuple(middle)]))
        layout = truth.layout(PageSecrets(bytes(32)))
        context, quantiser = Context(layout), None
        for current in layout.passes:
            if current.quantiser != quantiser:
                context.prepare(current)
            quantiser, members = current.quantiser, context.members(current)
            values = truth.values(current)[0][0].astype(np.uint16)
            kinds = np.repeat(*zip(*((share.band.kind, share.count) for share in current.band_planes), strict=True))
            rarity = (
                1
                if quantiser - STEPS_PER_OCTAVE * (raster.depth - 8) >= _LAST_LOSSY_QUANTISER
                else 3 + 2 * (raster.depth - 8)
            )
            drawn = np.flatnonzero(random.random(current.size, np.float32) * rarity < np.take(_SHARES, kinds))
            drawn = drawn[context.classify(members.at(drawn), _QUIET_CLASSES) == UNCERTAIN]
            for kind in np.unique(kinds[drawn]):
                chosen = drawn[kinds[drawn] == kind]
                signed = values[chosen] & context.flat[members.positions[chosen]] & 1
                inputs = context.describe(members.at(chosen))
                kept.add(NETWORKS[kind], inputs, np.column_stack([values[chosen] & 1, values[chosen] >> 1, signed]))
            narrow(context.flat, members, values)
    return kept


def loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the bits spent on each coefficient, when the first two outputs are the base-2 log-odds of zeros."""
    costs = functional.binary_cross_entropy_with_logits(outputs[:2] * -math.log(2), targets[:2], reduction="none")
    return (costs[0] + targets[2] * costs[1]).mean() / math.log(2)
