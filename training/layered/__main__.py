"""Gather examples, fit every network and write new model files into the package, beside the old."""

import argparse
import functools
import io
import tempfile
from pathlib import Path

import numpy as np
import torch

from blindpress.schemes.layered import generations
from blindpress.schemes.layered.layouts.pyramid.layout import DocumentPyramid, Pyramid
from blindpress.schemes.layered.layouts.pyramid.photographs.model import ROLES
from blindpress.schemes.layered.layouts.striped.layout import StripedPyramid
from blindpress.schemes.layered.nn import weights
from blindpress.schemes.layered.nn.network import WEIGHT_BITS
from training.layered import examples, fitting, pictures, wavelet

# For each model: the hidden widths of its networks, and their steps. Those of a photograph's later channels may differ.
RECIPES = {
    "documents-fast": ((32,), [12_000]),
    "documents-default": ((64, 32), [50_000]),
    "documents-max": ((256, 96), [20_000]),
    "photographs-fast": ((32,), [9_000, 4_500]),
    "photographs-default": ((128, 64, 32), [24_000, 12_000]),
    "photographs-max": ((320, 192, 96), [21_000, 22_000]),
}
# The model of stripes starts from that of documents. These are its steps for each phase, and for the coarser levels.
STRIPED_STEPS, COARSE_STEPS = (16_000, 10_000, 10_000), 3_000
MODELS = [*RECIPES, "stripes-default", "wavelet"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.layered", description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder that holds train/bilevel, train/books, train/grey and train/colour"
    )
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--work", type=Path, help="keep finished networks here, and resume from them")
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    with tempfile.TemporaryDirectory() as scratch:
        for model in arguments.models:
            train, folder = arguments.data / "train", (arguments.work or Path(scratch)) / model
            torch.manual_seed(0)
            recipe = {"stripes-default": build_stripes, "wavelet": wavelet.arrays}.get(
                model, functools.partial(build, model)
            )
            ship(model, recipe(train, folder))


def build(model: str, train: Path, folder: Path) -> dict:
    (kind, _, name), (hidden, steps) = model.partition("-"), RECIPES[model]
    generation = generations.current(name)[DocumentPyramid if kind == "documents" else Pyramid]
    random = np.random.default_rng(0)
    if kind == "documents":
        watcher, rasters, loss, arrays = examples.DocumentWatcher, pictures.documents, fitting.bit_loss, {}
    else:
        watcher, rasters, arrays = examples.PhotoWatcher, pictures.photographs, {"wrapped": fitting.wrapped_logistics()}
        loss = functools.partial(fitting.mixture_loss, logistics=generation.settings.logistics)
    for network, inputs, targets in examples.gather(watcher, generation, rasters(train, random), random).shuffled():
        layers = fitting.untrained(inputs.shape[1], hidden)
        fit = functools.partial(fitting.fit, inputs, targets, layers, loss, steps[network.startswith(ROLES[1:])])
        arrays |= fitting.resume(folder, network, fit)
    return arrays


def build_stripes(train: Path, folder: Path) -> dict:
    rows, random, arrays = generations.current("default"), np.random.default_rng(0), {}
    rasters = (raster for raster in pictures.documents(train, random) if StripedPyramid.takes(raster, "exact"))
    gathered = examples.gather(examples.StripedWatcher, rows[StripedPyramid], rasters, random)
    for network, inputs, targets in gathered.shuffled():
        first, *rest = weights.load(rows[DocumentPyramid].weights).layers(f"phase{network[-1]}")
        first = np.pad(first, ((0, inputs.shape[1] - len(first)), (0, 0)))
        layers = [torch.tensor(layer / 2**WEIGHT_BITS, dtype=torch.float32) for layer in (first, *rest)]
        steps = STRIPED_STEPS[int(network[-1])] if network.startswith("stripes") else COARSE_STEPS
        fit = functools.partial(fitting.fit, inputs, targets, layers, fitting.bit_loss, steps)
        arrays |= fitting.resume(folder, network, fit)
    return arrays


def ship(model: str, arrays: dict) -> None:
    np.savez_compressed(contents := io.BytesIO(), **arrays)
    stem = f"{model}-{weights.digest(contents.getvalue())}"
    (weights.FOLDER / f"{stem}.npz").write_bytes(contents.getvalue())
    print(f'to use it, add a row with weights="{stem}" to generations.py')


if __name__ == "__main__":
    main()
