"""Find the colours of a page that has few."""

import numpy as np

from blindpress.images.bands import Samples, bands, by_bands


def luminance(colours: Samples) -> Samples:
    """Return a thousand times the BT.601 luma of grey or RGB colours along the last axis, ignoring alpha."""
    if colours.shape[-1] < 3:
        return colours[..., 0].astype(np.int32) * 1000
    return colours[..., :3].astype(np.int32) @ np.array([299, 587, 114], np.int32)


def glimpse(samples: Samples, side: int) -> Samples:
    """Return a grid of at most `side` by `side` pixels from all over a page."""
    return samples[:: -(-samples.shape[0] // side), :: -(-samples.shape[1] // side)]


def index_colours(samples: Samples, most: int) -> tuple[Samples, Samples] | None:
    """Split a page into indices and a table of its colours from dark to light, unless it has more than `most`.

    Parameters
    ----------
    samples : ndarray, shape (height, width, channels)
    most : int
        At most 256.

    Returns
    -------
    indices : ndarray of uint8, shape (height, width, 1)
    table : ndarray, shape (colours, channels)
    """
    known = _distinct(_keys(glimpse(samples, 40)))
    for rows in bands(samples):
        if len(known) > most:
            break
        known = _distinct(np.concatenate([known, _keys(samples[rows]).ravel()]))
    if len(known) > most:
        return None
    table = known.view(samples.dtype).reshape(-1, 4)[:, : samples.shape[2]]
    order = np.argsort(luminance(table), kind="stable")
    ranks = np.argsort(order).astype(np.uint8)
    return by_bands(lambda band: ranks[np.searchsorted(known, _keys(band))], samples), table[order]


def _keys(samples: Samples) -> Samples:
    """Make one integer of each pixel."""
    padded = np.zeros((*samples.shape[:2], 4), samples.dtype)
    for channel in range(samples.shape[2]):
        padded[..., channel] = samples[..., channel]
    return padded.view(f"<u{4 * samples.itemsize}")


def _distinct(keys: Samples) -> Samples:
    """Do what `numpy.unique` does, by a sort, which is several times faster than its hash table."""
    ordered = np.sort(keys, axis=None)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
