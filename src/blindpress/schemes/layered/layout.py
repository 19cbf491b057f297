"""The order in which a page's bits are sent: stages of passes, passes of bit planes, planes of codewords.

A layout is a folder in ``layouts/``. Its ``layout.py`` is public and loads no kernel. Its ``owner.py`` turns a picture
into the values of the passes, its ``receiver.py`` turns them back, and its models predict them.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise, product, repeat, takewhile
from typing import Any, ClassVar, Generic, Self, TypeVar

from blindpress.container.page import Geometry

PREVIEWS = {"eighth": 8, "quarter": 4, "half": 2}
SHORTEST_CODEWORD = 1 << 11
_LONGEST_CODEWORD = 1 << 17

Parts = list[list[range]]
"""The slots of each codeword of each part of a pass. Each part begins at a multiple of `SHORTEST_CODEWORD`."""


@dataclass(frozen=True)
class Pass:
    """`size` values that are shuffled together, and sent as up to 16 bit `planes` from the lowest up. Neither is 0.

    The passes of one `channel` are expected to cost alike, plane for plane.
    """

    size: int
    planes: int
    channel: int
    is_one_part: ClassVar[bool] = False
    """Whether its model predicts all of it at once, and so gains nothing from parts."""
    multiples: ClassVar[tuple[int, ...]] = 1, 1, 2, 2, 2, 4
    """The sizes of its codewords, in units of a 48th to a 24th of it. The last goes on."""

    @cached_property
    def codewords(self) -> list[range]:
        """The slots of each codeword of a plane. All but the last have a power of two.

        The first are short, as a model learns most from the first samples. The rest are long, to need few lengths.
        """
        unit = (1 << (self.size // 24).bit_length()) >> 1
        multiples = chain(self.multiples, repeat(self.multiples[-1]))
        lengths = (min(max(unit * multiple, SHORTEST_CODEWORD), _LONGEST_CODEWORD) for multiple in multiples)
        starts = takewhile(lambda start: start < self.size, accumulate(lengths, initial=0))
        return [range(*span) for span in pairwise([*starts, self.size])]

    def parts(self, count: int) -> Parts:
        """Group the codewords into parts, each as large as all before it, or just over one in `count` of the pass."""
        if self.is_one_part:
            return [self.codewords]
        parts: Parts = []
        for codeword in self.codewords:
            if not parts or codeword.start - parts[-1][0].start >= min(parts[-1][0].start, self.size // count + 1):
                parts.append([])
            parts[-1].append(codeword)
        return parts


AnyPass = TypeVar("AnyPass", bound=Pass)


@dataclass(frozen=True)
class Stage(Generic[AnyPass]):
    """The passes that lead from one offer to the next, under one tag. The picture's sides are divided by `reduction`.

    Attributes
    ----------
    points
        Truncation points: finer offers on the way, each with its number of passes. A lossy cut drops their tags.
    truncated
        If this is another stage as far as one of its points: that stage's offer, and which point, counting from 1.
    previews
        Further offers that end with it, and show its picture reduced. A page that is cut to one has its `reduction`.
    """

    offer: str
    reduction: int
    passes: Sequence[AnyPass]
    points: tuple[tuple[str, int], ...] = ()
    truncated: tuple[str, int] | None = None
    previews: tuple[str, ...] = ()

    @property
    def preview(self) -> str | None:
        """The one of its `previews` that the page was cut to."""
        return next((name for name in self.previews if PREVIEWS[name] == self.reduction), None)

    def until(self, point: int) -> "Stage[AnyPass]":
        offer, count = self.points[point - 1]
        return Stage(offer, self.reduction, self.passes[:count], truncated=(self.offer, point))

    @property
    def bits(self) -> int:
        return sum(one.size * one.planes for one in self.passes)

    @property
    def bytes(self) -> int:
        return -(-self.bits // 8)

    def starts(self) -> Iterator[tuple[AnyPass, int]]:
        """Yield each pass, and the bit of the stage at which its planes begin."""
        return zip(self.passes, accumulate((one.size * one.planes for one in self.passes), initial=0), strict=False)


@dataclass(frozen=True)
class Layout(ABC):
    """The stages of one page, which follow from its geometry and its public parameters.

    `statistics` names the trained forecasts of rates that suit it: for a pull, and if it `cuts_blindly` for that too.
    """

    geometry: Geometry
    statistics: ClassVar[str] = "photographs"
    cuts_blindly: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def takes(cls, picture: object, offers: str) -> bool:
        """Tell whether the layout's owner should be given a new picture."""

    @classmethod
    @abstractmethod
    def parse(cls, geometry: Geometry, data: bytes) -> Self:
        """Undo `encode`. Raise a `DamagedError` for whatever a model could not take, the geometry included."""

    def encode(self) -> bytes:
        return b""

    @cached_property
    @abstractmethod
    def stages(self) -> list[Stage[Any]]:
        """From the worst offer to ``exact``."""

    def qualities(self, private: bytes) -> dict[str, float]:
        """Return the PSNR in dB of each lossy offer, if the owner recorded it."""
        return {}

    def rate_class(self, current: Any, plane: int) -> tuple[int, ...] | None:
        """Return a plane's place in the typical rates of a blind cut, or None if that keeps it as it is."""
        return None


AnyLayout = TypeVar("AnyLayout", bound=Layout)


def geometry_of(raster: Any) -> Geometry:
    height, width, channels = raster.samples.shape
    return Geometry(height, width, channels, raster.depth)


def reduced(length: int, level: int) -> int:
    """Return the length of a side once it has been halved `level` times."""
    return -(-length >> level)


def offsets_within(reach: int) -> list[tuple[int, int]]:
    """List the (row, column) offsets of a square by distance, then row, then column. The first is (0, 0)."""
    span = range(-reach, reach + 1)
    return sorted(product(span, span), key=lambda at: at[0] ** 2 + at[1] ** 2)
