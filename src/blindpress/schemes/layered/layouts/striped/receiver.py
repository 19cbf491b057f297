"""From the passes of a striped page to pixels."""

import functools
from typing import Any

from blindpress.schemes.contract import Restored
from blindpress.schemes.layered.arrays import take
from blindpress.schemes.layered.layouts.pyramid import receiver
from blindpress.schemes.layered.layouts.striped.layout import Starts, StripedPyramid, Stripes
from blindpress.schemes.layered.reader import Reader


def restore(reader: Reader[StripedPyramid]) -> Restored:
    @functools.cache
    def ranks() -> Any:
        starts = (take(values, slots) for current, values, slots in reader.passes() if isinstance(current, Starts))
        return reader.plan.layout.ranks(next(starts))

    return receiver.restore(reader, lambda one: one.numbers(ranks()) if isinstance(one, Stripes) else slice(None))
