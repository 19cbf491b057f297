"""A page as the relay sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

TAG_BYTES = 16


class Geometry(msgspec.Struct, frozen=True, array_like=True):
    """The public shape of a page: `channels` samples of `depth` bits at each pixel."""

    height: int
    width: int
    channels: int
    depth: int

    @property
    def pixels(self) -> int:
        return self.height * self.width

    @property
    def samples(self) -> int:
        return self.pixels * self.channels


@dataclass(frozen=True)
class StoredPage:
    """What a scheme finds of one page in a file, once the checksums and limits have held.

    Attributes
    ----------
    geometry, model, parameters
        Written by the owner and authenticated. `model` is the hash of the model that decodes the page, or
        empty; the scheme gives `parameters` their meaning. The relay and `info` read them unauthenticated.
    sections
        The scheme's data, which the relay rewrites. Each has a checksum of its own, and a salvage hands over
        those before the first damaged one.
    proof
        In a signed file, what stands in for the tags that a cut has dropped. It is the container's, not the scheme's.
    """

    geometry: Geometry
    model: bytes
    parameters: bytes
    sections: Sequence[bytes]
    proof: bytes | None = None
