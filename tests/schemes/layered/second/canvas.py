"""docs/spec/models.md: the neighbours of a pixel, and the canvas that they are read from."""

import functools
import itertools

import numpy as np

from .pyramid import PARITIES

MARGIN = 10


def distance(offset):
    return offset[0] ** 2 + offset[1] ** 2


@functools.cache
def neighbours(phase):
    """The offsets `earlier` and `same_pass`."""
    offsets = sorted(itertools.product(range(-MARGIN, MARGIN + 1), repeat=2), key=distance)[1:]
    row, column = PARITIES[phase]
    parity = {(down, right): ((row + down) % 2, (column + right) % 2) for down, right in offsets}
    earlier = [offset for offset in offsets if parity[offset] in [(0, 0), *PARITIES[:phase]]]
    return earlier, [offset for offset in offsets if parity[offset] == PARITIES[phase]]


class Canvas:
    """Layers that hold the current level."""

    def __init__(self, layers, top):
        self.level = top.level
        self.layers = np.zeros((layers, *np.add(top.shape, 2 * MARGIN)), np.int64)

    @property
    def inside(self):
        return self.layers[:, MARGIN:-MARGIN, MARGIN:-MARGIN]

    def descend(self, level, shape):
        """Go down to a level. Those on the way have no pass, so they add no pixel."""
        above, stride = self.inside, 1 << (self.level - level)
        self.level, self.layers = level, np.zeros((len(above), *np.add(shape, 2 * MARGIN)), np.int64)
        self.inside[:, ::stride, ::stride] = above

    def reflect(self):
        self.layers = np.pad(self.inside, [(0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)], "reflect")

    def read(self, layer, step, members, offsets):
        """A row for each member of a pass, with a value for each offset."""
        down, right = np.array(offsets).T + MARGIN
        return self.layers[layer][step.rows[members, None] + down, step.columns[members, None] + right]

    def paint(self, layer, step, members, values):
        self.inside[layer, step.rows[members], step.columns[members]] = values
