"""Write a checkpoint as ONNX: ``python -m training.restore.export TASK CHECKPOINT -o FILE``."""

import argparse
import io
from pathlib import Path

import numpy as np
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
    facts = (name for name in ("margin", "stride", "sigma") if hasattr(network, name))
    onnx.helper.set_model_props(model, {name: str(getattr(network, name)) for name in facts})
    onnx.save(_in_half_precision(model), path)


def _in_half_precision(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store the weights in half the room. ONNX Runtime widens them once, as it loads the file."""
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT:
            name, halves = weights.name, onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(halves, f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    trained = TASKS[arguments.task].network()
    trained.load_state_dict(torch.load(arguments.checkpoint))
    export(trained, arguments.output)
