"""What Eve can make of a deepnc signal, without the key.

Arrays go in and out. `intercept` takes the signal from a file; pictures are small, of shape (height, width, channels),
with values from 0 to 1. With a guessed reference and alpha, Eve calls `mix.unmix` as Bob does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.container.page import StoredPage
from blindpress.restore.bicubic import Floats
from blindpress.schemes.deepnc import mix, pad, phases
from blindpress.schemes.deepnc.layout import Layout, read_samples

_MIN_ALPHA = 0.01


class Recovery(NamedTuple):
    """The index of the reference that Eve settled on, her estimate of alpha, and the picture that they give."""

    reference: int
    alpha: float
    picture: Floats


def intercept(page: StoredPage) -> tuple[Floats, Layout]:
    """Return a page's signal and its public layout. The signal of the paper's mix is already a picture."""
    return read_samples(page), Layout.of(page)


def search_references(mixed: Floats, candidates: Sequence[NDArray[np.uint8]]) -> Recovery:
    """Break the paper's mix, given a folder's worth of 8-bit RGB pictures among which is the reference.

    The edges of two photographs are all but uncorrelated. So the reference is the candidate whose edges agree best
    with those of the mix, and the slope of the one against the other is ``1 - alpha``. Noise only adds scatter.
    """
    edges = _edges(mixed)
    agreements, slopes = [], []
    for candidate in candidates:
        known = _edges(mix.fit_reference(candidate, mixed.shape))
        energy = max(float(known @ known), 1e-12)
        slopes.append(edges @ known / energy)
        agreements.append(slopes[-1] * np.sqrt(energy))
    best = int(np.argmax(agreements))
    alpha = float(np.clip(1 - slopes[best], _MIN_ALPHA, 1))
    return Recovery(best, alpha, mix.unmix(mixed, mix.fit_reference(candidates[best], mixed.shape), alpha))


def without_the_pad(samples: Floats, layout: Layout) -> Floats:
    """Read the pad's I/Q pairs as if they had no pad. Any guess at the keystream is as good as this one."""
    phasors = pad.demodulate(samples, np.zeros(pad.BYTES_PER_ANGLE * len(samples), np.uint8))
    planes = phases.features(phasors, layout.height, layout.width, pad.estimate_sigma(samples) / pad.AMPLITUDE)
    return planes[..., : layout.channels].clip(0, 1)


def _edges(picture: Floats) -> NDArray[np.float64]:
    return np.concatenate([np.diff(picture, axis=0), np.diff(picture, axis=1)], axis=None, dtype=np.float64)
