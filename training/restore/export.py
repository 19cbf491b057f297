"""Write a checkpoint as ONNX: ``python -m training.restore.export TASK CHECKPOINT -o FILE``."""

import argparse
import io
from pathlib import Path

import onnx
import torch
from torch import nn

from training.restore.tasks import TASKS


def export(network: nn.Module, path: Path) -> None:
    """Write a network in the form that `blindpress.restore.Network` describes."""
    buffer = io.BytesIO()
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, network.inputs, 32, 32),),
        buffer,
        input_names=["planes"],
        output_names=["picture"],
        dynamic_axes={"planes": {2: "height", 3: "width"}, "picture": {2: "rows", 3: "columns"}},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, {"margin": str(network.margin), "stride": str(network.stride)})
    onnx.save(model, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    trained = TASKS[arguments.task].network()
    trained.load_state_dict(torch.load(arguments.checkpoint))
    export(trained, arguments.output)
