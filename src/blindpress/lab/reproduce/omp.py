"""``reproduce omp``: Figures 3 to 8 of Nakachi and Kiya, and the leak that the paper does not discuss."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from blindpress.errors import ImageError, UsageError
from blindpress.files import quoted
from blindpress.lab import charts, samples
from blindpress.lab.report import Comparison, Report
from blindpress.lab.reproduce import omp_images, omp_synthetic

_SIDE = 256


def run(data: Path | None, output: Path, threads: int | None) -> Report:
    """Write the figures and their CSV files into `output`. `data` holds barbara256.png or barbara.png."""
    charts.new_figure(1, 1)  # A missing extra should show before the work, not after it.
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
        findings.append(
            "The picture is a stand-in, so its PSNR does not compare with the paper's. Barbara is in Set12 of "
            "github.com/cszn/DnCNN: save it as barbara.png in a folder, and pass that as --data."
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
    )


def _barbara(data: Path) -> NDArray[np.uint8]:
    found = sorted(data.rglob("barbara256.png")) or sorted(data.rglob("barbara.png"))
    if not found:
        raise UsageError(f"{quoted(data)} holds neither barbara256.png nor barbara.png", "add one, or leave --data out")
    try:
        with Image.open(found[0]) as image:
            return np.asarray(image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))
    except OSError:
        raise ImageError(f"cannot read {quoted(found[0])} as a picture", "replace the file") from None
