"""The settings that trade a code's size against its time."""

from typing import NamedTuple


class Code(NamedTuple):
    """One member of the family of codes.

    Attributes
    ----------
    variance
        The most by which the information in a segment may vary, in square bits. Larger segments need fewer lengths.
    step
        Every length is a multiple of this, or else the whole segment.
    reach
        The decoder begins no path that trails the best by this much, in the units of an LLR.
    nested
        Whether a shorter syndrome is a prefix of a longer one. If not, each length has a code of its own, and is a
        fresh chance for the decoder: the first length that works is then close to the segment's information, where a
        longer prefix would have to cure one code's bad luck.
    """

    variance: int
    step: int
    reach: int
    nested: bool = False


BLIND = Code(variance=1 << 20, step=8, reach=512, nested=True)
"""For the lengths of a blind cut. A guess needs a margin in every segment, so segments are as long as they may be."""
