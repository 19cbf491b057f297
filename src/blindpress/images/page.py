"""Pages as users have them, and as the schemes take them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from blindpress.errors import FormatError
from blindpress.images.bands import by_bands, rescale, sample_type
from blindpress.images.info import Colour, FileInfo, PageInfo

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["FileInfo", "Page", "PageInfo", "Raster"]


@dataclass(frozen=True)
class Raster:
    """The samples of a page, with everything that a scheme need not code taken out.

    Attributes
    ----------
    samples : ndarray, shape (height, width, channels)
        C-contiguous, with 1 to 4 channels: grey, grey and alpha, or three colours and perhaps a fourth channel.
        uint8 up to a depth of 8 and uint16 above. At depth 1 with one channel, 1 is the lighter colour.
    depth : int
        Every sample is below ``2**depth``.
    indexed : bool
        Whether samples stand for entries of a table of colours, so that a near miss is a wrong colour.
    """

    samples: NDArray[Any]
    depth: int
    indexed: bool = False


@dataclass(frozen=True, eq=False)
class Page:
    """A picture as its file stores it, not turned by its orientation.

    ``numpy.asarray(page)`` follows Pillow: bool with True for white at one bit, no third axis for one channel, indices
    for a palette, and other depths stretched to fill 8 or 16 bits. Unlike Pillow, it keeps 16-bit colour, and gives
    signed and floating-point samples in their own type.

    Attributes
    ----------
    samples : ndarray, shape (height, width, channels)
        From 0 to ``info.maxval``; uint8 if that is below 256, and otherwise uint16.
    info : PageInfo

    Examples
    --------
    >>> np.asarray(Page(np.array([[[0], [1]]], np.uint8), PageInfo(maxval=1)))
    array([[False,  True]])
    """

    samples: NDArray[Any]
    info: PageInfo = field(default_factory=PageInfo)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.samples.shape

    @property
    def height(self) -> int:
        return self.shape[0]

    @property
    def width(self) -> int:
        return self.shape[1]

    @property
    def channels(self) -> int:
        return self.shape[2]

    @property
    def depth(self) -> int:
        return self.info.maxval.bit_length()

    @property
    def bilevel(self) -> bool:
        """Whether the page is stored as black and white, at one bit."""
        return self.info.maxval == 1 and self.channels == 1 and self.info.colour == Colour.PLAIN

    @property
    def has_alpha(self) -> bool:
        """Whether the last channel is opacity."""
        return self.channels in (2, 4) and self.info.colour in (Colour.PLAIN, Colour.PREMULTIPLIED)

    def with_info(self, info: PageInfo) -> Page:
        """Return the same picture with another description."""
        return Page(self.samples, info)

    def check(self) -> None:
        """Raise a `FormatError` unless the description fits the samples."""
        colour, metadata = self.info.colour, self.info.metadata
        channels = {Colour.PLAIN: (1, 2, 3, 4), Colour.PALETTE: (1,), Colour.CMYK: (4,)}.get(colour, (2, 4))
        keyed = colour == Colour.PLAIN and self.channels in (1, 3)
        if (
            self.channels not in channels
            or self.samples.dtype != sample_type(self.info.maxval)
            or (colour == Colour.PALETTE and len(metadata.palette) > self.info.maxval + 1)
            or (metadata.transparent and not (keyed and len(metadata.transparent) == self.channels))
        ):
            raise FormatError("the description of a page does not fit its samples", "ask for the file again")

    def numbers(self) -> NDArray[Any]:
        """Return the samples as the source had them, where that was signed or wider."""
        if not self.info.number_type:
            return self.samples
        with np.errstate(over="ignore"):
            return by_bands(
                lambda band: (band + np.int64(self.info.offset)).astype(self.info.number_type), self.samples
            )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        samples = self.numbers() if self.info.number_type else self._stretched()
        return np.array(samples[..., 0] if self.channels == 1 else samples, dtype, copy=copy)

    def _stretched(self) -> NDArray[Any]:
        if self.bilevel:
            return self.samples.view(np.bool_)
        if self.info.colour == Colour.PALETTE:
            return self.samples
        return rescale(self.samples, self.info.maxval, 255 if self.depth <= 8 else 65535)

    def to_pil(self) -> Image:
        """Return the page as a Pillow image, with its palette, resolution, colour profile and EXIF.

        Raises
        ------
        ImageError
            If it has more than 8 bits in several channels, which Pillow cannot hold.
        """
        from blindpress.images.pil import image_of  # Pillow is slow to import.

        return image_of(self._stretched(), self.info)
