"""What a page holds: its public parameters, its private notes, and one section of half-precision samples."""

import math
from dataclasses import dataclass
from typing import Annotated, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import StoredPage
from blindpress.container.records import unpack
from blindpress.errors import DamagedError
from blindpress.schemes.deepnc.options import Alpha, Scale, Variant

SAMPLE = np.dtype("<f2")
MAX_SENT_MEAN = 2  # Both signals stay within 1 of zero, but for rounding.


class Parameters(msgspec.Struct, frozen=True, array_like=True):
    variant: Variant
    scale: Scale


class Private(msgspec.Struct, frozen=True, array_like=True):
    """The `mean` and CRC-32 of the samples as sent. The rest are the paper's keys, which the pad ignores."""

    mean: Annotated[float, msgspec.Meta(ge=-MAX_SENT_MEAN, le=MAX_SENT_MEAN)]
    checksum: bytes
    alpha: Alpha
    reference_name: bytes
    reference_digest: bytes


@dataclass(frozen=True)
class Layout:
    """The size of the small picture, and of the signal that carries it."""

    variant: Variant
    scale: int
    height: int
    width: int
    channels: int

    @classmethod
    def of(cls, page: StoredPage) -> Self:
        """Read a page's parameters, and check its section against them."""
        parameters = unpack(page.parameters, Parameters, "the description of the signal")
        geometry = page.geometry
        if geometry.channels not in (1, 3) or geometry.depth != 8:
            raise DamagedError("a deepnc page is neither 8-bit grey nor RGB")
        height, width = (-(-side // parameters.scale) for side in (geometry.height, geometry.width))
        layout = cls(parameters.variant, parameters.scale, height, width, geometry.channels)
        if [len(section) for section in page.sections] != [math.prod(layout.shape) * SAMPLE.itemsize]:
            raise DamagedError(f"the page does not hold the {math.prod(layout.shape):,} samples of its signal")
        return layout

    @property
    def offer(self) -> str:
        return f"analogue-x{self.scale}"

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the samples: a picture for the paper's mix, and I/Q pairs for the pad."""
        if self.variant == "paper":
            return self.height, self.width, self.channels
        chroma = (self.channels - 1) * -(-self.height // 2) * -(-self.width // 2)
        return self.height * self.width + chroma, 2


def read_samples(page: StoredPage) -> NDArray[np.float32]:
    """Return a page's samples, in the shape of its `Layout`."""
    shape = Layout.of(page).shape
    samples = np.frombuffer(page.sections[0], SAMPLE).reshape(shape)
    if not np.isfinite(samples).all():
        raise DamagedError("some samples are not numbers")
    return samples.astype(np.float32)
