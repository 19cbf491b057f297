"""Figures 3 to 6 of the Deep-NC paper, one more for the pad, and a sheet of what each listener sees."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from blindpress.lab import charts
from blindpress.lab.report import Figure
from blindpress.lab.reproduce.deepnc_link import Link, Listener, Trial

VARIANCES = (0.0, 0.01, 0.05, 0.1, 0.2)
ALPHAS = (0.1, 0.3, 0.5, 0.7, 0.9)
UPSCALERS = ("network", "bicubic")
PAIR = (Listener.BOB, Listener.EVE)
EVES = (Listener.EVE, Listener.EVE_FIRST, Listener.EVE_SECOND)
_AXES: dict[str, tuple[str, Sequence[Any]]] = {
    "variance": ("noise variance", VARIANCES),
    "alpha": ("alpha, the picture's share of the mix", ALPHAS),
}


def draw(link: Link, output: Path) -> list[Figure]:
    """Write every figure into `output`."""

    def chart(name: str, caption: str, curves: Mapping[str, Trial], axis: str = "variance") -> Figure:
        label, points = _AXES[axis]
        trials = {name: [replace(trial, **{axis: point}) for point in points] for name, trial in curves.items()}
        figure = Figure(caption, output / f"{name}.png", output / f"{name}.csv")
        lines = {name: (points, [link.score(trial) for trial in row]) for name, row in trials.items()}
        charts.save_chart(figure.picture, lines, xlabel=label, ylabel="PSNR (dB)", title=caption)
        rows = [{**asdict(trial), "psnr_db": round(link.score(trial), 3)} for row in trials.values() for trial in row]
        charts.save_table(output / f"{name}.csv", rows)
        return figure

    def by_upscaler(listeners: Sequence[Listener]) -> dict[str, Trial]:
        return {f"{who}, {upscaler}": Trial(who, upscaler=upscaler) for who in listeners for upscaler in UPSCALERS}

    by_noise = {f"{who}, variance {variance}": Trial(who, variance) for who in PAIR for variance in (0.1, 0.2)}
    by_scale = {f"{who}, scale {scale}": Trial(who, scale=scale) for who in PAIR for scale in (4, 10)}
    by_variant = {str(who): Trial(who) for who in Listener if who not in EVES}
    return [
        chart("figure3", "Figure 3: Eve with the right reference and with wrong ones", by_upscaler([PAIR[0], *EVES])),
        chart("figure4", "Figure 4: noise", by_upscaler(PAIR)),
        chart("figure5", "Figure 5: the coefficient of the mix", by_noise, "alpha"),
        chart("figure6", "Figure 6: the scale", by_scale),
        chart("pad", "Not in the paper: an Eve who searches, and the keyed pad", by_variant),
        _sheet(link, output / "views.png"),
    ]


def _sheet(link: Link, path: Path) -> Figure:
    noise = 0.01
    pictures: list[tuple[str, NDArray[Any]]] = [
        ("Alice's picture", link.store[0]),
        ("The reference", link.store[-1]),
        ("The mix on the channel", link.signal(0, Trial(Listener.BOB, noise)) * 255),
        ("Bob, bicubic", link.view(0, Trial(Listener.BOB, noise, "bicubic"))),
        *((str(who), link.view(0, Trial(who, noise))) for who in Listener),
    ]
    charts.save_sheet(path, pictures, columns=4)
    return Figure(f"What each listener sees at a noise variance of {noise}", path)
