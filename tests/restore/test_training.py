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
    np.testing.assert_allclose(Network(folder / "network.onnx")(planes), expected, atol=1e-4)
    print(name, sum(weight.numel() for weight in network.parameters() if weight.ndim == 4))
"""


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs the 'train' extra")
def test_every_network_learns_and_exports_as_it_is(tmp_path):
    for name in "colour", "grey":
        (tmp_path / name).mkdir()
        Image.fromarray(samples.photograph(64, 64, colour=name == "colour")).save(tmp_path / name / "one.png")
    printed = run_python(SCRIPT, tmp_path, cwd=Path(__file__).parents[2])
    weights = {name: int(count) for name, count in map(str.split, printed.splitlines())}
    assert weights["vdsr"] == 9 * (2 * 64 + 18 * 64 * 64)
    assert weights["dncnn"] == 9 * (2 * 64 + 15 * 64 * 64)
