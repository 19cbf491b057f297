"""The optimiser of every network: Muon (Jordan, 2024) for the hidden layers, and Adam for the rest.

PyTorch's own Muon works in bfloat16, which is many times slower on a processor that lacks it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor


class Muon:
    """Steps `hidden` weights, whose first axis is one side of their matrix, at `rate`, and `others` at `adam_rate`."""

    def __init__(
        self, hidden: Sequence[Tensor], others: Sequence[Tensor], rate: float, adam_rate: float, decay: float = 0.03
    ) -> None:
        self._hidden, self._momenta = hidden, [torch.zeros_like(each) for each in hidden]
        self._adam = torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)
        self._rate, self._adam_rate, self._decay = rate, adam_rate, decay

    @torch.no_grad()
    def step(self, pace: float) -> None:
        """Use up the gradients, at a share `pace` of the rates."""
        self._adam.param_groups[0]["lr"] = self._adam_rate * pace
        self._adam.step()
        self._adam.zero_grad()
        for weights, momentum in zip(self._hidden, self._momenta, strict=True):
            direction = _orthogonal(weights.grad.lerp(momentum.lerp_(weights.grad, 0.08), 0.92).flatten(1))
            weights.mul_(1 - self._decay * self._rate * pace).sub_(
                direction.view(weights.shape), alpha=self._rate * pace
            )
            weights.grad = None


def _orthogonal(matrix: Tensor) -> Tensor:
    """Bring the singular values near to 1 by Newton-Schulz steps, which are taken on the smaller Gram matrix."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    gram, whole = matrix @ matrix.T, torch.eye(len(matrix))
    for _ in range(4):
        step = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        step.diagonal().add_(3.4445)
        gram, whole = step @ gram @ step, step @ whole
    return (whole @ matrix).contiguous()
