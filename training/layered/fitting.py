"""Fitting one network in floating point, and rounding it to the integers that ship."""

import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from blindpress.schemes.layered.nn import mixture
from blindpress.schemes.layered.nn.fixed import ONE
from blindpress.schemes.layered.nn.network import OUTPUTS, WEIGHT_BITS

Loss = Callable[[Tensor, Tensor], Tensor]
_BATCH = 4096
_LN2 = math.log(2)


def bit_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the bits spent on each pixel, when the first output is the base-2 log-odds of the first target."""
    return functional.binary_cross_entropy_with_logits(outputs[0] * _LN2, targets[0]) / _LN2


def mixture_loss(outputs: Tensor, targets: Tensor, logistics: int) -> Tensor:
    """Return the bits spent on each sample under the distribution of `mixture`."""
    miss, scale, hits = targets[0], targets[1], targets[2:]
    log_weights, spikes, means, log_widths = outputs.unflatten(0, (4, 4))
    weights = torch.softmax(torch.cat([log_weights[:logistics], spikes]) * _LN2, 0)
    distance = (miss - means[:logistics] * scale).abs()
    width = scale * torch.exp2(log_widths[:logistics].clamp(max=8)) + 2.0**-12
    width = width.clamp(min=2.0**mixture.NARROWEST)
    bins = torch.sigmoid((0.5 - distance) / width) - torch.sigmoid((-0.5 - distance) / width)
    return -torch.log2((weights * torch.cat([bins, hits])).sum(0) + 2.0**-22).mean()


def wrapped_logistics() -> NDArray[np.int32]:
    """Tabulate the masses that `mixture` looks up."""
    table = np.zeros((mixture.TABLE_ROWS, mixture.ROW_LENGTH, 2), "<u2")
    for row, bits in itertools.product(range(mixture.TABLE_ROWS), range(mixture.TABLE_BITS + 1)):
        width = 2 ** (mixture.NARROWEST + row / 8)
        distances = np.arange((2 << bits) + 1)[:, None, None] / 8 + [[0], [2**bits / 2]] + np.arange(-512, 513, 2**bits)
        masses = (np.tanh((distances + 0.5) / (2 * width)) - np.tanh((distances - 0.5) / (2 * width))).sum(2) / 2
        table[row, 4 << bits : (6 << bits) + 1] = np.rint(masses * 65535)
    return table.view("<i4")[..., 0]


def resume(folder: Path, network: str, train: Callable[[], list[NDArray[np.int16]]]) -> dict[str, NDArray[np.int16]]:
    """Return the named layers of a network from its checkpoint in `folder`, training it first if there is none."""
    checkpoint = folder / f"{network}.npz"
    if not checkpoint.exists():
        print(folder.name, network, end=": ", flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(0)
        np.savez(checkpoint, **{f"{network}.{depth}": layer for depth, layer in enumerate(train())})
    return dict(np.load(checkpoint))


def fit(inputs: NDArray, targets: NDArray, hidden: Sequence[int], loss_of: Loss, steps: int) -> list[NDArray[np.int16]]:
    """Train a network on shuffled examples: Muon for the hidden layers, Adam for the last, both decaying to zero."""
    widths = [inputs.shape[1], *hidden, OUTPUTS]
    layers = [torch.randn(before, after) / before**0.5 for before, after in itertools.pairwise(widths)]
    layers[-1] *= 0.1
    for layer in layers:
        layer.requires_grad_()
    muon = torch.optim.Muon(layers[:-1], weight_decay=0.02, momentum=0.93, ns_steps=4)
    adam = torch.optim.Adam(layers[-1:], betas=(0.9, 0.99), fused=True)
    # bfloat16 is several times faster where the processor has it, and many times slower where not.
    precision = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    recent = 0.0
    for step in range(steps):
        start = int(torch.randint(len(inputs) - _BATCH, ()))
        signal = torch.tensor(inputs[start : start + _BATCH]).to(precision)
        for depth, layer in enumerate(layers[:-1]):
            signal = (signal @ (layer if depth else layer / ONE).to(precision)).relu_()
        outputs = (layers[-1].T[:16].to(precision) @ signal.T).float()
        loss = loss_of(outputs, torch.tensor(targets[start : start + _BATCH]).T.contiguous())
        muon.zero_grad()
        adam.zero_grad()
        loss.backward()
        pace = min(1, (step + 1) / 100) * (1 - step / steps)
        muon.param_groups[0]["lr"], adam.param_groups[0]["lr"] = 0.015 * pace, 0.004 * pace
        muon.step()
        adam.step()
        recent += (loss.item() - recent) / min(step + 1, 300)
    print(f"{len(inputs):,} examples, {recent:.4f} bits each", flush=True)
    with torch.no_grad():
        layers[-1][:, 16:] = 0
        return [(layer * 2**WEIGHT_BITS).round().clamp(-32767, 32767).short().numpy() for layer in layers]
