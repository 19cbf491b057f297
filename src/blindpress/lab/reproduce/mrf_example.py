"""The paper's worked example, and its Figure 13: the decoder converging."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

import blindpress as bp
from blindpress.codes.ldpc.parity import UNITS_PER_BIT
from blindpress.crypto.keys import Key
from blindpress.lab import charts
from blindpress.lab.audit import mrf_leaks
from blindpress.lab.audit.stored import first_page
from blindpress.lab.pictures import as_image
from blindpress.lab.reproduce.mrf_figures import ZOOM
from blindpress.lab.reproduce.mrf_points import AS_IN_THE_PAPER, Picture, Point, measure
from blindpress.lab.reproduce.report import Figure
from blindpress.lab.sheet import Panel, save_grid
from blindpress.schemes.mrf.decoder import decode
from blindpress.schemes.mrf.layout import encode, kept_pixels, levels_of
from blindpress.schemes.mrf.model import model_of
from blindpress.schemes.mrf.sections import Held, read_page

RD, RC = 0.9, 0.625


@dataclass(frozen=True)
class Example:
    """One picture at Rd 0.9 and Rc 0.625, with the beliefs after each sweep of the decoder."""

    picture: Picture
    ciphertext: Picture
    point: Point
    beliefs: list[NDArray[np.int16]]


def work_through(picture: Picture, key: Key) -> Example:
    sealed = bp.encrypt(picture, key, **AS_IN_THE_PAPER, rd=RD, rc=RC)
    small = bp.compress(sealed, rd=RD)
    parameters, header = read_page(first_page(small))
    assert isinstance(header, Held)
    plan, beliefs = header.entry.plan, []
    levels = levels_of(parameters, kept_pixels(parameters, picture.shape, plan.share))
    received = encode(levels, plan.lengths, picture.astype(np.uint8))
    decode(levels, model_of(parameters, b""), plan.lengths, received, lambda grid: beliefs.append(grid.copy()))
    ciphertext = mrf_leaks.as_sent(first_page(sealed))
    return Example(picture, ciphertext, measure(picture, small, key, f"rd{RD}"), beliefs)


def figures(example: Example, name: str, output: Path) -> list[Figure]:
    """Draw each pixel's probability of being white, as a sheet and as an animation."""
    frames = [(127.5 - 127.5 * np.tanh(each * np.log(2) / (2 * UNITS_PER_BIT))).round() for each in example.beliefs]
    errors = [_error_rate(beliefs, example.picture) for beliefs in example.beliefs]
    shown = sorted({quarter * (len(frames) - 1) // 4 for quarter in range(5) if frames})
    sheet = [
        Panel(name, "the original", example.picture),
        Panel("ciphertext", "as the relay has it", example.ciphertext),
        *(Panel(f"sweep {index + 1}", f"BER {errors[index]:.3f}", frames[index]) for index in shown),
        Panel("result", f"BER {example.point.ber:.4f}", example.point.restored),
    ]
    save_grid(output / "figure13.png", sheet, columns=4, side=ZOOM * len(example.picture))
    charts.save_table(output / "figure13.csv", [{"sweep": n, "ber": ber} for n, ber in enumerate(errors, 1)])
    film = [ImageOps.scale(as_image(each), ZOOM, Image.Resampling.NEAREST) for each in [*frames, sheet[-1].picture]]
    film[0].save(output / "figure13.gif", append_images=film[1:], duration=[100] * len(frames) + [2000], loop=0)
    caption = f"Figure 13: {name} at Rd {RD} and Rc {RC}. Grey is the probability of white."
    return [
        Figure(caption, output / "figure13.png", output / "figure13.csv"),
        Figure("Figure 13, sweep by sweep.", output / "figure13.gif"),
    ]


def _error_rate(beliefs: NDArray[np.int16], picture: Picture) -> float:
    """Count a pixel of which nothing is yet believed as half wrong, as a coin would leave it."""
    return float(np.where(beliefs == 0, 0.5, (beliefs < 0) != picture).mean())
