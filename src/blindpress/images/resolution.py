"""How large a page's pixels are."""

import enum
from typing import Annotated, NamedTuple, Self

from msgspec import Meta

Density = Annotated[int, Meta(ge=1, le=2**32 - 1)] | Annotated[float, Meta(ge=1e-9, le=2**32 - 1)]
METRES_PER_INCH = 0.0254


class Unit(enum.IntEnum):
    """The length that a resolution counts pixels in, numbered as in TIFF. With none, it is only their shape."""

    NONE = 1
    INCH = 2
    CENTIMETRE = 3


class Resolution(NamedTuple):
    """Pixels to a unit, along a stored row and down a stored column."""

    x: Density
    y: Density
    unit: Unit = Unit.INCH

    @classmethod
    def of(cls, x: float, y: float, unit: int = Unit.INCH) -> Self | None:
        """Return the resolution, or None for the zeros and infinities by which files say that they have none."""
        if not (1e-9 <= x < 2**32 - 1 and 1e-9 <= y < 2**32 - 1 and unit in tuple(Unit)):
            return None
        return cls(int(x) if x == int(x) else float(x), int(y) if y == int(y) else float(y), Unit(unit))

    @classmethod
    def from_per_metre(cls, x: int, y: int) -> Self | None:
        """Read the density of a PNG or BMP file as whole dots per inch, if those round to it."""
        inches = cls.of(round(x * METRES_PER_INCH), round(y * METRES_PER_INCH))
        return inches if inches and inches.per_metre == (x, y) else cls.of(x / 100, y / 100, Unit.CENTIMETRE)

    @property
    def dpi(self) -> tuple[float, float]:
        """Pixels to an inch. Without a unit, 72 along a row."""
        factor = {Unit.NONE: 72 / self.x, Unit.INCH: 1, Unit.CENTIMETRE: 2.54}[self.unit]
        return self.x * factor, self.y * factor

    @property
    def per_metre(self) -> tuple[int, int]:
        x, y = (min(max(round(density / METRES_PER_INCH), 1), 2**31 - 1) for density in self.dpi)
        return x, y
