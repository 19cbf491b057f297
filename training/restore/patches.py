"""Random patches of the training pictures."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from blindpress.restore.bicubic import Floats

# Reduced copies are sharper, pixel for pixel, and show each subject at other sizes.
ZOOMS = (1.0, 0.75, 0.55)


def load(folder: Path, mode: str, side: int) -> list[NDArray[np.uint8]]:
    """Return each picture of `folder` at each zoom that leaves room for a patch."""
    pictures = []
    for path in sorted(folder.glob("*.png")):
        with Image.open(path) as image:
            for zoom in ZOOMS:
                size = (round(image.width * zoom), round(image.height * zoom))
                if min(size) >= side:
                    pictures.append(np.atleast_3d(image.convert(mode).resize(size, Image.Resampling.LANCZOS)))
    return pictures


class Patches:
    """Draws square patches from ``train/colour`` and ``train/grey``, turned and mirrored at random."""

    def __init__(self, train: Path, mode: str, side: int, grey_share: float, random: np.random.Generator) -> None:
        self.colour, self.grey = load(train / "colour", mode, side), load(train / "grey", mode, side)
        self.side, self.grey_share, self.random = side, grey_share, random

    def draw(self) -> Floats:
        """Return a patch with values from 0 to 1: the busier of two, since flat ones teach little."""
        pictures = self.grey if self.random.random() < self.grey_share else self.colour
        patch = max(self._crop(pictures), self._crop(pictures), key=_busyness)
        patch = np.rot90(patch, self.random.integers(4))[:: self.random.choice([1, -1])]
        if self.random.random() < 0.25:
            patch = self.random.permutation(patch, axis=2)
        return patch.astype(np.float32, order="C") / 255

    def _crop(self, pictures: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
        picture = pictures[self.random.integers(len(pictures))]
        top, left = (self.random.integers(side - self.side + 1) for side in picture.shape[:2])
        return picture[top : top + self.side, left : left + self.side]


def _busyness(patch: NDArray[np.uint8]) -> float:
    return float(np.diff(patch[::8, ::2, 0].astype(np.float32)).std())
