"""The stream cipher and the tags, which owner and receiver share."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from blindpress.crypto.secrets import PageSecrets
from blindpress.schemes.mrf.sections import Entry


class Private(msgspec.Struct, frozen=True, array_like=True):
    """What only the key holder learns. Its size depends on the settings alone, since a float has a fixed width.

    Attributes
    ----------
    thresholded
        Whether the owner made the page black and white.
    error_rates
        The share of wrong pixels under each lossy offer.
    """

    thresholded: bool
    error_rates: dict[str, float]


def keystream(secrets: PageSecrets, height: int, width: int) -> NDArray[np.uint8]:
    """Return the bit that masks each pixel: equation (27)."""
    stream = secrets.keystream("mrf", -(-height * width // 8))
    return np.unpackbits(stream, count=height * width).reshape(height, width)


def tagged_pixels(share: int, page: NDArray[np.uint8], kept: NDArray[np.bool_]) -> tuple[str, NDArray[np.uint8]]:
    """Return the label and the message of the tag over the pixels that a share keeps."""
    return f"mrf share {share}", np.packbits(page & kept)


def tagged_entries(entries: Sequence[Entry]) -> tuple[str, bytes]:
    """Return the label and the message of the tag over a menu."""
    return "mrf menu", msgspec.msgpack.encode(entries)
