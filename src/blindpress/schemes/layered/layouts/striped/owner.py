"""From pixels to the passes of a striped page."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.contract import EncryptedPage, Offers
from blindpress.schemes.layered.layouts.pyramid import owner
from blindpress.schemes.layered.layouts.pyramid.layout import Lattice
from blindpress.schemes.layered.layouts.striped.layout import Starts, StripedPyramid, Stripes
from blindpress.schemes.layered.layouts.striped.repeats import repeated_share
from blindpress.schemes.layered.settings import AnyGeneration

_LEAST_REPEATED = 0.015  # The threshold is between this and twice as much.


def encrypt(
    raster: Raster, generation: AnyGeneration, secrets: PageSecrets, offers: Offers, workers: Workers
) -> EncryptedPage | None:
    """Give up on a page whose glyphs seldom repeat. That choice is public, so its threshold is drawn in secret."""
    if repeated_share(raster.samples[..., 0]) < _LEAST_REPEATED * 2 ** secrets.uniform("stripes wanted", 1)[0]:
        return None
    return owner.encrypt(raster, generation, secrets, offers, workers)


def source(raster: Raster, layout: StripedPyramid, secrets: PageSecrets) -> Callable[[Any], NDArray[Any]]:
    """Draw the starts, and return a way to get the values of each pass."""
    starts = np.unpackbits(secrets.keystream("stripes", layout.periods))
    ranks = layout.ranks(starts)

    def values_of(current: Lattice | Starts) -> NDArray[Any]:
        if isinstance(current, Starts):
            return starts[None]
        whole = raster.samples[current.within()]
        return whole[current.numbers(ranks)] if isinstance(current, Stripes) else whole

    return values_of
