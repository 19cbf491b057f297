"""The inputs and targets of each network, as the decoder would meet them."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from blindpress.images.jpeg.coefficients import Coefficients
from blindpress.schemes.layered.layouts.jpeg import blocks, owner
from blindpress.schemes.layered.layouts.jpeg.context import Context, network_name
from blindpress.schemes.layered.layouts.jpeg.features import BASE, FIRST, INPUTS, SECOND
from blindpress.schemes.layered.layouts.jpeg.layout import WIDEST_BAND, Scan
from blindpress.schemes.layered.nn.fixed import ONE

EXAMPLE = np.dtype([("inputs", np.int16, INPUTS), ("targets", np.float16, (4, WIDEST_BAND))])
"""The targets are in steps: the coefficient less its base, the two forecasts, and the logarithm of the unit."""

_QUIET_BANDS = 3


def walk(picture: Coefficients, tables: Mapping[str, NDArray]) -> Iterator[tuple[Scan, Context, NDArray[np.int16]]]:
    """Yield each scan with the context in which it begins, and its coefficients."""
    layout = owner.lay_out(picture, layered=False)
    context = Context(layout, tables)
    context.set_steps(owner.steps_of(picture))
    for scan in (each for stage in layout.stages for each in stage.passes if isinstance(each, Scan)):
        context.begin(scan)
        yield scan, context, (values := blocks.read(picture.component(scan.channel), scan))
        context.reveal(values)


def gather(
    pictures: Iterable[tuple[Coefficients, float]], tables: Mapping, folder: Path, random: np.random.Generator
) -> None:
    """Write a file of examples for each network into a new `folder`."""
    folder.mkdir()
    for picture, share in pictures:
        for scan, context, values in walk(picture, tables):
            if scan.band or scan.lattice.phase:
                busy = context.busy(_QUIET_BANDS)
                chosen = busy[random.random(len(busy)) < share * (0.6 if scan.channel else 1)]
                inputs, forecasts = context.describe(chosen)
                found = np.zeros(len(chosen), EXAMPLE)
                found["inputs"], targets = inputs[: len(chosen)], found["targets"]
                targets[:, 0, : values.shape[1]] = values[chosen] - forecasts[:, BASE, : values.shape[1]] / 32
                targets[:, 1:3], targets[:, 3] = forecasts[:, [FIRST, SECOND]] / 32, context.finenesses / ONE
                with (folder / network_name(scan)).open("ab") as file:
                    found.tofile(file)
