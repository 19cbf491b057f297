"""VDSR (Kim, Lee and Lee, CVPR 2016) and DnCNN (Zhang et al., IEEE TIP 2017): the networks of Deep-NC.

Once DnCNN's batch normalisation is folded into its convolutions, they differ only in depth. They are trained in that
form, from near the identity, and the first layer repeats the picture's edge rather than padding it with black.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.restore.networks import GAIN, convolution, zeroed

WIDTH = 64


class Plain(nn.Module):
    """A stack of `margin` convolutions that corrects a grey picture. Detail is `sharpness` times as quick to learn."""

    inputs, stride = 1, 1
    margin: int
    sharpness: float

    def __init__(self) -> None:
        super().__init__()
        self.head, self.tail, self.body = nn.Conv2d(1, WIDTH, 3), zeroed(convolution(WIDTH, 1)), nn.Sequential()
        nn.init.zeros_(self.head.bias)
        for _ in range(self.margin - 2):
            layer = zeroed(convolution(WIDTH, WIDTH))
            with torch.no_grad():
                nn.init.dirac_(layer.weight).mul_(0.93).add_(torch.randn_like(layer.weight), alpha=0.015)
            self.body.extend([layer, nn.ReLU(True)])

    def forward(self, picture: Tensor) -> Tensor:
        kernel = self.head.weight + self.sharpness * (self.head.weight - self.head.weight.mean((2, 3), keepdim=True))
        features = functional.conv2d(functional.pad(picture - 0.5, (1, 1, 1, 1), "replicate"), kernel, self.head.bias)
        return picture + self.tail(self.body(features.relu_())) * GAIN**-2


class VDSR(Plain):
    """Is given a bicubic enlargement."""

    margin, sharpness = 20, 32


class DnCNN(Plain):
    """Is given noise of one strength."""

    margin, sharpness, sigma = 17, 3, 25 / 255
