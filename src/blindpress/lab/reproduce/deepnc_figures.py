"""Figures 3 to 6 of the Deep-NC paper, one more for the pad, and a sheet of what each listener sees."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from blindpress.images.quality import psnr_db
from blindpress.lab import charts
from blindpress.lab.reproduce.deepnc_link import Link, Listener, Trial
from blindpress.lab.reproduce.report import Figure
from blindpress.lab.reproduce.steps import announced
from blindpress.lab.sheet import Panel, save_grid

VARIANCES = (0.0, 0.01, 0.05, 0.1, 0.2)
ALPHAS = (0.1, 0.3, 0.5, 0.7, 0.9)
UPSCALERS = ("network", "bicubic")
PAIR = (Listener.BOB, Listener.EVE)
EVES = (Listener.EVE, Listener.EVE_FIRST, Listener.EVE_SECOND)
_AXES: dict[str, tuple[str, Sequence[Any]]] = {
    "variance": ("noise variance", VARIANCES),
    "alpha": ("alpha, the picture's share of the mix", ALPHAS),
}


def _chart(
    output: Path, name: str, caption: str, curves: Mapping[str, tuple[Link, Trial]], axis: str = "variance"
) -> Figure:
    label, points = _AXES[axis]
    cases = [(curve, link, replace(trial, **{axis: at})) for curve, (link, trial) in curves.items() for at in points]
    rows = [
        {"curve": curve, **asdict(trial), "psnr_db": round(link.score(trial), 3)}
        for curve, link, trial in announced(cases, name)
    ]
    figure = Figure(caption, output / f"{name}.png", output / f"{name}.csv")
    lines = {curve: (points, [row["psnr_db"] for row in rows if row["curve"] == curve]) for curve in curves}
    charts.save_chart(figure.picture, lines, xlabel=label, ylabel="PSNR, dB")
    charts.save_table(output / f"{name}.csv", rows)
    return figure


def compare_networks(links: Mapping[str, Link], output: Path) -> Figure:
    """Draw Figure 4 for each of some links, which have the same pictures and other networks."""
    curves = {f"{who}, {name}": (link, Trial(who)) for who in PAIR for name, link in links.items()}
    return _chart(output, "networks", "Figure 4 on small crops, with the paper's networks beside ours.", curves)


def draw(link: Link, output: Path) -> list[Figure]:
    """Write every figure of one link into `output`."""

    def chart(name: str, caption: str, curves: Mapping[str, Trial], axis: str = "variance") -> Figure:
        return _chart(output, name, caption, {curve: (link, trial) for curve, trial in curves.items()}, axis)

    def by_upscaler(listeners: Sequence[Listener]) -> dict[str, Trial]:
        return {f"{who}, {upscaler}": Trial(who, upscaler=upscaler) for who in listeners for upscaler in UPSCALERS}

    by_noise = {f"{who}, variance {variance}": Trial(who, variance) for who in PAIR for variance in (0.1, 0.2)}
    by_scale = {f"{who}, scale {scale}": Trial(who, scale=scale) for who in PAIR for scale in (4, 10)}
    by_variant = {str(who): Trial(who) for who in Listener if who not in EVES}
    return [
        chart("figure3", "Figure 3: Eve with the right reference and with wrong ones.", by_upscaler([PAIR[0], *EVES])),
        chart("figure4", "Figure 4: Bob and Eve as the noise grows.", by_upscaler(PAIR)),
        chart("figure5", "Figure 5: Bob and Eve as the picture takes more of the mix.", by_noise, "alpha"),
        chart("figure6", "Figure 6: shrinking by 4 and by 10.", by_scale),
        chart("pad", "Not in the paper: an Eve who searches, and the keyed pad.", by_variant),
        _sheet(link, output / "views.png"),
    ]


def _sheet(link: Link, path: Path) -> Figure:
    noise = 0.01
    panels = [
        Panel("Alice's picture", "", link.store[0]),
        Panel("The reference", "", link.store[-1]),
        Panel("The mix on the channel", "", link.signal(0, Trial(Listener.BOB, noise)) * 255),
    ]
    trials = {"Bob, bicubic": Trial(Listener.BOB, noise, "bicubic")} | {str(who): Trial(who, noise) for who in Listener}
    for name, trial in trials.items():
        view = link.view(0, trial)
        panels.append(Panel(name, f"{psnr_db(link.store[0], view, 255):.1f} dB", view))
    save_grid(path, panels, columns=4, side=288)
    return Figure(f"What each listener sees at a noise variance of {noise}.", path)
