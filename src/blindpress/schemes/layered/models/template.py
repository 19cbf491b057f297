"""Which neighbours a sample of a photograph is predicted from, and how they are read from the canvas."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.schemes.layered.models.canvas import Canvas, neighbours

RUN = 8
BESIDE = 16  # How many values, and as many misses, are taken from another channel.
CENTRE = 4  # Where the same pixel comes among those values.
_FELLOWS = {32: 8, 64: 12, 96: 20}  # For each size of template, how many of its misses are those of fellows.


class Template(NamedTuple):
    """The neighbours of the samples of one pass, in slots: values and then misses, for each channel that is consulted.

    Attributes
    ----------
    runs
        The distances on the canvas at which runs of `RUN` cells are read.
    cells
        For each slot, its place among the cells of all the runs.
    groups
        For each channel, the first slot of its values, the first of its misses, and the end.
    earlier_misses
        The slot at which the own channel's misses pass from those of fellows to those of earlier passes.
    """

    runs: NDArray[np.int64]
    cells: NDArray[np.int64]
    groups: NDArray[np.int64]
    earlier_misses: int


def slot_count(own: int, channel: int) -> int:
    return own + 2 * BESIDE * min(channel, 2)


def template(canvas: Canvas, phase: int, channel: int, own: int) -> Template:
    """Take `own` neighbours from a channel, and more from the first channel and from the one before."""
    arranged = _arrange(phase, channel, own)
    return arranged._replace(runs=canvas.offsets(arranged.runs))


@functools.cache
def _arrange(phase: int, channel: int, own: int) -> Template:
    """Return a template whose runs are still (sheet, row, column), and so fit any canvas."""
    earlier, fellows = neighbours(phase)
    closest = sorted(((row, column) for row in range(-2, 3) for column in range(-2, 3)), key=_distance)
    fellow_count = _FELLOWS[own]
    lists = [(channel, earlier[: own // 2], fellows[:fellow_count] + earlier[: own // 2 - fellow_count])]
    for other in [0, channel - 1][:channel]:
        lists.append((other, list(dict.fromkeys(earlier[:CENTRE] + closest))[:BESIDE], closest[:BESIDE]))

    slots, groups = list[tuple[int, int, int]](), []
    for sheet, values, misses in lists:
        groups.append(np.cumsum([len(slots), len(values), len(misses)]))
        slots += [(sheet, *at) for at in values + misses]
    runs, cells = list[tuple[int, int, int]](), {}
    for sheet, row, column in sorted(slots):
        if not runs or runs[-1][:2] != (sheet, row) or column >= runs[-1][2] + RUN:
            runs.append((sheet, row, column))
        cells[sheet, row, column] = RUN * (len(runs) - 1) + column - runs[-1][2]
    return Template(np.array(runs), np.array([cells[at] for at in slots]), np.array(groups), own // 2 + fellow_count)


def _distance(at: tuple[int, int]) -> int:
    return at[0] ** 2 + at[1] ** 2
