"""The compact networks that blindpress ships.

Both do nearly all their work below the output's resolution, and use only 3x3 convolutions, ReLU and sums, which
ONNX Runtime fuses. Inputs have the picture in their first channels, from 0 to 1, and side information after it.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from blindpress.restore import bicubic
from training.restore.winograd import Convolution

# Centres and stretches the input to about unit variance. The residual is shrunk by as much.
GAIN = 4.0


def convolution(inputs: int, outputs: int) -> nn.Conv2d:
    return Convolution(inputs, outputs)


def zeroed(layer: nn.Conv2d) -> nn.Conv2d:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Block(nn.Module):
    """A residual block without normalisation (Lim et al., 2017), which starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = convolution(width, width), zeroed(convolution(width, width))

    def forward(self, features: Tensor) -> Tensor:
        return self.second(self.first(features).relu_()).add_(features)


def blocks(width: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(Block(width) for _ in range(count)))


def bicubic_kernel(scale: int) -> Tensor:
    """Return bicubic enlargement of RGB as a 5x5 convolution, to be followed by a pixel shuffle."""
    impulse = np.zeros((9, 9, 1), np.float32)
    impulse[4, 4] = 1
    response = bicubic.enlarge(impulse, scale)[2 * scale : 7 * scale, 2 * scale : 7 * scale, 0]
    phases = functional.pixel_unshuffle(torch.from_numpy(response)[None], scale).flip(1, 2)
    return torch.einsum("oi,pyx->opiyx", torch.eye(3), phases).flatten(0, 1)


class Upscaler(nn.Module):
    """Enlarges RGB four times, as a correction to bicubic enlargement."""

    scale, stride, margin = 4, 1, 18

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.inputs = inputs
        self.head = convolution(inputs, 48)
        self.body = blocks(48, 8)
        self.tail = zeroed(convolution(48, 3 * self.scale**2))
        self.register_buffer("kernel", bicubic_kernel(self.scale), persistent=False)

    def forward(self, planes: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            smooth = functional.conv2d(functional.pad(planes[:, :3], (2, 2, 2, 2), "replicate"), self.kernel)
        detail = self.tail(self.body(self.head((planes - 0.5) * GAIN)))
        return functional.pixel_shuffle(smooth + detail * GAIN**-2, self.scale)


class Denoiser(nn.Module):
    """A grey U-Net at a half and a quarter of the size, told the noise level as FFDNet is (Zhang et al., 2018)."""

    inputs, stride, margin = 2, 4, 76

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Conv2d(self.inputs, 48, 6, stride=2, padding=2)
        self.encoder = blocks(48, 3)
        self.coarse = nn.Sequential(
            nn.Conv2d(48, 64, 2, stride=2), blocks(64, 5), nn.Conv2d(64, 4 * 48, 1), nn.PixelShuffle(2)
        )
        self.decoder = blocks(48, 4)
        self.tail = zeroed(convolution(48, 4))

    def forward(self, planes: Tensor) -> Tensor:
        noisy, sigma = planes[:, :1], planes[:, 1:]
        features = self.encoder(self.head(torch.cat([noisy - 0.5, sigma], 1) * GAIN))
        noise = functional.pixel_shuffle(self.tail(self.decoder(features + self.coarse(features))), 2)
        # Predicting noise of unit variance makes the network the identity on a clean picture.
        return noisy - sigma * noise
