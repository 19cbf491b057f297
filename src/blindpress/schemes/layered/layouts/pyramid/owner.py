"""From pixels to the passes of the pyramid."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.contract import EncryptedPage, Offers
from blindpress.schemes.layered.encoder import encrypt_passes
from blindpress.schemes.layered.layout import geometry_of
from blindpress.schemes.layered.layouts.pyramid.layout import Lattice, Pyramid
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.settings import AnyGeneration


def encrypt(
    raster: Raster, generation: AnyGeneration, secrets: PageSecrets, offers: Offers, workers: Workers
) -> EncryptedPage:
    plan = Plan(generation, generation.layout(geometry_of(raster)))
    return encrypt_passes(
        plan, generation.module("owner").source(raster, plan.layout, secrets), secrets, offers, workers
    )


def source(raster: Raster, layout: Pyramid, secrets: PageSecrets) -> Callable[[Lattice], NDArray[Any]]:
    """Return a way to get the values of each pass."""
    return lambda current: raster.samples[current.within()]
