"""How far one picture is from another."""

import math

import numpy as np
from numpy.typing import ArrayLike

from blindpress.errors import UsageError
from blindpress.images.bands import bands


def psnr_db(a: ArrayLike, b: ArrayLike, data_range: float) -> float:
    r"""Return the peak signal-to-noise ratio over all samples, which is infinite for equal arrays.

    .. math:: 10 \log_{10} (R^2 / \operatorname{mean} (a - b)^2)

    Parameters
    ----------
    a, b : array_like
        Samples of the same shape and any real type.
    data_range : float
        The distance :math:`R` from black to white, such as 255.

    Examples
    --------
    >>> psnr_db([0, 0], [10, 10], data_range=100)
    20.0
    """
    first, second = np.atleast_1d(a), np.atleast_1d(b)
    if first.shape != second.shape:
        raise UsageError(f"cannot compare samples of shape {first.shape} with samples of shape {second.shape}")
    error = sum(float(np.square(first[rows].astype(np.float64) - second[rows]).sum()) for rows in bands(first))
    return 10 * math.log10(float(data_range) ** 2 * first.size / error) if error else math.inf
