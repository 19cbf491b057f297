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
from training.muon import Muon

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
        np.savez(checkpoint, **{f"{network}.{depth}": layer for depth, layer in enumerate(train())})
    return dict(np.load(checkpoint))


def untrained(inputs: int, hidden: Sequence[int]) -> list[Tensor]:
    layers = [torch.randn(*shape) / shape[0] ** 0.5 for shape in itertools.pairwise([inputs, *hidden, OUTPUTS])]
    return [*layers[:-1], 0.1 * layers[-1]]


def rounded(layers: Sequence[Tensor]) -> list[NDArray[np.int16]]:
    return [(layer.detach() * 2**WEIGHT_BITS).round().clamp(-32767, 32767).short().numpy() for layer in layers]


def fit(inputs: NDArray, targets: NDArray, layers: list[Tensor], loss_of: Loss, steps: int) -> list[NDArray[np.int16]]:
    """Train a network on shuffled examples, at rates that decay to zero."""
    *body, head = (layer.requires_grad_() for layer in layers)
    muon, recent = Muon(body, [head], 0.015, 0.004, decay=0.02), 0.0
    # bfloat16 is several times faster where the processor has it, and many times slower where not.
    precision = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    for step in range(steps):
        start = int(torch.randint(len(inputs) - _BATCH, ()))
        signal = torch.tensor(inputs[start : start + _BATCH]).to(precision)
        for depth, layer in enumerate(body):
            signal = (signal @ (layer if depth else layer / ONE).to(precision)).relu_()
        outputs = (head.T[:16].to(precision) @ signal.T).float()
        loss = loss_of(outputs, torch.tensor(targets[start : start + _BATCH]).T.contiguous())
        loss.backward()
        muon.step(min(1, (step + 1) / 100) * (1 - step / steps))
        recent += (loss.item() - recent) / min(step + 1, 1000)
    print(f"{len(inputs):,} examples, {recent:.4f} bits each", flush=True)
    return rounded([*body, functional.pad(head[:, :16], (0, OUTPUTS - 16))])
