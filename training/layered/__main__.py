"""Gather examples, fit every network and write the model files into the package."""

import argparse
import io
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from blindpress.schemes.layered import catalogue
from blindpress.schemes.layered.efforts import EFFORTS
from training.layered import examples, fitting, pictures, wavelet


@dataclass(frozen=True)
class Subject:
    """Where the examples for one kind of page come from, and how they are scored."""

    pictures: Callable
    watcher: type
    loss: fitting.Loss
    tables: Callable[[], dict] = dict


SUBJECTS = {
    "documents": Subject(pictures.documents, examples.DocumentWatcher, fitting.bit_loss),
    "photographs": Subject(
        pictures.photographs,
        examples.PhotoWatcher,
        fitting.mixture_loss,
        lambda: {"wrapped": fitting.wrapped_logistics()},
    ),
}
# Hidden widths and steps of each network, for each model.
RECIPES = {
    "documents-fast": ((32,), 12_000),
    "documents-default": ((128, 32), 40_000),
    "documents-max": ((256, 96), 20_000),
    "photographs-fast": ((32,), 6_000),
    "photographs-default": ((96, 64), 21_000),
    "photographs-max": ((192, 128, 64), 18_000),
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
    kind, _, effort = model.partition("-")
    subject, folder, (hidden, steps) = SUBJECTS[kind], work / model, RECIPES[model]
    if not folder.exists():
        random = np.random.default_rng(0)
        gathered = examples.gather(subject.watcher, EFFORTS[effort], subject.pictures(train, random), random)
        folder.mkdir(parents=True)
        for name in list(gathered):
            np.save(folder / f"{name}.npy", gathered.pop(name))

    arrays = subject.tables()
    for network in sorted(path.name.partition(".")[0] for path in folder.glob("*.inputs.npy")):
        checkpoint = folder / f"{network}.npz"
        if not checkpoint.exists():
            print(model, network, end=": ", flush=True)
            torch.manual_seed(0)
            inputs, targets = (np.load(folder / f"{network}.{part}.npy", "r") for part in ("inputs", "targets"))
            # Tuning on the page itself does most for the later channels, so they need less training.
            layers = fitting.fit(inputs, targets, hidden, subject.loss, steps // (3 if "later" in network else 1))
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
