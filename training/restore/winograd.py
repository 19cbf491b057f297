r"""3 x 3 convolutions for training on a processor, by Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, 2016).

.. math:: Y = A^T \left[ (G g G^T) \odot (B^T d B) \right] A

gives 4 x 4 outputs from a 6 x 6 window :math:`d` and a kernel :math:`g`, with a quarter of the multiplications.
"""

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Floats = NDArray[np.float32]

_POINTS = np.array([0, 1, -1, 2, -0.5])
_A = np.vstack([np.vander(_POINTS, 4, increasing=True), np.eye(4)[3]]).astype(np.float32)
_G = np.vstack([np.vander(_POINTS, 3, increasing=True), np.eye(3)[2]])
_BT = np.linalg.inv(np.vstack([np.vander(_POINTS, 6, increasing=True), np.eye(6)[5]])).T.astype(np.float32, order="C")
_GG = np.kron(_G, _G).astype(np.float32)
_PADDED_A = np.pad(_A, ((0, 0), (1, 1)))


class Convolution(nn.Conv2d):
    """Takes the short cut while it trains in float32, on sides that are multiples of 4."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        suits = min(self.in_channels, self.out_channels) >= 16 and not any(side % 4 for side in features.shape[2:])
        if not (self.training and suits) or torch.is_autocast_enabled("cpu"):
            return super().forward(features)
        return _Winograd.apply(features, self.weight, self.bias)


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(context, features: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.kernel, context.tiles = weight.detach().permute(2, 3, 1, 0).numpy(), _tiles(_BT, features)
        return _picture(context.tiles @ _lifted(context.kernel), features.shape).add_(bias[:, None, None])

    @staticmethod
    def backward(context, errors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        products = context.tiles.swapaxes(1, 2) @ _tiles(_PADDED_A, errors)
        by_kernel = torch.from_numpy((_GG.T @ products.reshape(36, -1)).reshape(context.kernel.shape))
        by_features = _picture(_tiles(_BT, errors) @ _lifted(context.kernel[::-1, ::-1].swapaxes(2, 3)), errors.shape)
        return by_features, by_kernel.permute(3, 2, 0, 1), errors.permute(0, 2, 3, 1).flatten(0, 2).sum(0)


def _lifted(kernel: Floats) -> Floats:
    return (_GG @ kernel.reshape(9, -1)).reshape(36, *kernel.shape[2:])


def _tiles(matrix: Floats, picture: Tensor) -> Floats:
    """Transform every window, giving (36, tiles, channels)."""
    batch, channels, height, width = picture.shape
    across = _spread(matrix, picture.detach().permute(0, 2, 3, 1).contiguous().numpy().reshape(-1, width, channels))
    return _spread(matrix, across.reshape(6 * batch, height, -1)).reshape(36, -1, channels)


def _picture(tiles: Floats, shape: tuple[int, ...]) -> Tensor:
    batch, _, height, width = shape
    picture = _gather(_gather(tiles.reshape(6, 6 * batch, height // 4, -1)).reshape(6, batch * height, width // 4, -1))
    return torch.from_numpy(picture.reshape(batch, height, width, -1).transpose(0, 3, 1, 2))


@numba.njit(fastmath=True, cache=True)
def _spread(matrix: Floats, lines: Floats) -> Floats:
    """Map (outer, length, inner) to (6, outer, length / 4, inner), by windows that begin one place early."""
    outer, length, inner = lines.shape
    result, zeros = np.empty((6, outer, length // 4, inner), np.float32), np.zeros(inner, np.float32)
    for line in range(outer):
        for at in range(0, length, 4):
            a, f = lines[line, at - 1] if at else zeros, lines[line, at + 4] if at + 4 < length else zeros
            b, c, d, e = lines[line, at], lines[line, at + 1], lines[line, at + 2], lines[line, at + 3]
            for row in range(6):
                _combine(matrix[row], a, b, c, d, e, f, result[row, line, at // 4])
    return result


@numba.njit(fastmath=True, cache=True)
def _gather(tiles: Floats) -> Floats:
    """Map (6, outer, count, inner) to (outer, 4 count, inner)."""
    _, outer, count, inner = tiles.shape
    result, matrix = np.empty((outer, 4 * count, inner), np.float32), _A.T.copy()
    for line in range(outer):
        for at in range(count):
            a, b, c = tiles[0, line, at], tiles[1, line, at], tiles[2, line, at]
            d, e, f = tiles[3, line, at], tiles[4, line, at], tiles[5, line, at]
            for row in range(4):
                _combine(matrix[row], a, b, c, d, e, f, result[line, 4 * at + row])
    return result


@numba.njit(fastmath=True, forceinline=True, _nrt=False)
def _combine(weights: Floats, a: Floats, b: Floats, c: Floats, d: Floats, e: Floats, f: Floats, total: Floats) -> None:
    u, v, w, x, y, z = weights[0], weights[1], weights[2], weights[3], weights[4], weights[5]
    for i in range(len(total)):
        total[i] = u * a[i] + v * b[i] + w * c[i] + x * d[i] + y * e[i] + z * f[i]
