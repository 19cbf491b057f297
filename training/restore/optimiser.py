"""Steps of a convolutional network."""

from torch import Tensor, nn

from training.muon import Muon


class Optimiser:
    """Steps a network whose first and last layers are named ``head`` and ``tail``."""

    def __init__(self, network: nn.Module) -> None:
        self._network, kernels, others = network, [], []
        for name, parameter in network.named_parameters():
            hidden = parameter.ndim == 4 and not name.startswith(("head", "tail"))
            (kernels if hidden else others).append(parameter)
        self._muon = Muon(kernels, others, 1, 1 / 8)

    def step(self, loss: Tensor, rate: float) -> None:
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        self._muon.step(rate)
