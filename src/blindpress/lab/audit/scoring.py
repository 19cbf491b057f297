"""How much of a picture a view holds, against a relay that knows its mean brightness and nothing else."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.images.quality import psnr_db

_SIGMAS = 5
_PATCH_PIXELS = 64


class Score(NamedTuple):
    """The PSNR of a view, that of a flat grey, and the most that chance would give."""

    psnr_db: float
    flat_db: float
    chance_db: float

    @property
    def shows_picture(self) -> bool:
        return self.psnr_db > self.chance_db


def grey(picture: NDArray[Any]) -> NDArray[np.float32]:
    return np.atleast_3d(picture).mean(axis=2, dtype=np.float32)


def correlation(first: NDArray[Any], second: NDArray[Any]) -> float:
    """Return Pearson's coefficient of two pictures' greys, or 0 if one is flat."""
    a, b = (each - each.mean() for each in (grey(first).ravel().astype(float), grey(second).ravel().astype(float)))
    spread = math.sqrt((a @ a) * (b @ b))
    return float(a @ b) / spread if spread else 0.0


def score(view: NDArray[Any], original: NDArray[np.uint8]) -> Score:
    r"""Measure a view in grey, granting it the best brightness and contrast, so that a faint or inverted one counts.

    That fit leaves :math:`1 - r^2` of the flat grey's squared error. Every method yields at least one independent
    value for each of the :math:`n` patches of 8 by 8, so a blind one has an :math:`r` with a standard deviation of
    at most :math:`1 / \sqrt{n}`. Five of those are put down to chance. The picture has more than 25 patches.

    Examples
    --------
    >>> ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    >>> score(255 - ramp // 64, ramp).shows_picture, score(ramp.T, ramp).shows_picture
    (True, False)
    """
    truth = grey(original)
    flat_db = psnr_db(truth, np.full_like(truth, truth.mean()), 255)

    def fitted_db(explained: float) -> float:
        return flat_db - 10 * math.log10(1 - explained) if explained < 1 else math.inf

    chance = _SIGMAS**2 * _PATCH_PIXELS / truth.size
    return Score(fitted_db(correlation(view, original) ** 2), flat_db, fitted_db(chance))
