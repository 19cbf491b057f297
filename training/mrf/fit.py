"""Fit the tuned preset's fields, and the degree profiles of all the codes.

    pip install ".[train]"
    python -m training.mrf.fit DATA OUT

Only DATA/train is read. The loss is what the product pays: the length at which its own fixed-point decoder succeeds,
or for the field that infers dropped pixels, its errors. CMA-ES minimises it, on fresh pages in each generation.
OUT gets tuned.json, and the profiles for schemes/mrf/layout.py. Both are part of the format once they are released.
"""

import argparse
import dataclasses
from collections.abc import Callable
from pathlib import Path

import cma
import msgspec
import numpy as np

from blindpress.codes.ldpc.graph import MAX_COLUMN_DEGREE, Profile
from blindpress.schemes.mrf.decoder import fill
from blindpress.schemes.mrf.field import Coupling
from blindpress.schemes.mrf.layout import kept_pixels, levels_of
from blindpress.schemes.mrf.model import Prior, model_of, neighbours
from blindpress.schemes.mrf.options import Encrypt
from blindpress.schemes.mrf.owner import parameters_for
from blindpress.schemes.mrf.search import Search
from blindpress.schemes.mrf.sections import WHOLE, Parameters
from training.mrf.pages import documents, mosaic, thumbnails

# Each unknown's start, step, least and most.
PROFILE = {
    "heavy_share": (70, 30, 0, 300),
    "heavy_degree": (8, 2, 4, MAX_COLUMN_DEGREE),
    "pair_share": (400, 100, 0, 700),
    "light_share": (200, 100, 0, 600),
    "light_weight": (550, 150, 100, 1000),
}
LEVEL = {"strength": (60, 10, 20, 200), "bias": (5, 8, -100, 100)}
FILL = {"near": (60, 15, 0, 200), "diagonal": (0, 10, -100, 100), "far": (0, 10, -100, 100)}
POPULATION = 8
PAPER = parameters_for(Encrypt())[0]
TUNED = Parameters("pixel", 0, None)


def minimise(unknowns: dict, new_loss: Callable[[], Callable[[dict], float]], generations: int) -> dict:
    """Return the mean of the search over its last third, which averages out the noise of small batches."""
    start, step, least, most = np.array(list(unknowns.values()), float).T

    def values(point):
        return dict(zip(unknowns, np.clip(start + step * point, least, most).round().astype(int).tolist(), strict=True))

    strategy = cma.CMAEvolutionStrategy(np.zeros(len(start)), 1, {"seed": 1, "popsize": POPULATION, "verbose": -9})
    means = []
    for _ in range(generations):
        loss, points = new_loss(), strategy.ask()
        strategy.tell(points, [loss(values(point)) for point in points])
        means.append(strategy.mean.copy())
    return values(np.mean(means[2 * generations // 3 :], axis=0))


def profile_of(values: dict) -> Profile:
    columns = (values["heavy_share"], values["heavy_degree"]), (values["pair_share"], 2), (0, 3)
    return Profile(columns, values["light_share"], values["light_weight"])


def prior_of(values: dict) -> Prior:
    if "strength" not in values:
        return model_of(PAPER, b"")["paper"]
    return Prior(neighbours(values["strength"]), bias=values["bias"])


def fill_prior_of(values: dict) -> Prior:
    diagonals = Coupling(1, 1, values["diagonal"]), Coupling(1, -1, values["diagonal"])
    far = Coupling(0, 2, values["far"]), Coupling(2, 0, values["far"])
    return Prior((*neighbours(values["near"]), *diagonals, *far))


def draw_batch(kind: str, data: Path, random: np.random.Generator) -> list:
    """Return pages for one kind of level, each with the share of it to keep."""

    def some(pages, count):
        return [pages[index] for index in random.choice(len(pages), count, replace=False)]

    if kind in ("finest", "second"):
        return [(mosaic(page, 1 if kind == "finest" else 2, 4, random), WHOLE) for page in some(documents(data), 3)]
    if kind == "coarse":
        return [(mosaic(page, 4, 3, random), WHOLE) for page in some(documents(data), 4)]
    count = 60 if kind == "fill" else 12
    shares = [9000, 7000, 5000] if kind == "fill" else [WHOLE, 9000, 7000]
    pages = some(thumbnails(data), count) + [mosaic(page, 1, 1, random) for page in some(documents(data), count // 6)]
    return [(page, shares[index % 3]) for index, page in enumerate(pages)]


def length_loss(kind: str, batch: list) -> Callable[[dict], float]:
    parameters = PAPER if kind == "paper" else TUNED
    levels = [levels_of(parameters, kept_pixels(parameters, page.shape, share))[-1] for page, share in batch]

    def loss(values: dict) -> float:
        bits = 0
        for level, (page, _) in zip(levels, batch, strict=True):
            search = Search(dataclasses.replace(level, profile=profile_of(values)), prior_of(values), page)
            search.vary_rows(0 if level.given.any() else 0.1)
            bits += search.best.bits
        return bits

    return loss


def error_loss(_: str, batch: list) -> Callable[[dict], float]:
    cases = [(page, kept_pixels(TUNED, page.shape, share)) for page, share in batch]
    return lambda values: sum((fill(fill_prior_of(values), page, kept) != page)[~kept].mean() for page, kept in cases)


def fit(kind: str, data: Path, generations: int) -> dict:
    random = np.random.default_rng(0)
    unknowns = {"fill": FILL, "paper": PROFILE}.get(kind, PROFILE | LEVEL)
    loss_on = error_loss if kind == "fill" else length_loss
    return minimise(unknowns, lambda: loss_on(kind, draw_batch(kind, data, random)), generations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--generations", type=int, default=15)
    arguments = parser.parse_args()
    model, profiles = {}, {}
    for kind in ("fill", "paper", "single", "finest", "second", "coarse"):
        values = fit(kind, arguments.data, arguments.generations)
        print(kind, values, flush=True)
        if kind != "fill":
            profiles[kind] = profile_of(values)
        if kind != "paper":
            model[kind] = fill_prior_of(values) if kind == "fill" else prior_of(values)
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "tuned.json").write_bytes(msgspec.json.format(msgspec.json.encode(model), indent=0) + b"\n")
    (arguments.output / "profiles.txt").write_text(f"{profiles}\n")


if __name__ == "__main__":
    main()
