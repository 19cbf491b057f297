"""Section 5.1 of Nakachi and Kiya: recovering planted sparse vectors (Figures 3 to 5)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from blindpress.lab import charts
from blindpress.lab.reproduce.report import Comparison, Figure
from blindpress.sparse import omp, random_unitary, unitary_bytes

SAMPLES, ATOMS = 30, 50
CARDINALITIES = range(1, 11)
TRIALS = 1000
TOLERANCE = 1e-4
_ROUNDING = 1e-9
PLAIN, SECURE, SKEWED = "OMP", "secure OMP", "non-unitary transform"


@dataclass(frozen=True)
class Trials:
    """The planted coefficients and each method's estimate, of shape (atoms, cardinalities, trials)."""

    planted: NDArray[np.float64]
    estimates: dict[str, NDArray[np.float64]]

    def relative_error(self, method: str) -> NDArray[np.float64]:
        squares = np.sum((self.estimates[method] - self.planted) ** 2, axis=0)
        return np.mean(squares / np.sum(self.planted**2, axis=0), axis=1)

    def support_distance(self, method: str) -> NDArray[np.float64]:
        """Equation (26), averaged over the trials of each cardinality."""
        found, true = self.estimates[method] != 0, self.planted != 0
        return np.mean(1 - (found & true).sum(axis=0) / np.maximum(found.sum(axis=0), true.sum(axis=0)), axis=1)

    def same_supports(self) -> int:
        """Count the trials in which secure and plain OMP chose the same atoms."""
        return int(((self.estimates[SECURE] != 0) == (self.estimates[PLAIN] != 0)).all(axis=0).sum())

    def largest_difference(self) -> float:
        return float(np.abs(self.estimates[SECURE] - self.estimates[PLAIN]).max())


def run_trials(threads: int | None = None, seed: int = 0) -> Trials:
    """Run the paper's 10,000 trials with all three methods."""
    random = np.random.default_rng(seed)
    dictionary = random.standard_normal((SAMPLES, ATOMS))
    dictionary /= np.linalg.norm(dictionary, axis=0)
    shape = (ATOMS, len(CARDINALITIES), TRIALS)
    used = random.random(shape).argsort(axis=0) < np.array(CARDINALITIES)[:, None]
    planted = used * random.uniform(1, 2, shape) * random.choice([-1, 1], shape)
    signals = dictionary @ planted.reshape(ATOMS, -1)
    transforms = {
        PLAIN: np.eye(SAMPLES),
        SECURE: random_unitary(random.bytes(unitary_bytes(SAMPLES)), SAMPLES),
        SKEWED: random.standard_normal((SAMPLES, SAMPLES)) / SAMPLES**0.5,
    }
    estimates = {
        method: omp(matrix @ dictionary, matrix @ signals, tolerance=TOLERANCE, threads=threads)
        .toarray()
        .reshape(shape)
        for method, matrix in transforms.items()
    }
    return Trials(planted, estimates)


def figures(trials: Trials, output: Path) -> list[Figure]:
    drawn = [_one_trial(trials, output)]
    for number, name, measure in (
        (4, "relative error", trials.relative_error),
        (5, "support distance", trials.support_distance),
    ):
        curves = {method: (list(CARDINALITIES), measure(method).tolist()) for method in trials.estimates}
        picture, table = output / f"figure{number}.png", output / f"figure{number}.csv"
        charts.save_chart(picture, curves, xlabel="cardinality of the true solution", ylabel=name)
        rows = [{"cardinality": k} | {method: y[k - 1] for method, (_, y) in curves.items()} for k in CARDINALITIES]
        charts.save_table(table, rows)
        drawn.append(Figure(f"Figure {number}: {name}, over {TRIALS:,} trials of each cardinality.", picture, table))
    return drawn


def comparisons(trials: Trials) -> list[Comparison]:
    total = len(CARDINALITIES) * TRIALS
    same, difference = trials.same_supports(), trials.largest_difference()
    rows = [
        Comparison("Trials where secure OMP has OMP's support", "all", f"{same:,} of {total:,}", same == total),
        Comparison("Largest difference in a coefficient", "0", f"{difference:.1e}", difference < _ROUNDING),
    ]
    for name, measure in ("Relative error", trials.relative_error), ("Support distance", trials.support_distance):
        plain, secure, skewed = (float(measure(method)[-1]) for method in (PLAIN, SECURE, SKEWED))
        quantity, ours = f"{name} at 10 atoms: OMP / secure / non-unitary", f"{plain:.3f} / {secure:.3f} / {skewed:.3f}"
        rows.append(
            Comparison(quantity, "equal / equal / worse", ours, abs(plain - secure) < _ROUNDING < skewed - plain)
        )
    return rows


def _one_trial(trials: Trials, output: Path, cardinality: int = 6) -> Figure:
    """Draw the trial where the non-unitary transform's error is at its upper quartile."""
    vectors = {name: each[:, cardinality - 1] for name, each in ({"true": trials.planted} | trials.estimates).items()}
    trial = np.linalg.norm(vectors[SKEWED] - vectors["true"], axis=0).argsort()[3 * TRIALS // 4]
    picture, table = output / "figure3.png", output / "figure3.csv"
    figure = charts.new_figure(7, 6.5)
    for axes, (name, each) in zip(
        figure.subplots(len(vectors), sharex=True, sharey=True), vectors.items(), strict=True
    ):
        axes.stem(each[:, trial], markerfmt=".", basefmt="k-")
        axes.set_title(name, fontsize="small")
    figure.supxlabel("atom", fontsize="medium")
    figure.savefig(picture)
    rows = [{"atom": atom} | {name: each[atom, trial] for name, each in vectors.items()} for atom in range(ATOMS)]
    charts.save_table(table, rows)
    caption = (
        f"Figure 3: coefficients at cardinality {cardinality}, in the non-unitary transform's upper-quartile trial."
    )
    return Figure(caption, picture, table)
