"""Which neighbours a sample of a photograph is predicted from, and how they are read from the canvas."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.schemes.layered.layout import offsets_within
from blindpress.schemes.layered.layouts.pyramid.canvas import Canvas, neighbours

RUN = 8
BESIDE = 16  # How many values, and as many residuals, are taken from another channel.
CENTRE = 4  # Where the same pixel comes among those values.
_SAME_PASS = {32: 8, 64: 12, 96: 20}  # For each size of template, how many of its residuals are of the same pass.


class Template(NamedTuple):
    """The neighbours of a pass's samples, in slots: values and then residuals, for each channel that is consulted.

    Attributes
    ----------
    runs
        The distances on the canvas at which runs of `RUN` cells are read.
    cells
        For each slot, its place among the cells of all the runs.
    groups
        For each channel, the first slot of its values, the first of its residuals, and the end.
    earlier_residuals
        The slot at which the own channel's residuals pass from the same pass's to those of earlier passes.
    """

    runs: NDArray[np.int64]
    cells: NDArray[np.int64]
    groups: NDArray[np.int64]
    earlier_residuals: int


def slot_count(own: int, channel: int) -> int:
    return own + 2 * BESIDE * min(channel, 2)


def template(canvas: Canvas, phase: int, channel: int, own: int) -> Template:
    """Take `own` neighbours from a channel, and more from the first channel and from the one before."""
    arranged = _arrange(phase, channel, own)
    return arranged._replace(runs=canvas.offsets(arranged.runs))


@functools.cache
def _arrange(phase: int, channel: int, own: int) -> Template:
    """Return a template whose runs are still (channel, row, column), and so fit any canvas."""
    earlier, same_pass = neighbours(phase)
    closest = offsets_within(2)
    same_count = _SAME_PASS[own]
    lists = [(channel, earlier[: own // 2], same_pass[:same_count] + earlier[: own // 2 - same_count])]
    for other in [0, channel - 1][:channel]:
        lists.append((other, list(dict.fromkeys(earlier[:CENTRE] + closest))[:BESIDE], closest[:BESIDE]))

    slots, groups = list[tuple[int, int, int]](), []
    for source, values, residuals in lists:
        groups.append(np.cumsum([len(slots), len(values), len(residuals)]))
        slots += [(source, *at) for at in values + residuals]
    runs, cells = list[tuple[int, int, int]](), {}
    for source, row, column in sorted(slots):
        if not runs or runs[-1][:2] != (source, row) or column >= runs[-1][2] + RUN:
            runs.append((source, row, column))
        cells[source, row, column] = RUN * (len(runs) - 1) + column - runs[-1][2]
    return Template(np.array(runs), np.array([cells[at] for at in slots]), np.array(groups), own // 2 + same_count)
