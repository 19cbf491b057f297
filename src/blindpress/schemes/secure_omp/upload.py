"""Rotated patches and dictionaries as the owner sends them. None of this needs a key."""

import numpy as np
from numpy.typing import NDArray

from blindpress.errors import DamagedError
from blindpress.schemes.secure_omp.layout import Layout, Sections

_LARGEST_LEVEL = 127
_SCALE_UNITS = 1024  # The largest sample, 16 * 255 * sqrt(3), then needs a scale below 2**16.


def pack_patches(rotated: NDArray[np.float32]) -> bytes:
    """Write a 16-bit scale for each patch, and then every sample in 8 bits. `rotated` is overwritten."""
    peaks = np.maximum(rotated.max(axis=-1), -rotated.min(axis=-1))
    scales = np.ceil(peaks * (_SCALE_UNITS / _LARGEST_LEVEL)).clip(1)
    rotated *= _SCALE_UNITS / scales[..., None]
    return scales.astype("<u2").tobytes() + np.rint(rotated, out=rotated).astype(np.int8).tobytes()


def unpack_patches(layout: Layout, section: bytes) -> NDArray[np.float32]:
    """Return the rotated patches, of shape (channels, patches, samples)."""
    shape = (layout.geometry.channels, layout.patches, -1)
    scales = np.frombuffer(section, "<u2", shape[0] * shape[1]).reshape(shape)
    return np.frombuffer(section, np.int8, offset=scales.nbytes).reshape(shape) * (scales / np.float32(_SCALE_UNITS))


def unpack_dictionaries(layout: Layout, section: bytes) -> NDArray[np.float32]:
    """Return the rotated dictionaries, of shape (rotations, samples, atoms)."""
    atoms = np.frombuffer(section, "<f4").reshape(-1, layout.patch_size, layout.parameters.atoms)
    squares = np.einsum("ijk,ijk->ik", atoms, atoms)
    if not ((np.abs(squares - 1) < 1e-3) | (squares == 0)).all():
        raise DamagedError("the rotated dictionary's atoms are not of length 1")
    return atoms


def in_one_frame(layout: Layout, sections: Sections) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    r"""Return the first rotated dictionary, and all the patches as if they had its rotation.

    With a rotation for each patch, :math:`\hat D_i^T \hat y_i = D^T y_i` all the same, and those correlations give
    the patch in any other dictionary's frame. So one Gram matrix serves them all, and the further keys hide nothing.
    """
    dictionaries = unpack_dictionaries(layout, sections.dictionary)
    patches = unpack_patches(layout, sections.patches)
    if len(dictionaries) > 1:
        correlations = (patches.reshape(len(dictionaries), 1, -1) @ dictionaries)[:, 0]
        patches = (correlations @ np.linalg.pinv(dictionaries[0], rtol=1e-4)).reshape(patches.shape)
    return dictionaries[0], patches
