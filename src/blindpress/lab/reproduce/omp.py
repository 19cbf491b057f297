"""``reproduce omp``: Figures 3 to 8 of Nakachi and Kiya, and the leak that the paper does not discuss."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from blindpress.errors import UsageError
from blindpress.files import quoted
from blindpress.lab import charts, samples
from blindpress.lab.pictures import read_grey_square
from blindpress.lab.reproduce import omp_images, omp_synthetic
from blindpress.lab.reproduce.omp_images import OF_PIXELS
from blindpress.lab.reproduce.report import Comparison, Report

_SIDE = 256
_TOLERANCE_DB = 1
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
    comparisons = omp_synthetic.comparisons(trials) + _model_rows(name, models)
    findings = [
        "Our sparsity ratio departs from the paper's definition. The paper divides a patch's atoms by the size of the "
        "dictionary, which it does not give. Its ratio of 0.375 would then be 96 of 256 atoms, or 384 of our 1,024, "
        "and 64 already give a patch exactly. So we divide by the patch's 64 pixels, and show its definition too.",
        f"A PSNR within {_TOLERANCE_DB} dB counts as reproduced. Our dictionary was trained on other pictures, and a "
        "smoother copy of the picture than the paper's would raise the figure at the higher ratio most.",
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


def _model_rows(name: str, models: list[omp_images.Model]) -> list[Comparison]:
    rows = []
    for model in models:
        quantity, ours = f"{name} at {model.paper_ratio} {model.definition}, {model.method}", f"{model.psnr_db:.2f} dB"
        paper_db = omp_images.PAPER_DB[model.paper_ratio]
        if model.method.endswith(("OMP", "cosines")):
            rows.append(Comparison(quantity, f"{paper_db} dB", ours, abs(model.psnr_db - paper_db) <= _TOLERANCE_DB))
        else:
            rows.append(Comparison(quantity, "not given", ours))
    scores = {(model.method, model.paper_ratio): model.psnr_db for model in models if model.definition == OF_PIXELS}
    gap = max(abs(scores["OMP", ratio] - scores["secure OMP", ratio]) for ratio in omp_images.PAPER_DB)
    return [*rows, Comparison(f"{name}: secure OMP's PSNR less OMP's", "0", f"{gap:.3f} dB", gap < 0.01)]


def _barbara(data: Path) -> NDArray[np.uint8]:
    found = sorted(data.rglob("barbara256.png")) or sorted(data.rglob("barbara.png"))
    if not found:
        raise UsageError(f"{quoted(data)} holds neither barbara256.png nor barbara.png", "add one, or leave --data out")
    return read_grey_square(found[0], _SIDE)
