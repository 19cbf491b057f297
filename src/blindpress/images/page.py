"""Pages as users have them, and as the schemes take them."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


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
