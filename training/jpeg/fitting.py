"""Fitting one network in floating point, and rounding it to the integers that ship."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from blindpress.schemes.layered.layouts.jpeg import densities
from blindpress.schemes.layered.layouts.jpeg.features import INPUTS, SHARED_INPUTS
from blindpress.schemes.layered.layouts.jpeg.layout import WIDEST_BAND
from blindpress.schemes.layered.nn.fixed import ONE
from blindpress.schemes.layered.nn.network import OUTPUTS
from training.jpeg.tables import TAIL
from training.layered.fitting import rounded, untrained
from training.muon import Muon

_BATCH = 2048
_SHAPES = -densities.LOGISTIC / 2, (densities.SHAPES - 1 - densities.LOGISTIC) / 2
_BLURRED = slice(SHARED_INPUTS, SHARED_INPUTS + WIDEST_BAND + 3)  # Sharp, these inputs would name the picture.


def code_length(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return the bits for a block, and a penalty on outputs that are out of range. Both have shape (4, n, blocks)."""
    (log_width, shape, first_gate, second_gate), (value, first, second, fineness) = outputs, targets
    miss = (value - (first_gate + 0.5) * first - (second_gate + 0.5) * second).abs()
    log_width = log_width + fineness
    held_width, held_shape = log_width.clamp(densities.NARROWEST, 12), shape.clamp(*_SHAPES)
    edges = torch.stack([0.5 - miss, -0.5 - miss]) * torch.exp(held_width * -np.log(2))
    stretch = torch.exp(torch.log(1 + edges * edges / 4) * (held_shape * (2 * densities.KAPPA_STEP)))
    upper, lower = torch.sigmoid(edges * stretch)
    bits = -torch.log2(upper - lower + TAIL / (1 + miss.detach() ** 2)).sum(0).mean()
    return bits, 0.003 * ((log_width - held_width) ** 2 + (shape - held_shape) ** 2).sum(0).mean()


def fit(examples: NDArray, frequencies: int, hidden: Sequence[int], steps: int) -> list[NDArray[np.int16]]:
    """Train a network, at rates that decay to zero."""
    *body, head = untrained(INPUTS, hidden)
    head, random = head[:, : 4 * frequencies].clone().requires_grad_(), np.random.default_rng(0)
    muon = Muon([layer.requires_grad_() for layer in body], [head], 0.02, 0.004)
    examples, recent = examples.take(random.permutation(len(examples))), 0.0
    inputs = torch.from_numpy(examples["inputs"].copy())
    targets = torch.from_numpy(examples["targets"][:, :, :frequencies].transpose(1, 2, 0).copy())
    blur = 0.06 * torch.randn(_BATCH, _BLURRED.stop - _BLURRED.start)
    for step in range(steps):
        batch = slice(start := int(random.integers(max(len(inputs) - _BATCH, 1))), start + _BATCH)
        signal = inputs[batch].float().mul_(1 / ONE)
        signal[:, _BLURRED] += blur[: len(signal)] * (signal[:, _BLURRED] != 0)
        for layer in body:
            signal = (signal @ layer).relu_()
        bits, penalty = code_length((head.T @ signal.T).unflatten(0, (4, -1)), targets[..., batch].float())
        (bits + penalty).backward()
        muon.step(min(1, (step + 1) / 50) * (1 - step / steps))
        recent += (bits.item() - recent) / min(step + 1, 300)
    print(f"{len(inputs):,} examples, {recent:.4f} bits each", flush=True)
    padded = torch.nn.functional.pad(head.unflatten(1, (4, -1)), (0, OUTPUTS // 4 - frequencies)).flatten(1)
    return rounded([*body, padded])
