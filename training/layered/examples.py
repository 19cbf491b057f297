"""Training examples, taken from the very walk through a page that encryption makes."""

import collections
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from blindpress.container.page import Geometry
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.layered.efforts import Effort, Tuning
from blindpress.schemes.layered.layout import PHASES, pyramid
from blindpress.schemes.layered.models import documents, photo_context
from blindpress.schemes.layered.models.documents import DocumentModel
from blindpress.schemes.layered.models.network import OUTPUTS
from blindpress.schemes.layered.models.photographs import ROLES, PhotoModel, network_name
from blindpress.schemes.layered.models.squads import fill_last
from blindpress.schemes.layered.models.template import slot_count
from blindpress.schemes.layered.models.weights import Weights
from blindpress.schemes.layered.shuffle import Shuffle, scatter
from blindpress.schemes.layered.traversal import Traversal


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
        for network, (input_count, target_count) in self._widths.items():
            inputs = np.memmap(self._files[f"{network}.inputs"], np.int16, "r").reshape(-1, input_count)
            targets = np.memmap(self._files[f"{network}.targets"], np.float32, "r").reshape(-1, target_count)
            order = self._random.permutation(len(targets))
            yield network, inputs.take(order, axis=0), targets.take(order, axis=0)


def _silent(widths: dict[str, int]) -> Weights:
    """Return networks that say nothing. No input depends on what they say, so they will do for gathering."""
    layers = {f"{name}{phase}.0": (width, OUTPUTS) for name, width in widths.items() for phase in range(len(PHASES))}
    arrays = {name: np.zeros(shape, np.int16) for name, shape in layers.items()}
    return Weights(arrays | {"wrapped": np.zeros(1, np.int32)})


class DocumentWatcher(DocumentModel):
    """Keeps about 120,000 busy pixels of a page. The target is 1 for ink."""

    def __init__(self, geometry: Geometry, effort: Effort, examples: Examples) -> None:
        untuned = replace(effort, documents=replace(effort.documents, tuning=Tuning(16)))
        super().__init__(geometry, _silent({"phase": documents.input_count(effort.documents)}), untuned, Workers(1))
        self._examples = examples

    def learn(self, prediction, values):
        part, busy = prediction.part, prediction.sorting.busy
        busy_in_page = 4 * self._regions.lively_count << self._pass.level  # Detail crowds together at coarse levels.
        chosen = busy[self._examples.choose(len(busy), min(0.3, 120_000 / (busy_in_page + 1)))]
        inked = values[part.places[chosen], None] != self._paper
        self._examples.add(f"phase{self._pass.phase}", self.describe(part, chosen), inked)
        super().learn(prediction, values)


class PhotoWatcher(PhotoModel):
    """Keeps a share of the samples. Targets are the miss and the scale in steps, and whether each guess hit."""

    def __init__(self, geometry: Geometry, effort: Effort, examples: Examples) -> None:
        own = effort.photographs.neighbours
        widths = {role: slot_count(own, channel) + photo_context.SUMMARIES for channel, role in enumerate(ROLES)}
        untuned = replace(effort.photographs, tuning=Tuning(effort.photographs.tuning.parts))
        super().__init__(geometry, _silent(widths), replace(effort, photographs=untuned), Workers(1))
        self._examples = examples

    def learn(self, prediction, values):
        share = min(0.8, 80_000 / self._geometry.pixels)
        if len(chosen := self._examples.choose(len(values), share)):
            described, places = self.describe(prediction, fill_last(chosen))
            facts, truth = described.facts.transpose(1, 0, 2).reshape(photo_context.FACTS, -1), values[places]
            miss, scale = truth - facts[photo_context.FORECAST] / 16, facts[photo_context.SCALE] / 16
            targets = np.column_stack([miss, scale, *(facts[photo_context.GUESSES : photo_context.KEYS] == truth)])
            self._examples.add(network_name(self._pass), described.inputs, targets[: len(chosen)])
        super().learn(prediction, values)


def gather(watcher: type, effort: Effort, rasters: Iterable[Raster], random: Generator) -> Examples:
    """Walk through every raster with a watcher, and return what it kept."""
    examples, workers = Examples(random), Workers(1)
    for raster in rasters:
        geometry = Geometry(*raster.samples.shape, raster.depth)
        stream = np.frombuffer(random.bytes(2 * geometry.pixels), np.uint8)
        shuffle = Shuffle(lambda size, offset, stream=stream: stream[offset : offset + size], geometry.pixels)
        traversal = Traversal(watcher(geometry, effort, examples), shuffle, workers)
        for current in (one for stage in pyramid(geometry) for one in stage.passes):
            truth = np.empty(current.size, np.uint16)
            scatter(raster.samples[current.lattice()], shuffle.slots(current.size), truth)
            traversal.run(
                current, lambda one, at, _, truth=truth: truth[one.codewords[at].start : one.codewords[at].stop]
            )
    return examples
