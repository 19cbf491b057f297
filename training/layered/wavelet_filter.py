"""Fitting the convolutional network that restores lossy pictures.

Examples come from the receiver's own code, which restores the coarser levels with the network as it then stands.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.layered.layouts.wavelet import restoration, transform
from blindpress.schemes.layered.layouts.wavelet.bands import STEPS_PER_OCTAVE, bands
from blindpress.schemes.layered.layouts.wavelet.coefficients import Coefficients
from blindpress.schemes.layered.layouts.wavelet.intervals import FRACTION_BITS, Intervals
from blindpress.schemes.layered.layouts.wavelet.layout import COSET_COUNT, Refinement
from blindpress.schemes.layered.nn.fixed import ONE
from blindpress.schemes.layered.nn.network import OUTPUTS, WEIGHT_BITS
from blindpress.schemes.layered.nn.weights import Weights
from training.restore.optimiser import Optimiser

_SIDE, _BATCH = 32, 8
_CROP = 256
_PICTURES_AT_ONCE = 48


class Network(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        sizes = itertools.pairwise([restoration.FEATURES, *widths, OUTPUTS])
        self.head, *body, self.tail = layers = [nn.Conv2d(*size, 3, padding=1, bias=False) for size in sizes]
        self.body = nn.ModuleList(body)
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight)
        with torch.no_grad():
            self.tail.weight.zero_()
            for layer in body:  # A deep stack with no shortcuts learns sooner if it starts near the identity.
                layer.weight.mul_(0.4).add_(0.8 * nn.init.dirac_(torch.empty_like(layer.weight)))
        self.to(memory_format=torch.channels_last)

    def forward(self, signal: Tensor) -> Tensor:
        for layer in self.head, *self.body:
            signal = layer(signal).relu_()
        return self.tail(signal)[:, :12]

    def rounded(self) -> dict[str, NDArray[np.int16]]:
        """Return the layers as `restoration.Restorer` takes them."""
        kernels = (layer.weight.detach().permute(2, 3, 1, 0) for layer in (self.head, *self.body, self.tail))
        scaled = ((each.flatten(1, 2) * 2**WEIGHT_BITS).round().clamp(-32767, 32767) for each in kernels)
        return {
            f"{restoration.NETWORK}.{depth}": each.short().contiguous().numpy() for depth, each in enumerate(scaled)
        }


class Watcher(restoration.Restorer):
    """Keeps tiles of features, of the errors that the outputs should equal, and of the weight of each channel."""

    truth: Coefficients
    tiles: list

    def filter(self, planes, cells, level, steps):
        wanted = self.truth.inside(level).copy()
        for plane in wanted:
            transform.synthesise(plane)
        errors = torch.tensor(((wanted << FRACTION_BITS) - planes) * (4 / steps[:, None, None]), dtype=torch.float32)
        # Decibels count the error that is removed against the error that there was.
        weight = 1 / (errors.square().mean().item() + 0.05)
        errors = functional.pixel_unshuffle(errors[:, : planes.shape[1] & -2, : planes.shape[2] & -2], 2)
        weights = torch.zeros(12, 1, 1)
        weights[: len(errors)] = weight / len(planes)
        errors = functional.pad(errors, (0, 0, 0, 0, 0, 12 - len(errors)))
        features = torch.tensor(restoration.describe(planes, cells.copy(), level, steps)[1:, 1:])
        for top, left in itertools.product(*(range(0, side - _SIDE + 1, _SIDE) for side in errors.shape[1:])):
            rows, columns = slice(top, top + _SIDE), slice(left, left + _SIDE)
            self.tiles.append((features[rows, columns], errors[:, rows, columns], weights))
        return super().filter(planes, cells, level, steps) if level else planes


def _cut_short(truth: Coefficients, random: Generator) -> tuple[Intervals, int]:
    """Return what a receiver knows at a random point of the layout, and its quantiser."""
    layout = truth.layout(PageSecrets(bytes(32)))
    quantiser = int(random.integers(5, 27)) + STEPS_PER_OCTAVE * (truth.geometry.depth - 8)
    intervals = Intervals(layout)
    for band in bands(truth.geometry):
        plane = min(max((quantiser - band.quantiser) // STEPS_PER_OCTAVE + 1, 0), layout.planes_of(band))
        least = abs(truth.of(band)) >> plane << plane
        intervals.of(band)[:] = np.where(
            least, np.sign(truth.of(band)) * (4 * least + (2 << plane) - 2), (2 << plane) - 1
        )
    if quantiser in layout.quantisers:
        begun = Refinement.of(
            quantiser, layout.quantisers[quantiser], range(2 * random.integers(1, COSET_COUNT // 2 + 1))
        )
        intervals.take(begun, truth.values(begun)[0][0].astype(np.uint16))
    return intervals, quantiser


def _crop(raster: Raster, random: Generator) -> Raster:
    """Turn a picture at random, cut whole tiles out of it, and now and then keep only its green."""
    samples = np.rot90(raster.samples[:: random.choice([1, -1])], random.integers(4))
    for _ in range(2):
        side = min(len(samples) // (2 * _SIDE) * 2 * _SIDE, _CROP)
        samples = samples[random.integers(len(samples) - side + 1) :][:side].swapaxes(0, 1)
    return Raster(samples[..., 1:2] if samples.shape[2] == 3 and random.random() < 0.25 else samples, raster.depth)


def _batches(rasters: Sequence[Raster], network: Network, random: Generator) -> Iterator[list[Tensor]]:
    shares = np.sqrt([raster.samples[..., 0].size for raster in rasters])
    while True:
        watcher = Watcher(Weights(network.rounded()), Workers(1))
        watcher.tiles = []
        for index in random.choice(len(rasters), _PICTURES_AT_ONCE, p=shares / shares.sum()):
            watcher.truth = Coefficients(_crop(rasters[index], random))
            watcher.picture(*_cut_short(watcher.truth, random))
        order = random.permutation(len(watcher.tiles))
        for chosen in order[: len(order) // _BATCH * _BATCH].reshape(-1, _BATCH):
            yield [torch.stack(part) for part in zip(*(watcher.tiles[index] for index in chosen), strict=True)]


def fit(network: Network, rasters: Sequence[Raster], steps: int, rate: float, random: Generator) -> None:
    """Train the network to remove squared error, at a rate that falls to zero."""
    optimiser, left = Optimiser(network), 1.0
    for step, (features, errors, weights) in enumerate(itertools.islice(_batches(rasters, network, random), steps)):
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            outputs = network(features.permute(0, 3, 1, 2) / ONE)
        before = (weights * errors.square()).mean()
        loss = (weights * (outputs - errors).square()).mean()
        optimiser.step(3 * loss, rate * min(1, (step + 1) / 100) * (1 - step / steps))
        left += ((loss / before).item() - left) / min(step + 1, 500)
        if (step + 1) % 500 == 0:
            print(f"step {step + 1}: {left:.4f} of the error is left", flush=True)
