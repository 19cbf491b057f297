"""From the passes of the pyramid to pixels."""

from collections.abc import Callable
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from blindpress.images.bands import sample_type
from blindpress.schemes.contract import Restored
from blindpress.schemes.layered.arrays import take
from blindpress.schemes.layered.layouts.pyramid.layout import Lattice
from blindpress.schemes.layered.reader import Reader


class Inferring(Protocol):
    def infer(self, current: Lattice) -> NDArray[np.bool_]:
        """Return the likeliest rows of a pass that was not sent. A model of documents must."""


def restore(reader: Reader[Any], rows_of: Callable[[Lattice], Any] = lambda _: slice(None)) -> Restored:
    """Put the samples in their places at the resolution of the last stage, and infer what its level lacks.

    `rows_of` says which rows of its phase a pass holds.
    """
    geometry, offer, reduction = reader.plan.layout.geometry, reader.stages[-1].offer, reader.stages[-1].reduction
    shape = -(-geometry.height // reduction), -(-geometry.width // reduction), geometry.channels
    if offer == "exact":
        reader.decoder = None  # Nothing is left to infer, and the model is larger than the picture.
    samples = np.zeros(shape, sample_type(2**geometry.depth - 1))
    for current, values, slots in reader.passes():
        if isinstance(current, Lattice) and 1 << current.level >= reduction:
            samples[current.within(reduction)][rows_of(current)] = take(values, slots).reshape(current.rows, -1)
        del values, slots
    for stage in reader.plan.layout.stages[len(reader.stages) :]:
        for current in stage.passes if stage.reduction == reduction else ():
            samples[current.within()][rows_of(current)] = cast(Inferring, reader.caught_up().model).infer(current)
    return Restored(samples, offer, offer == "exact", verified=True, reduction=reduction, needs_filter=reduction > 1)
