"""From the passes of the JPEG layout to coefficients, or to a smaller picture."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from blindpress.errors import DamagedError
from blindpress.images.jpeg.coefficients import Coefficients, Frame, Rendering
from blindpress.images.jpeg.pixels import pixels
from blindpress.schemes.contract import Restored
from blindpress.schemes.layered.arrays import take
from blindpress.schemes.layered.layouts.jpeg import blocks
from blindpress.schemes.layered.layouts.jpeg.layout import BANDS, JpegLayout
from blindpress.schemes.layered.reader import Reader


def restore(reader: Reader[JpegLayout]) -> Restored:
    reader.decoder = None  # Its context is as large as the picture.
    passes = ((current, take(values, slots)) for current, values, slots in reader.passes())
    layout, last = reader.plan.layout, reader.stages[-1]
    count = 64 if last.reduction == 1 else max(BANDS[b].stop for n, _, b in layout.order if n < len(reader.stages))
    picture = Coefficients.zeros(*_described(reader, next(passes)[1]), count)
    missing = blocks.held_back(layout, 0)[:, :count]
    for scan, values in passes:
        component = picture.component(scan.channel)
        blocks.write(component, scan, blocks.coefficients_of(values, scan, component))
        blocks.band_of(missing[scan.channel], scan.band)[:] = layout.shift_after(scan)
    for index in np.flatnonzero(missing.any(1)).tolist():
        _fill_in(picture.component(index), missing[index].astype(np.int16))
    samples = picture if last.reduction == 1 else pixels(picture, last.reduction)
    return Restored(samples, last.offer, exact=last.offer == "exact", verified=True, reduction=last.reduction)


def _fill_in(component: NDArray[np.int16], missing: NDArray[np.int16]) -> None:
    """Guess the `missing` low bits of each frequency: a little below the middle, as small magnitudes are likelier."""
    guesses = (7 * ((1 << missing) - 1) + 6) >> 4
    for row in component:
        row[:] = (row << missing) + np.sign(row) * guesses


def _described(reader: Reader[JpegLayout], steps: NDArray[Any]) -> tuple[Frame, Rendering]:
    try:
        frame, untabled = msgspec.msgpack.decode(reader.private, type=tuple[Frame, Rendering])
    except msgspec.DecodeError:
        raise DamagedError("the description of a JPEG picture is malformed") from None
    layout, rendering = reader.plan.layout, untabled.with_steps(steps.reshape(-1, 64).tolist())
    grids = [component[:2] for component in layout.components]
    if (frame.geometry, frame.grids) != (layout.geometry, grids) or not rendering.fits(frame):
        raise DamagedError("the description of a JPEG picture does not fit its page")
    frame.check()
    return frame, rendering
