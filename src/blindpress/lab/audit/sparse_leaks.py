"""What a relay can make of an upload of the sparse scheme, without the key.

Each method takes the page as `encrypt` wrote it. The pictures have the page's shape, (height, width, channels), and
put the patches where they lie in the file: so they show the paper's variant, and noise for the shuffled one.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orthogonal_procrustes
from scipy.ndimage import gaussian_filter

from blindpress.container.page import StoredPage
from blindpress.errors import UsageError
from blindpress.schemes.secure_omp.colour import from_planes, to_planes
from blindpress.schemes.secure_omp.layout import Layout, Sections
from blindpress.schemes.secure_omp.upload import in_one_frame, unpack_patches
from blindpress.sparse import from_patches, to_patches

_BLURS_IN_SIDES = np.geomspace(0.4, 0.08, 80)
_MAX_FITTED_SIDE = 512


def from_patch_norms(page: StoredPage) -> NDArray[np.uint8]:
    """Paint each patch grey by its length, which no rotation changes and which is mostly its brightness."""
    layout, sections = _upload(page)
    patches = unpack_patches(layout, sections.patches)
    patches[0] = np.linalg.norm(patches[0], axis=1, keepdims=True) / layout.parameters.side
    patches[1:] = 0
    return _picture(layout, patches)


def from_known_dictionary(page: StoredPage, dictionary: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Undo the rotation that takes the plain `dictionary`, of unit atoms, to the uploaded one."""
    layout, sections = _upload(page)
    rotated, patches = in_one_frame(layout, sections)
    if dictionary.shape != rotated.shape:
        raise UsageError(f"the page's dictionary has the shape {rotated.shape}, not {dictionary.shape}")
    return _picture(layout, patches @ orthogonal_procrustes(rotated.T, dictionary.T)[0])


def from_ciphertext(page: StoredPage) -> NDArray[np.uint8]:
    """Find the rotation that makes the picture smoothest across the seams, knowing no dictionary and no image.

    It starts from the patches' norms, and then alternately blurs its estimate and turns the patches to match.
    """
    layout, sections = _upload(page)
    _, patches = in_one_frame(layout, sections)
    side = layout.parameters.side
    reach = _MAX_FITTED_SIDE // side
    grid = patches[0].reshape(-(-page.geometry.height // side), -1, side * side)
    top, left = (max(0, (length - reach) // 2) for length in grid.shape[:2])
    grid = grid[top : top + reach, left : left + reach]
    rotated = grid.reshape(-1, side * side).astype(np.float64)
    estimate = np.linalg.norm(rotated, axis=1, keepdims=True).repeat(side * side, axis=1) / side
    for blur in _BLURS_IN_SIDES:
        plane = from_patches(estimate, side * grid.shape[0], side * grid.shape[1])
        rotation, _ = orthogonal_procrustes(rotated, to_patches(gaussian_filter(plane, blur * side), side))
        estimate = rotated @ rotation
    return _picture(layout, patches @ rotation)


def guess_distance(page: StoredPage, guess: NDArray[np.uint8]) -> float:
    """Compare the page's sorted patch norms, which survive the shuffle too, with those of a guessed picture.

    Returns the distance between the two lists over the length of the longer. It is about 0.001 for the right
    picture, from the upload's rounding. `guess` has the page's shape.
    """
    layout, sections = _upload(page)
    shape = (page.geometry.height, page.geometry.width, page.geometry.channels)
    if guess.shape != shape:
        raise UsageError(f"the guess has the shape {guess.shape}, and the page {shape}")
    guessed = to_patches(to_planes(guess), layout.parameters.side)
    if layout.parameters.mean_spans:
        guessed -= guessed.mean(axis=2, keepdims=True)
    ours, theirs = (
        np.sort(np.linalg.norm(each, axis=2)) for each in (guessed, unpack_patches(layout, sections.patches))
    )
    return float(np.linalg.norm(ours - theirs) / np.max([np.linalg.norm(ours), np.linalg.norm(theirs), 1]))


def _upload(page: StoredPage) -> tuple[Layout, Sections]:
    layout, coding, sections = Layout.read(page)
    if coding:
        raise UsageError("the page is already compressed", "use the file that encrypt wrote")
    return layout, sections


def _picture(layout: Layout, patches: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Join the patches. Where the means are encrypted, mid-grey is the best guess at them."""
    planes = from_patches(patches.astype(np.float32), layout.geometry.height, layout.geometry.width)
    if layout.parameters.mean_spans:
        planes[0] += 128 * len(planes) ** 0.5
    return from_planes(planes)
