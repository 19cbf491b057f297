"""The paper's worked example, and its Figure 13: the decoder converging."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from blindpress import owner, relay
from blindpress.codes.ldpc.parity import UNITS_PER_BIT
from blindpress.crypto.keys import Key
from blindpress.lab import charts
from blindpress.lab.report import Figure
from blindpress.lab.reproduce.mrf_points import Picture, Point, first_page, measure, stored_bits
from blindpress.schemes.mrf.decoder import decode
from blindpress.schemes.mrf.layout import encode, kept_pixels, levels_of
from blindpress.schemes.mrf.model import model_of
from blindpress.schemes.mrf.sections import Held, read_page

RD, RC = 0.9, 0.625
_ZOOM = 4


@dataclass(frozen=True)
class Example:
    """One picture at Rd 0.9 and Rc 0.625, with the beliefs after each sweep of the decoder."""

    picture: Picture
    ciphertext: Picture
    point: Point
    beliefs: list[NDArray[np.int16]]


def work_through(picture: Picture, key: Key) -> Example:
    sealed = owner.encrypt(picture, key, scheme="mrf", rd=RD, rc=RC)
    small = relay.compress(sealed, rd=RD)
    parameters, header = read_page(first_page(small))
    assert isinstance(header, Held)
    plan, beliefs = header.entry.plan, []
    levels = levels_of(parameters, kept_pixels(parameters, picture.shape, plan.share))
    received = encode(levels, plan.lengths, picture.astype(np.uint8))
    decode(levels, model_of(parameters, b""), plan.lengths, received, lambda grid: beliefs.append(grid.copy()))
    ciphertext = stored_bits(sealed).reshape(picture.shape) != 0
    return Example(picture, ciphertext, measure(picture, small, key, f"rd{RD}"), beliefs)


def figures(example: Example, name: str, output: Path) -> list[Figure]:
    """Draw each pixel's probability of being white, as a sheet and as an animation."""
    frames = [(127.5 - 127.5 * np.tanh(each * np.log(2) / (2 * UNITS_PER_BIT))).round() for each in example.beliefs]
    rows = [
        {"sweep": sweep, "ber": float(np.mean((beliefs < 0) != example.picture))}
        for sweep, beliefs in enumerate(example.beliefs, 1)
    ]
    shown = sorted({quarter * (len(frames) - 1) // 4 for quarter in range(5) if frames})
    result = 255 * example.point.restored
    sheet = [(name, 255 * example.picture), ("ciphertext", 255 * example.ciphertext)]
    sheet += [(f"sweep {index + 1}: BER {rows[index]['ber']:.3f}", frames[index]) for index in shown]
    charts.save_sheet(output / "figure13.png", [*sheet, (f"result: BER {example.point.ber:.4f}", result)], columns=4)
    charts.save_table(output / "figure13.csv", rows)
    film = [Image.fromarray(each.astype(np.uint8).repeat(_ZOOM, 0).repeat(_ZOOM, 1)) for each in [*frames, result]]
    film[0].save(output / "figure13.gif", append_images=film[1:], duration=[100] * len(frames) + [2000], loop=0)
    caption = f"Figure 13: {name} at Rd {RD} and Rc {RC}. Grey is the probability of white."
    return [
        Figure(caption, output / "figure13.png", output / "figure13.csv"),
        Figure("Figure 13, sweep by sweep.", output / "figure13.gif"),
    ]
