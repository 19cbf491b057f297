"""``reproduce omp``: Figures 3 to 8 of Nakachi and Kiya, and the leak that the paper does not discuss."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from blindpress.errors import UsageError
from blindpress.files import quoted
from blindpress.lab import charts, samples
from blindpress.lab.pictures import read_grey_square
from blindpress.lab.reproduce import omp_images, omp_synthetic
from blindpress.lab.reproduce.report import Comparison, Report

_SIDE = 256
_PRIMER = (
    "Orthogonal matching pursuit (OMP) writes a signal as a few atoms of a dictionary. The owner turns both by a "
    "secret rotation, which changes no inner product, so a relay finds the same coefficients without the key. A "
    "non-unitary transform is the paper's control."
)


def run(data: Path | None, output: Path, threads: int | None) -> Report:
    """Write the figures and their CSV files into `output`. `data` holds barbara256.png or barbara.png."""
    charts.require_matplotlib()
    picture = _barbara(data) if data else samples.photograph(_SIDE, _SIDE)
    name = "Barbara" if data else "Stand-in"
    trials = omp_synthetic.run_trials(threads)
    figure8, models = omp_images.sparse_models(picture, output, threads)
    leak_figure, leaks = omp_images.leaks(picture, output)
    comparisons = omp_synthetic.comparisons(trials) + [
        Comparison(
            f"{name} at ratio {model.paper_ratio}, {model.method}",
            f"{omp_images.PAPER_DB[model.paper_ratio]} dB" if model.method.endswith("OMP") else "not given",
            f"{model.psnr_db:.2f} dB",
        )
        for model in models
    ]
    charts.save_table(output / "comparison.csv", [vars(row) for row in comparisons])
    findings = [
        "The sparsity ratio here is a patch's atoms over its 64 pixels. The dictionary has 1,024 atoms and was trained "
        "on other pictures; the paper's text does not give the size of its own.",
        "Without the key, the relay rebuilds the paper's ciphertext to "
        + ", ".join(f"{score:.1f} dB from {method}" for method, score in leaks["paper"].items())
        + ".",
        f"With shuffled patches and encrypted means, the best of these gives {max(leaks['shuffled'].values()):.1f} dB.",
    ]
    if not data:
        findings.insert(
            0,
            "The picture is a stand-in, so its PSNR does not compare with the paper's. Barbara is in Set12 of "
            "github.com/cszn/DnCNN: save it as barbara.png in a folder, and pass that as --data.",
        )
    return Report(
        title="Secure OMP: sparse coding on rotated data",
        citation="Nakachi and Kiya, Practical secure OMP computation and its application to image modeling, 2018",
        figures=[
            *omp_synthetic.figures(trials, output),
            *omp_images.encrypted_views(picture, output),
            figure8,
            leak_figure,
        ],
        comparisons=comparisons,
        findings=findings,
        primer=_PRIMER,
    )


def _barbara(data: Path) -> NDArray[np.uint8]:
    found = sorted(data.rglob("barbara256.png")) or sorted(data.rglob("barbara.png"))
    if not found:
        raise UsageError(f"{quoted(data)} holds neither barbara256.png nor barbara.png", "add one, or leave --data out")
    return read_grey_square(found[0], _SIDE)
