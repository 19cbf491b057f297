"""Between a picture's place on a PDF page, and its orientation and resolution."""

import math

from blindpress.images.info import PageInfo, Placement
from blindpress.images.resolution import Resolution

Direction = tuple[int, int]

# For each orientation, the way in which a stored row and a stored column run on the screen, as (right, down).
DIRECTIONS: dict[int, tuple[Direction, Direction]] = {
    1: ((1, 0), (0, 1)),
    2: ((-1, 0), (0, 1)),
    3: ((-1, 0), (0, -1)),
    4: ((1, 0), (0, -1)),
    5: ((0, 1), (1, 0)),
    6: ((0, 1), (-1, 0)),
    7: ((0, -1), (-1, 0)),
    8: ((0, -1), (1, 0)),
}


def filling(info: PageInfo, height: int, width: int) -> Placement:
    """Return the page that a picture fills. Without a resolution, a pixel is a point."""
    x_dpi, y_dpi = info.resolution.dpi if info.resolution else (72, 72)
    row, column = DIRECTIONS[info.orientation]
    a, b = row[0] * width * 72 / x_dpi, -row[1] * width * 72 / x_dpi
    c, d = -column[0] * height * 72 / y_dpi, column[1] * height * 72 / y_dpi
    box = (0.0, 0.0, abs(a + c), abs(b + d))
    return Placement(box, box, 0, (a, b, c, d, max(-a - c, 0.0), max(-b - d, 0.0)))


def placed(info: PageInfo, placement: Placement, height: int, width: int) -> PageInfo:
    """Add the orientation and resolution that a placement implies, and the placement itself if they do not imply it."""
    a, b, c, d, *_ = placement.matrix
    row, column = complex(a, -b), complex(-c, d)
    turn = 1j ** (placement.rotation // 90)

    def agreement(orientation: int) -> float:
        pairs = zip((row, column), DIRECTIONS[orientation], strict=True)
        return sum((vector * turn * complex(*direction).conjugate()).real for vector, direction in pairs)

    dpi = (round(pixels * 72 / abs(points), 5) if points else 0 for pixels, points in ((width, row), (height, column)))
    info = info.replace(orientation=max(DIRECTIONS, key=agreement), resolution=Resolution.of(next(dpi), next(dpi)))
    numbers = (
        (*each.media_box, *each.crop_box, each.rotation, *each.matrix, each.interpolate)
        for each in (placement, filling(info, height, width))
    )
    implied = all(math.isclose(ours, theirs, abs_tol=1e-3) for ours, theirs in zip(*numbers, strict=True))
    return info if implied else info.with_metadata(placement=placement)
