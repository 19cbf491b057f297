from dataclasses import dataclass
from functools import cached_property

from blindpress.errors import DamagedError
from blindpress.schemes.layered.layout import Layout, Pass, Stage


@dataclass(frozen=True)
class Digits(Pass):
    shift: int


@dataclass(frozen=True)
class ToyLayout(Layout):
    """`low` bits of each sample come last."""

    low: int

    @classmethod
    def takes(cls, picture, offers):
        return picture.samples.shape[2] == 1 and picture.depth == 8

    @classmethod
    def parse(cls, geometry, data):
        if (geometry.channels, geometry.depth) != (1, 8) or data not in (b"\1", b"\2", b"\3"):
            raise DamagedError("the toy is broken")
        return cls(geometry, data[0])

    def encode(self):
        return bytes([self.low])

    @cached_property
    def stages(self):
        spans = (1, 7), (7 - self.low, self.low), (self.low, 0)
        top, middle, low = (Digits(self.geometry.pixels, planes, 0, shift) for planes, shift in spans)
        return [Stage("sketch", 1, [top]), Stage("exact", 1, [middle, low], points=(("coarse", 1),))]
