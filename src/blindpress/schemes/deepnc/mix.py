"""The paper's network code: a weighted sum of the picture and a reference (Vien, Nguyen and Nguyen)."""

from typing import Any

from numpy.typing import NDArray

from blindpress.restore import bicubic
from blindpress.restore.bicubic import Floats


def fit_reference(reference: NDArray[Any], shape: tuple[int, ...]) -> Floats:
    """Stretch an 8-bit RGB reference to the `shape` of a small picture, with values from 0 to 1."""
    fitted = bicubic.resize(reference, shape[0], shape[1]).clip(0, 255) / 255
    return fitted.mean(axis=2, keepdims=True) if shape[2] == 1 else fitted


def mix(small: Floats, reference: Floats, alpha: float) -> Floats:
    r"""Return :math:`\alpha I_A + (1 - \alpha) I_S`, equation (3)."""
    return alpha * small + (1 - alpha) * reference


def unmix(mixed: Floats, reference: Floats, alpha: float) -> Floats:
    r"""Return :math:`(I_T - (1 - \alpha) I_S) / \alpha`, equation (5), clipped to the range of a picture."""
    return ((mixed - (1 - alpha) * reference) / alpha).clip(0, 1)
