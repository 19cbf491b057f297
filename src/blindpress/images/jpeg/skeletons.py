"""All of a JPEG stream's coding but its coefficients. Reading it needs no compiler."""

from typing import Annotated

import msgspec
from msgspec import Meta

LONGEST_RUN = 32767


class Choices(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """What the standard leaves to the encoder of a scan.

    Attributes
    ----------
    padding
        Each restart interval takes the next of these bytes, cyclically, and fills its last byte with the low bits.
    longest_run
        An end-of-band run ends when it has this many blocks.
    exceptions
        The numbers of some blocks of the scan, each as its distance from the one before in 32 bits, little-endian. In a
        sequential scan, each entry adds a needless run of 16 zeros to the end of its block. In a progressive one, an
        end-of-band run ends before the block.
    """

    padding: Annotated[bytes, Meta(min_length=1)] = b"\xff"
    longest_run: Annotated[int, Meta(ge=1, le=LONGEST_RUN)] = LONGEST_RUN
    exceptions: bytes = b""


class Skeleton(msgspec.Struct, frozen=True, array_like=True):
    """Some consecutive bytes of a stream with the scans' coded data cut out, and the choices of each scan."""

    segments: bytes
    choices: tuple[Choices, ...]


class Recipe(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """The skeleton of each strip or tile in raster order, and the tables that they share."""

    skeletons: tuple[Skeleton, ...]
    shared: bytes = b""
