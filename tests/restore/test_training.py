import importlib.util
from pathlib import Path

import pytest
from PIL import Image
from support import run_python

from blindpress.lab import samples

SCRIPT = """
import sys
from pathlib import Path

import numpy as np
import torch

from blindpress.restore import Network
from training.restore.export import export
from training.restore.optimiser import Optimiser
from training.restore.patches import Patches
from training.restore.tasks import TASKS
from training.restore.train import as_batch

folder, random = Path(sys.argv[1]), np.random.default_rng(0)
torch.manual_seed(0)
torch.set_num_threads(1)
for name, task in TASKS.items():
    clean = Patches(folder, task.mode, 40, task.grey_share, random).draw()
    planes, network = task.degrade(clean, random), task.network().to(memory_format=torch.channels_last)
    optimiser, losses = Optimiser(network), []
    for _ in range(4):
        losses.append((network(as_batch([planes])) - as_batch([clean])).square().mean())
        optimiser.step(losses[-1], 3e-4)
    assert losses[-1] < losses[0], name
    export(network, folder / "network.onnx")
    expected = network(as_batch([planes]))[0].permute(1, 2, 0).detach()
    np.testing.assert_allclose(Network(folder / "network.onnx")(planes), expected, atol=2e-3)  # Weights are halved.
    print(name, sum(weight.numel() for weight in network.parameters() if weight.ndim == 4))
"""


WINOGRAD = """
import torch

from training.restore.winograd import Convolution

torch.manual_seed(0)
layer, features, errors = Convolution(16, 24), torch.randn(2, 16, 8, 12, requires_grad=True), torch.randn(2, 24, 8, 12)
found = []
for is_training in True, False:
    outputs = layer.train(is_training)(features)
    print(outputs.grad_fn.name())
    found.append([outputs, *torch.autograd.grad(outputs, [features, layer.weight, layer.bias], errors)])
torch.testing.assert_close(*found, atol=1e-3, rtol=0)
"""

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs the 'train' extra")


def test_winograd_gives_the_outputs_and_gradients_of_a_plain_convolution():
    assert run_python(WINOGRAD, cwd=Path(__file__).parents[2]).split() == ["_WinogradBackward", "ConvolutionBackward0"]


def test_every_network_learns_and_exports_as_it_is(tmp_path):
    for name in "colour", "grey":
        (tmp_path / name).mkdir()
        Image.fromarray(samples.photograph(64, 64, colour=name == "colour")).save(tmp_path / name / "one.png")
    printed = run_python(SCRIPT, tmp_path, cwd=Path(__file__).parents[2])
    weights = {name: int(count) for name, count in map(str.split, printed.splitlines())}
    assert weights["vdsr"] == 9 * (2 * 64 + 18 * 64 * 64)
    assert weights["dncnn"] == 9 * (2 * 64 + 15 * 64 * 64)
