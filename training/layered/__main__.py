"""Gather examples, fit every network and write the model files into the package."""

import argparse
import functools
import io
import tempfile
from pathlib import Path

import numpy as np
import torch

from blindpress.schemes.layered import catalogue
from blindpress.schemes.layered.efforts import EFFORTS
from blindpress.schemes.layered.models.photographs import ROLES
from training.layered import examples, fitting, pictures, wavelet

# Hidden widths and steps of each network, for each model.
RECIPES = {
    "documents-fast": ((32,), 12_000),
    "documents-default": ((64, 32), 50_000),
    "documents-max": ((256, 96), 20_000),
    "photographs-fast": ((32,), 9_000),
    "photographs-default": ((128, 64, 32), 24_000),
    "photographs-max": ((320, 192, 96), 21_000),
}
MODELS = [*RECIPES, "wavelet"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.layered", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds train/bilevel, train/grey and train/colour")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--work", type=Path, help="keep examples and finished networks here, and resume from them")
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    with tempfile.TemporaryDirectory() as scratch:
        for model in arguments.models:
            train = arguments.data / "train"
            ship(
                model,
                build(model, train, arguments.work or Path(scratch)) if model in RECIPES else wavelet.arrays(train),
            )


def build(model: str, train: Path, work: Path) -> dict:
    (kind, _, name), folder, (hidden, steps) = model.partition("-"), work / model, RECIPES[model]
    effort, random = EFFORTS[name], np.random.default_rng(0)
    if kind == "documents":
        watcher, rasters, loss, arrays = examples.DocumentWatcher, pictures.documents, fitting.bit_loss, {}
    else:
        watcher, rasters, arrays = examples.PhotoWatcher, pictures.photographs, {"wrapped": fitting.wrapped_logistics()}
        loss = functools.partial(fitting.mixture_loss, logistics=effort.photographs.logistics)
    if not folder.exists():
        gathered = examples.gather(watcher, effort, rasters(train, random), random)
        folder.mkdir(parents=True)
        for part, rows in gathered.shuffled():
            np.save(folder / f"{part}.npy", rows)

    for network in sorted(path.name.partition(".")[0] for path in folder.glob("*.inputs.npy")):
        checkpoint = folder / f"{network}.npz"
        if not checkpoint.exists():
            print(model, network, end=": ", flush=True)
            torch.manual_seed(0)
            inputs, targets = (np.load(folder / f"{network}.{part}.npy", "r") for part in ("inputs", "targets"))
            # Tuning on the page itself does most for the later channels, so they need less training.
            is_later = network.startswith(ROLES[1:])
            layers = fitting.fit(inputs, targets, hidden, loss, steps // 2 if is_later else steps)
            np.savez(checkpoint, **{f"{network}.{depth}": layer for depth, layer in enumerate(layers)})
        arrays |= np.load(checkpoint)
    return arrays


def ship(model: str, arrays: dict) -> None:
    np.savez_compressed(contents := io.BytesIO(), **arrays)
    for previous in catalogue.FOLDER.glob(f"{model}-*.npz"):
        previous.unlink()
    catalogue.path(model, catalogue.digest(contents.getvalue())).write_bytes(contents.getvalue())


if __name__ == "__main__":
    main()
