from dataclasses import replace

from blindpress.schemes.layered.encoder import encrypt_passes
from blindpress.schemes.layered.layout import geometry_of
from blindpress.schemes.layered.plan import Plan


def encrypt(raster, generation, secrets, offers, workers):
    """Take off the least sample, which stays private."""
    plan, least = Plan(generation, generation.layout(geometry_of(raster), low=2)), raster.samples.min()

    def values_of(current):
        return ((raster.samples[..., 0] - least) >> current.shift) % (1 << current.planes)

    return replace(encrypt_passes(plan, values_of, secrets, offers, workers), private=bytes([least]))
