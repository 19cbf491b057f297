"""VDSR and DnCNN as their papers define them: the networks of Deep-NC, and the peers of the speed benchmark."""

from torch import Tensor, nn

from training.restore.networks import convolution

WIDTH = 64


class VDSR(nn.Module):
    """Twenty layers that correct a bicubic enlargement of the luma (Kim, Lee and Lee, CVPR 2016)."""

    inputs, stride, margin = 1, 1, 20

    def __init__(self) -> None:
        super().__init__()
        self.head, self.tail = convolution(1, WIDTH), convolution(WIDTH, 1)
        self.body = nn.Sequential(*(layer for _ in range(18) for layer in (convolution(WIDTH, WIDTH), nn.ReLU(True))))
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                nn.init.zeros_(layer.bias)

    def forward(self, enlarged: Tensor) -> Tensor:
        return enlarged + self.tail(self.body(self.head(enlarged).relu_()))


class DnCNN(nn.Module):
    """Seventeen layers with batch normalisation that predict the noise (Zhang et al., IEEE TIP 2017)."""

    inputs, stride, margin = 1, 1, 17

    def __init__(self) -> None:
        super().__init__()
        self.head, self.tail = convolution(1, WIDTH), convolution(WIDTH, 1)
        self.body = nn.Sequential()
        for _ in range(15):
            self.body.extend([nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False), nn.BatchNorm2d(WIDTH), nn.ReLU(True)])

    def forward(self, noisy: Tensor) -> Tensor:
        return noisy - self.tail(self.body(self.head(noisy).relu_()))
