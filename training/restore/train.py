"""Train one network for a given CPU time: ``python -m training.restore.train TASK DATA/train -o CHECKPOINT``."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from blindpress.restore.bicubic import Floats
from training.restore.optimiser import Optimiser
from training.restore.patches import Patches
from training.restore.tasks import TASKS

WARM_UP_STEPS = 50
REPORT_STEPS = 500
LAST_TRUTH = 0.6  # With a teacher, the truth's share of the target grows from nothing to this.


def as_batch(pictures: list[Floats]) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2)


def warm_start(network: nn.Module, checkpoint: Path) -> None:
    """Start from a checkpoint. Any further inputs are at first ignored, and any further blocks do nothing."""
    weights = torch.load(checkpoint)
    extra = network.inputs - weights["head.weight"].shape[1]
    weights["head.weight"] = nn.functional.pad(weights["head.weight"], (0, 0, 0, 0, 0, extra))
    network.load_state_dict(network.state_dict() | weights)


def train(arguments: argparse.Namespace) -> None:
    task, random = TASKS[arguments.task], np.random.default_rng(arguments.seed)
    torch.manual_seed(arguments.seed)
    patches = Patches(arguments.train, task.mode, task.side, task.grey_share, random)
    network = task.network().to(memory_format=torch.channels_last)
    if arguments.start:
        warm_start(network, arguments.start)
    optimiser, losses, began = Optimiser(network), [], time.process_time()
    while (remaining := 1 - (time.process_time() - began) / (60 * arguments.minutes)) > 0:
        clean = [patches.draw() for _ in range(task.batch)]
        planes = [task.degrade(patch, random) for patch in clean]
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            restored, wanted = network(as_batch(planes)), as_batch(clean)
        if task.teacher:
            wanted = as_batch(list(map(task.teacher, clean, planes))).lerp(wanted, LAST_TRUTH * (1 - remaining))
        # The mean of each patch's PSNR, so that faint noise counts as much as strong noise.
        loss = ((restored - wanted).square().mean((1, 2, 3)) + 2e-4).log().mean()
        losses.append(loss.item())
        optimiser.step(loss, arguments.rate * min(len(losses) / WARM_UP_STEPS, remaining))
        if len(losses) % REPORT_STEPS == 0:
            print(f"step {len(losses)}: loss {np.mean(losses[-REPORT_STEPS:]):.4f}, {remaining:.0%} left", flush=True)
            torch.save(network.state_dict(), arguments.output)
    torch.save(network.state_dict(), arguments.output)
    print(f"{len(losses)} steps")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("train", type=Path, help="the folder that holds colour/ and grey/")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=10, help="CPU time, over which the rate falls to zero")
    parser.add_argument("--rate", type=float, default=0.01)
    parser.add_argument("--start", type=Path, help="a checkpoint to start from")
    parser.add_argument("--seed", type=int, default=0)
    train(parser.parse_args())
