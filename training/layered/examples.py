"""Training examples, taken from the very walk through a page that encryption makes."""

import collections
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.layered.cipher import Cipher
from blindpress.schemes.layered.decoder import PageDecoder
from blindpress.schemes.layered.layout import geometry_of
from blindpress.schemes.layered.layouts.pyramid.documents import context, matching
from blindpress.schemes.layered.layouts.pyramid.documents.model import DocumentModel
from blindpress.schemes.layered.layouts.pyramid.layout import PHASES, Pyramid
from blindpress.schemes.layered.layouts.pyramid.photographs.context import STATS, SUMMARIES
from blindpress.schemes.layered.layouts.pyramid.photographs.model import ROLES, PhotoModel, network_name
from blindpress.schemes.layered.layouts.pyramid.photographs.template import slot_count
from blindpress.schemes.layered.layouts.striped import dictionary
from blindpress.schemes.layered.layouts.striped.model import StripedModel
from blindpress.schemes.layered.nn.batches import pad
from blindpress.schemes.layered.nn.mixture import CANDIDATES, FORECAST, SCALE
from blindpress.schemes.layered.nn.network import OUTPUTS
from blindpress.schemes.layered.nn.weights import Weights
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.settings import Adaptation, AnyGeneration


class Examples:
    """For each network's name, rows of Q8 inputs and of the targets that its loss takes. They wait on disk."""

    def __init__(self, random: Generator) -> None:
        self._random = random
        self._files: dict[str, IO[bytes]] = collections.defaultdict(tempfile.TemporaryFile)
        self._widths: dict[str, tuple[int, int]] = {}

    def choose(self, count: int, share: float) -> NDArray[np.intp]:
        return np.flatnonzero(self._random.random(count, np.float32) < share)

    def add(self, network: str, inputs: NDArray[np.int16], targets: NDArray) -> None:
        self._widths[network] = inputs.shape[1], targets.shape[1]
        self._files[f"{network}.inputs"].write(inputs[: len(targets)].tobytes())
        self._files[f"{network}.targets"].write(targets.astype(np.float32).tobytes())

    def shuffled(self) -> Iterator[tuple[str, NDArray[np.int16], NDArray[np.float32]]]:
        """Yield each network's name, and its inputs and targets in a random order."""
        for network, (input_width, target_width) in self._widths.items():
            inputs = np.memmap(self._files[f"{network}.inputs"], np.int16, "r").reshape(-1, input_width)
            targets = np.memmap(self._files[f"{network}.targets"], np.float32, "r").reshape(-1, target_width)
            order = self._random.permutation(len(targets))
            yield network, inputs.take(order, axis=0), targets.take(order, axis=0)


def _silent(widths: dict[str, int]) -> Weights:
    """Return networks that say nothing. No input depends on what they say, so they will do for gathering."""
    layers = {f"{name}{phase}.0": (width, OUTPUTS) for name, width in widths.items() for phase in range(len(PHASES))}
    arrays = {name: np.zeros(shape, np.int16) for name, shape in layers.items()}
    return Weights(arrays | {"wrapped": np.zeros(1, np.int32)})


class DocumentWatcher(DocumentModel):
    """Keeps about `kept` uncertain pixels of a page. The target is 1 for ink."""

    kept = 120_000

    def __init__(self, layout: Pyramid, generation: AnyGeneration, examples: Examples) -> None:
        coarse = context.INPUTS + (matching.INPUTS if generation.settings.sweeps else 0)
        widths = {"phase": coarse, "stripes": context.INPUTS + dictionary.INPUTS}
        super().__init__(layout, generation, _silent(widths), Workers(1))
        self._examples = examples

    def learn(self, prediction, values):
        part, uncertain = prediction.part, prediction.sorting.uncertain
        in_pass = (
            self._classes.active_count * (self._layout.geometry.height >> (self._pass.level + 1)) // self._pass.rows
        )
        in_page = 4 * in_pass << self._pass.level  # Detail crowds together at coarse levels.
        chosen = uncertain[self._examples.choose(len(uncertain), min(0.3, self.kept / (in_page + 1)))]
        inked = values[part.places[chosen], None] != self._paper
        self._examples.add(self.network_name(self._pass), self.describe(part, chosen), inked)
        super().learn(prediction, values)


class StripedWatcher(DocumentWatcher, StripedModel):
    kept = 300_000


class PhotoWatcher(PhotoModel):
    """Keeps a share of the samples. Targets are the residual and the scale in steps, and whether each candidate hit."""

    def __init__(self, layout: Pyramid, generation: AnyGeneration, examples: Examples) -> None:
        own = generation.settings.neighbours
        widths = {role: slot_count(own, channel) + SUMMARIES for channel, role in enumerate(ROLES)}
        super().__init__(layout, generation, _silent(widths), Workers(1))
        self._examples = examples

    def learn(self, prediction, values):
        share = min(0.8, 80_000 / self._layout.geometry.pixels)
        if len(chosen := self._examples.choose(len(values), share)):
            described, places = self.describe(prediction, pad(chosen))
            stats, truth = described.stats.transpose(1, 0, 2).reshape(STATS, -1), values[places]
            residual, scale = truth - stats[FORECAST] / 16, stats[SCALE] / 16
            targets = np.column_stack([residual, scale, *(stats[CANDIDATES : CANDIDATES + 4] == truth)])
            self._examples.add(network_name(self._pass), described.inputs, targets[: len(chosen)])
        super().learn(prediction, values)


def gather(watcher: type, generation: AnyGeneration, rasters: Iterable[Raster], random: Generator) -> Examples:
    """Walk through every raster with a watcher that does not adapt, and return what it kept."""
    examples, generation = Examples(random), replace(generation, adaptation=Adaptation())
    for raster in rasters:
        layout = generation.layout(geometry_of(raster))
        secrets = PageSecrets(random.bytes(32))
        cipher, values_of = Cipher(layout.stages, secrets), generation.module("owner").source(raster, layout, secrets)
        decoder = PageDecoder(
            Plan(generation, layout), cipher.shuffle, Workers(1), watcher(layout, generation, examples)
        )
        for stage in layout.stages:
            decoder.follow(stage, cipher.plaintext(stage, map(values_of, stage.passes)))
    return examples
