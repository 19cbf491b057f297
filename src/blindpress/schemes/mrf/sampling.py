"""The paper's four down-samplers (section IV-B), at any rate and from a public seed."""

import math

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.ldpc.draws import draw
from blindpress.native.jit import kernel
from blindpress.schemes.mrf.options import Sampler

BLOCK_SIDE = 10


def sample(sampler: Sampler, height: int, width: int, count: int, seed: int) -> NDArray[np.bool_]:
    """Choose `count` pixels to keep, from 1 up to all, and return their mask.

    ``uniform`` spaces them evenly in raster order, and ``random`` draws them. ``block`` draws its share from each
    10 x 10 block. ``pixel`` takes the finest square lattice that fits, and draws the rest.

    Examples
    --------
    >>> sample("pixel", 4, 4, 4, seed=0).astype(int).tolist()
    [[0, 0, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0], [0, 1, 0, 1]]
    """
    pixels = height * width
    if count == pixels:
        return np.ones((height, width), np.bool_)
    kept = np.zeros((height, width), np.bool_)
    if sampler == "uniform":
        kept.ravel()[np.arange(count) * pixels // count] = True
        return kept
    if sampler == "pixel":
        step = max(2, math.isqrt(pixels // (4 * count)))
        while (height // step) * (width // step) > count:
            step += 1
        kept[step - 1 :: step, step - 1 :: step] = True
    _draw_rest(kept, BLOCK_SIDE if sampler == "block" else max(height, width), count, seed)
    return kept


@kernel
def _draw_rest(kept: NDArray[np.bool_], side: int, count: int, seed: int) -> None:
    """Bring each square block up to its share of `count`, by selection sampling (Knuth's algorithm S)."""
    height, width = kept.shape
    covered = 0
    for top in range(0, height, side):
        for left in range(0, width, side):
            rows, columns = range(top, min(top + side, height)), range(left, min(left + side, width))
            free = len(rows) * len(columns)
            wanted = (covered + free) * count // kept.size - covered * count // kept.size
            covered += free
            for row in rows:
                for column in columns:
                    free -= kept[row, column]
                    wanted -= kept[row, column]
            for row in rows:
                for column in columns:
                    if not kept[row, column]:
                        taken = draw(seed, row * width + column, free) < wanted
                        kept[row, column] = taken
                        wanted -= taken
                        free -= 1
