"""The level of white noise in a picture."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from blindpress.restore import pixels

_MAX_SIDE = 7
_MAX_PATCHES = 40_000


def estimate_sigma(picture: ArrayLike) -> float:
    """Estimate the standard deviation of white noise in a grey or RGB picture, in the picture's own units.

    Patches of a clean picture lie near a subspace, so the smallest eigenvalues of their covariance are those of the
    noise. Large ones are dropped until the mean of the rest is their median (Chen, Zhu and Heng, ICCV 2015). Fine
    texture passes for noise, so a clean picture rarely gives zero.

    Examples
    --------
    >>> round(estimate_sigma(np.random.default_rng(0).normal(0.5, 0.1, (200, 200))), 2)
    0.1
    """
    array = pixels.checked(picture)
    height, width, channels = array.shape
    # A covariance needs many more patches than a patch has samples.
    side = min(_MAX_SIDE, max(2, math.isqrt(math.isqrt(height * width // channels) // 3)))
    windows = sliding_window_view(array, (min(side, height), min(side, width)), axis=(0, 1))
    positions = windows.shape[0] * windows.shape[1]
    if positions < 2:
        return 0.0
    chosen = np.linspace(0, positions - 1, min(positions, _MAX_PATCHES)).astype(np.intp)
    patches = windows[np.divmod(chosen, windows.shape[1])].reshape(len(chosen), -1)
    variances = np.linalg.eigvalsh(np.cov(patches, rowvar=False))
    while variances.mean() > np.median(variances):
        variances = variances[:-1]
    return math.sqrt(max(variances.mean(), 0))
