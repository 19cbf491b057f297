"""From pixels to the passes of the pyramid."""

from blindpress.crypto.secrets import PageSecrets
from blindpress.images.page import Raster
from blindpress.native.workers import Workers
from blindpress.schemes.contract import EncryptedPage, Offers
from blindpress.schemes.layered.encoder import encrypt_passes
from blindpress.schemes.layered.layout import geometry_of
from blindpress.schemes.layered.plan import Plan
from blindpress.schemes.layered.settings import AnyGeneration


def encrypt(
    raster: Raster, generation: AnyGeneration, secrets: PageSecrets, offers: Offers, workers: Workers
) -> EncryptedPage:
    plan = Plan(generation, generation.layout(geometry_of(raster)))
    return encrypt_passes(plan, lambda current: raster.samples[current.within()], secrets, offers, workers)
