"""The three things that the key does to a page, each with its inverse: rotate, shuffle, and mask the means."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from blindpress.crypto.secrets import PageSecrets
from blindpress.schemes.secure_omp.layout import MEAN_BITS, Layout
from blindpress.sparse import random_unitary, unitary_bytes


def rotation(secrets: PageSecrets, size: int, index: int = 0) -> NDArray[np.float32]:
    """Return the orthogonal matrix of the image, or of the patch at `index` in the upload."""
    length = unitary_bytes(size)
    return random_unitary(secrets.keystream("rotation", length, index * length), size, dtype=np.float32)


def shuffle(secrets: PageSecrets, channel: int, patches: int) -> NDArray[np.intp]:
    """Return, for each place in the upload, the patch that goes there."""
    return np.argsort(secrets.keystream(f"shuffle {channel}", 8 * patches).view("<u8"), kind="stable")


def seal_means(secrets: PageSecrets, means: NDArray[np.float32]) -> tuple[bytes, list[int], list[int]]:
    """Encrypt the means (channels, patches) as bit planes. Also return each channel's least mean, and its span."""
    lows = np.rint(means.min(axis=1, keepdims=True))
    spans = np.rint(means.max(axis=1, keepdims=True)) - lows + 1
    levels = ((means - lows + 0.5) / spans * 2**MEAN_BITS).clip(0, 2**MEAN_BITS - 1).astype(np.uint8)
    planes = np.packbits(np.unpackbits(levels[:, None], axis=1), axis=2)
    section = b"".join(_masked(secrets, channel, own).tobytes() for channel, own in enumerate(planes))
    return section, lows.astype(int).ravel().tolist(), spans.astype(int).ravel().tolist()


def open_means(
    secrets: PageSecrets, layout: Layout, section: bytes, lows: Sequence[int], kept_bits: Sequence[int]
) -> NDArray[np.float32]:
    """Return the middle of the interval that each mean's remaining bits leave, of shape (channels, patches)."""
    channels = np.split(np.frombuffer(section, np.uint8).reshape(-1, layout.plane_bytes), np.cumsum(kept_bits)[:-1])
    means = np.empty((len(lows), layout.patches), np.float32)
    for channel, (planes, low, span) in enumerate(zip(channels, lows, layout.parameters.mean_spans, strict=True)):
        bits = np.unpackbits(_masked(secrets, channel, planes), axis=1, count=layout.patches)
        fractions = 0.5 ** np.arange(1, len(planes) + 1) @ bits + 0.5 ** (len(planes) + 1)
        means[channel] = low - 0.5 + span * fractions
    return means


def _masked(secrets: PageSecrets, channel: int, planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return planes ^ secrets.keystream(f"means {channel}", planes.size).reshape(planes.shape)
