"""Gather examples, fit the networks of the JPEG layout, and write new model files into the package."""

import argparse
import functools
import itertools
from pathlib import Path

import numpy as np
import torch

from blindpress.schemes.layered.layouts.jpeg.context import KINDS
from blindpress.schemes.layered.layouts.jpeg.layout import BANDS
from training.jpeg import examples, fitting, tables
from training.jpeg.pictures import pictures
from training.layered.__main__ import ship
from training.layered.fitting import resume

# For each effort: the hidden widths of its networks, and the steps for a band of luma and of chroma.
RECIPES = {"fast": ((32,), (2500, 1200)), "default": ((96, 64), (5000, 2000)), "max": ((192, 96, 64), (5000, 1600))}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.jpeg", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds train/jpeg, colour, grey and bilevel")
    parser.add_argument("work", type=Path, help="keep 5 GB of examples and the finished networks here, to resume")
    parser.add_argument("--efforts", nargs="+", choices=RECIPES, default=RECIPES)
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    shared = prepare(arguments.data / "train", arguments.work)
    for effort in arguments.efforts:
        (hidden, steps), arrays = RECIPES[effort], dict(shared)
        for kind, band in itertools.product(KINDS, range(len(BANDS))):
            found = np.memmap(arguments.work / "examples" / f"{kind}{band}", examples.EXAMPLE, "r")
            count = steps[KINDS.index(kind)] // (2 if band > 8 else 1)
            fit = functools.partial(fitting.fit, found, len(BANDS[band]), hidden, count)
            arrays |= resume(arguments.work / effort, f"{kind}{band}", fit)
        ship(f"jpeg-{effort}", arrays)


def prepare(train: Path, work: Path) -> dict:
    """Return the tables that all efforts share, having gathered the examples if `work` lacks them."""
    if not (done := work / "taps.npy").exists():
        work.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(0)
        taps = tables.taps((picture for picture, _ in itertools.islice(pictures(train, random), 0, None, 7)), random)
        examples.gather(pictures(train, random), tables.halvings() | {"taps": taps}, work / "examples", random)
        np.save(done, taps)
    of_densities = {"llrs": tables.llrs(), "costs": tables.costs(), "slopes": tables.slopes()}
    return tables.halvings() | of_densities | {"taps": np.load(done)}


if __name__ == "__main__":
    main()
