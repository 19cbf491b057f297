"""Figures 12, 14 and 15 of the MRF paper, and the ranking of its samplers."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from blindpress.lab import charts
from blindpress.lab.reproduce.mrf_points import Picture, Point, front, peer
from blindpress.lab.reproduce.report import Figure
from blindpress.lab.sheet import Panel, save_grid
from blindpress.schemes.mrf.options import Sampler

Results = Mapping[str, Mapping[str, Sequence[Point]]]
"""The points of each picture, by method."""

SAMPLERS: tuple[Sampler, ...] = get_args(Sampler)
PAPER, TUNED, LAYERED = "mrf, paper preset", "mrf, tuned preset", "layered"
JPEG_PEER, LOSSLESS_PEER, CIPHER_PEER = (
    label.format(peer().name) for label in ("JPEG then {}, plaintext", "{}, plaintext", "JPEG then {}, ciphertext")
)
STAND_IN = f"The paper's JBIG2 is missing, and {peer().name} stands in."
STAND_IN += " Install jbigkit-bin for JBIG, which is nearer." * (peer().name == "G4")
ZOOM = 3


def panels(results: Results, caption: str, stem: Path, xscale: str = "linear") -> Figure:
    """Chart BER against payload bpp for each picture, and list every point."""
    columns = min(len(results), 3)
    lines = math.ceil(len(results) / columns)
    figure = charts.new_figure(max(3.6 * columns, 7), 3.2 * lines + 0.5)
    for index, (name, methods) in enumerate(results.items(), 1):
        curves = {method: front(points) for method, points in methods.items()}
        top = 1.1 * max(max(errors) for method, (_, errors) in curves.items() if method not in (CIPHER_PEER, LAYERED))
        axes = figure.add_subplot(lines, columns, index)
        charts.draw_curves(
            axes, curves, title=name, xlabel="payload bpp", xscale=xscale, ylabel="BER", ylim=(-0.002, top + 0.002)
        )
    if JPEG_PEER in methods:
        figure.suptitle(STAND_IN, fontsize="medium")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=max(columns + 1, 3), frameon=False
    )
    figure.savefig(stem.with_suffix(".png"))
    rows = [
        {"image": name, "method": method}
        | {field: value for field, value in vars(point).items() if field != "restored"}
        for name, methods in results.items()
        for method, points in methods.items()
        for point in points
    ]
    charts.save_table(stem.with_suffix(".csv"), rows)
    return Figure(caption, stem.with_suffix(".png"), stem.with_suffix(".csv"))


def side_by_side(pictures: Mapping[str, Picture], results: Results, output: Path) -> Figure:
    """Show each picture beside both presets at Rd 0.7, and the paper's baseline at the nearest BER."""
    sheet, rows = [], []
    for name, picture in pictures.items():
        chosen = {method: at_setting(results[name][method], "rd0.7") for method in (PAPER, TUNED)}
        chosen[JPEG_PEER] = min(results[name][JPEG_PEER], key=lambda point: abs(point.ber - chosen[PAPER].ber))
        sheet.append(Panel(name, "the original", picture))
        for method, point in chosen.items():
            sheet.append(Panel(method, f"{point.payload_bpp:.3f} bpp, BER {point.ber:.4f}", point.restored))
            rows.append({"image": name, "method": method, "payload_bpp": point.payload_bpp, "ber": point.ber})
    save_grid(output / "figure14.png", sheet, len(sheet) // len(pictures), ZOOM * len(picture), title=STAND_IN)
    charts.save_table(output / "figure14.csv", rows)
    return Figure("Figure 14: reconstructions at like error rates.", output / "figure14.png", output / "figure14.csv")


def at_setting(points: Sequence[Point], setting: str) -> Point:
    return next(point for point in points if point.setting == setting)


def mean_errors(methods: Mapping[str, Sequence[Point]]) -> dict[str, float]:
    """Return each method's mean BER over the sizes that all of them reach."""
    fronts = {method: front(points) for method, points in methods.items()}
    smallest, largest = (max(sizes[end] for sizes, _ in fronts.values()) for end in (0, -1))
    return {method: float(np.interp(np.linspace(smallest, largest), *each).mean()) for method, each in fronts.items()}
