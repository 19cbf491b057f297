"""Black-and-white training pages, cut down to what one kind of level sees."""

import functools
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_TILE = 96


def _read(path: Path, side: int | None = None) -> NDArray[np.uint8]:
    with Image.open(path) as image:
        grey = image.convert("L")
    return (np.asarray(grey.resize((side, side), Image.Resampling.BICUBIC) if side else grey) >= 128).view(np.uint8)


@functools.cache
def thumbnails(data: Path) -> list[NDArray[np.uint8]]:
    """Return the photographs at 100 x 100 and threshold 128, as in the paper, less those that are nearly blank."""
    pictures = [_read(path, 100) for path in sorted((data / "train/grey").glob("*.png"))]
    return [picture for picture in pictures if 0.1 < picture.mean() < 0.9]


@functools.cache
def documents(data: Path) -> list[NDArray[np.uint8]]:
    """Return every third scan."""
    return [_read(path) for path in sorted((data / "train/bilevel").glob("*.png"))[::3]]


def mosaic(page: NDArray[np.uint8], step: int, across: int, random: np.random.Generator) -> NDArray[np.uint8]:
    """Lay random tiles of a page's lattice side by side, which keeps its mix of ink and margin at a small size."""
    lattice = page[::step, ::step]
    side = min(_TILE, *lattice.shape)
    corners = random.integers(np.array(lattice.shape) - side + 1, size=(across, across, 2))
    return np.block([[lattice[top : top + side, left : left + side] for top, left in row] for row in corners])
