"""Training pages for the relay's forecasts, and the shortest syndrome that decodes a block."""

import bisect
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from blindpress.container.page import Geometry
from blindpress.crypto.secrets import PageSecrets
from blindpress.schemes.layered import generations
from blindpress.schemes.layered.cipher import Cipher
from blindpress.schemes.layered.layouts.pyramid.layout import DocumentPyramid, Pyramid
from blindpress.schemes.layered.plan import Plan


class Page:
    """A picture with its plan, and its plaintexts under a fixed key."""

    def __init__(self, picture: Image.Image) -> None:
        samples = np.atleast_3d(np.asarray(picture) != 0 if picture.mode == "1" else picture).astype(np.uint8)
        kind, depth = (DocumentPyramid, 1) if picture.mode == "1" else (Pyramid, 8)
        self.plan = Plan(generations.current("default")[kind], kind(Geometry(*samples.shape, depth)))
        self.stages, self.secrets = self.plan.layout.stages, PageSecrets(bytes(32))
        self.cipher = Cipher(self.stages, self.secrets)
        self.plaintexts = [
            self.cipher.plaintext(stage, [samples[each.within()] for each in stage.passes]) for stage in self.stages
        ]


def documents(train: Path, count: int) -> list[Page]:
    return [Page(Image.open(path).convert("1")) for path in _spread(train / "bilevel", count)]


def photographs(train: Path, count: int) -> list[Page]:
    """Return colour pictures, grey ones, and grey ones at half the size, in turn."""
    pictures = [Image.open(path).convert("RGB") for path in _spread(train / "colour", count)]
    return [Page(each.convert("L").reduce(i % 3) if i % 3 else each) for i, each in enumerate(pictures)]


def least(works: Callable[[int], bool], guess: int, lowest: int, highest: int) -> int:
    """Find where `works` begins to hold, galloping out from a `guess`. It is taken to hold at `highest`."""
    low = high = min(max(guess, lowest), highest)
    step = 1
    while high < highest and not works(high):
        low, high, step = high + 1, min(high + step, highest), 2 * step
    if step == 1:
        while (low := max(high - step, lowest)) < high and works(low):
            high, step = low, 2 * step
    return bisect.bisect_left(range(high), True, low, key=works)


def _spread(folder: Path, count: int) -> list[Path]:
    paths = sorted(folder.iterdir())
    return [paths[(2 * i + 1) * len(paths) // (2 * count)] for i in range(count)]
