"""The subbands of a page, and how much an error in each weighs. All of it follows from the page's geometry."""

import functools
from dataclasses import dataclass

from blindpress.container.page import Geometry
from blindpress.schemes.layered.layout import reduced

LOWPASS = (0, 0)
DETAILS = ((0, 1), (1, 0), (1, 1))
STEPS_PER_OCTAVE = 4
ALPHA_STEPS = 4  # Opacity is sent this much sooner than its error alone would earn.

_MOST_LEVELS = 8
# Sixteen times the base-2 logarithm of the norm of a basis function: along one side, by level, and across colours.
_LOW_GAINS = (0, 6, 13, 21, 29, 37, 45, 53, 61)
_HIGH_GAINS = (-5, -1, 7, 15, 23, 31, 39, 47)
_COLOUR_GAINS = (0, -17, -21)


@dataclass(frozen=True)
class Band:
    """The coefficients of one channel whose row and column at a `level` are `phase` modulo 2.

    Attributes
    ----------
    gain
        Sixteen times the base-2 logarithm of the error in the picture that a unit error in a coefficient makes.
    quantiser
        The index of the quantiser step at which plane 0 is sent, rising by `STEPS_PER_OCTAVE` for each higher plane.
    """

    number: int
    level: int
    channel: int
    phase: tuple[int, int]
    rows: int
    columns: int
    gain: int
    quantiser: int

    @property
    def kind(self) -> int:
        """Bands of a kind share a network: 2 for any channel after the first, plus 1 for diagonal detail."""
        return 2 * (self.channel > 0) + all(self.phase)


def level_count(geometry: Geometry) -> int:
    """Return how often the page is halved: until no side is longer than four, within limits."""
    return min(max((max(geometry.height, geometry.width) - 1).bit_length() - 2, 1), _MOST_LEVELS)


def colour_count(geometry: Geometry) -> int:
    """Return how many channels hold light. One more may follow, for opacity or black ink."""
    return 3 if geometry.channels >= 3 else 1


@functools.lru_cache(16)
def bands(geometry: Geometry) -> tuple[Band, ...]:
    """List the bands that have coefficients: by channel, then by level from the finest, and the lowpass last.

    Examples
    --------
    >>> [(band.level, band.phase, band.rows, band.columns) for band in bands(Geometry(1, 9, 1, 8))]
    [(0, (0, 1), 1, 4), (1, (0, 1), 1, 2), (2, (0, 0), 1, 3)]
    """
    top, found = level_count(geometry), list[Band]()
    places = [(level, phase) for level in range(top) for phase in DETAILS] + [(top, LOWPASS)]
    for channel in range(geometry.channels):
        is_colour = channel < colour_count(geometry)
        for level, phase in places:
            sides = zip((geometry.height, geometry.width), phase, strict=True)
            (rows, down), (columns, across) = (_along(side, level, parity, level == top) for side, parity in sides)
            gain = down + across + (_COLOUR_GAINS[channel] if is_colour else 0)
            if rows and columns:
                quantiser = ((gain + 2) >> 2) + (0 if is_colour else ALPHA_STEPS)
                found.append(Band(len(found), level, channel, phase, rows, columns, gain, quantiser))
    return tuple(found)


def _along(side: int, level: int, parity: int, is_top: bool) -> tuple[int, int]:
    """Return a band's length and gain along one side. A side that is down to one sample is halved no further."""
    if parity:
        return reduced(side, level) // 2, _HIGH_GAINS[level]
    halvings = level + (not is_top)
    return reduced(side, halvings), _LOW_GAINS[min(halvings, (side - 1).bit_length())]
