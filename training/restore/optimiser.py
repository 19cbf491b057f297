"""Muon for the hidden convolutions, and Adam for the rest."""

import torch
from torch import Tensor, nn


def _as_matrix(kernel: Tensor) -> Tensor:
    """View a channels-last kernel as one row for each output channel."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


class Optimiser:
    """Steps a channels-last network whose first and last layers are named ``head`` and ``tail``."""

    def __init__(self, network: nn.Module) -> None:
        self.network, self.kernels, others = network, [], []
        for name, parameter in network.named_parameters():
            hidden = parameter.ndim == 4 and not name.startswith(("head", "tail"))
            (self.kernels if hidden else others).append(parameter)
        # PyTorch's Muon takes only matrices, so it gets views that share the kernels' memory.
        self.matrices = [_as_matrix(kernel.detach()) for kernel in self.kernels]
        self.muon = torch.optim.Muon(self.matrices, weight_decay=0.03, momentum=0.9, ns_steps=4)
        self.adam = torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)

    def step(self, loss: Tensor, rate: float) -> None:
        self.network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        for matrix, kernel in zip(self.matrices, self.kernels, strict=True):
            matrix.grad = _as_matrix(kernel.grad)
        self.muon.param_groups[0]["lr"], self.adam.param_groups[0]["lr"] = rate, rate / 8
        self.muon.step()
        self.adam.step()
