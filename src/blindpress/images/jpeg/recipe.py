"""Taking JPEG streams apart into coefficients and a recipe, and rebuilding their bytes from the two."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from blindpress.errors import DamagedError, ImageError
from blindpress.images.jpeg import scans
from blindpress.images.jpeg.coefficients import Coefficients, Frame, Rendering
from blindpress.images.jpeg.markers import Stream, Tables
from blindpress.images.jpeg.skeletons import Recipe, Skeleton


class Parts(NamedTuple):
    """A picture, and the bytes of each stream that its recipe should rebuild. Only running it proves that it does."""

    coefficients: Coefficients
    recipe: Recipe
    pieces: list[range]


def take_apart(
    streams: Sequence[Any],
    *,
    size: tuple[int, int] | None = None,
    shared: bytes = b"",
    transformed: bool | None = None,
    inverted: bool | None = None,
) -> Parts:
    """Decode a JPEG stream, or the strips or tiles of one picture, as far as the quantised coefficients.

    Parameters
    ----------
    streams
        Buffers, in raster order. A piece runs from the first segment that bears on the coding to the end of the last
        scan, so it leaves out the metadata before and any trailer.
    size
        The height and width of a picture in several streams.
    shared
        An abbreviated stream of tables, as in a TIFF file's JPEGTables.
    transformed, inverted
        As in `Rendering`, where the file around the streams has the say. By default they are as for a JPEG file.

    Raises
    ------
    ImageError, LimitError
        If the streams are damaged, are of another kind of JPEG, or do not make one picture.
    """
    defined = Tables.of(shared)
    parsed = [Stream(data, defined) for data in streams]
    first, count = parsed[0], len(parsed[0].frame.sampling)
    frame = _joined([stream.frame for stream in parsed], *(size or first.frame.extent))
    frame.check()
    steps = [table for component in range(count) if (table := first.steps.get(component))]
    if len(steps) < count or any(stream.steps != first.steps for stream in parsed):
        raise ImageError("the JPEG data lacks a component or a quantisation table, or its strips' tables differ")
    if frame.starts[-1] > 64 * sum(map(len, streams)):  # A block takes a bit, and one in eight may be padding.
        raise ImageError("the JPEG data is too short for its picture")

    rendering = Rendering(
        (),
        (),
        first.transformed if transformed is None else transformed and count >= 3,
        count == 4 if inverted is None else inverted,
        first.frame.extent if len(parsed) > 1 else None,
    ).with_steps(steps)
    places = list(islice(tiles(frame, rendering), len(parsed) + 1)) if rendering.fits(frame) else []
    if [stream.frame for stream in parsed] != [tile for tile, _ in places]:
        raise ImageError("the strips or tiles of the JPEG data do not make one picture")
    coefficients = Coefficients.zeros(frame, rendering)
    corners = (corner for _, corner in places)
    taken = [_decode(*each, coefficients) for each in zip(streams, parsed, corners, strict=True)]
    return Parts(coefficients, Recipe(tuple(skeleton for skeleton, _ in taken), shared), [piece for _, piece in taken])


def rebuild(coefficients: Coefficients, recipe: Recipe) -> Iterator[bytes]:
    """Yield the piece of each stream. Time and memory are in proportion to the picture and the recipe, whatever it is.

    Raises
    ------
    DamagedError
        If the recipe cannot be that of this picture. One that could is not thereby right.
    """
    frame, rendering = coefficients.frame, coefficients.rendering
    try:
        defined = Tables.of(recipe.shared)
        if coefficients.blocks.shape != (frame.starts[-1], 64):
            raise ValueError
        for skeleton, (tile, corner) in zip(recipe.skeletons, tiles(frame, rendering), strict=True):
            stream, parts, at = Stream(skeleton.segments, defined), [], 0
            if stream.frame != tile:
                raise ValueError
            for scan, choices in zip(stream.scans, skeleton.choices, strict=True):
                coded = scans.encode(scan, scans.order_of(scan, tile, frame, corner), coefficients, choices)
                parts += [skeleton.segments[at : scan.data.start], coded]
                at = scan.data.start
            yield b"".join([*parts, skeleton.segments[at:]])
    except (ImageError, ValueError):
        raise DamagedError("the recipe of a JPEG picture does not fit it") from None


def tiles(frame: Frame, rendering: Rendering) -> Iterator[tuple[Frame, tuple[int, int]]]:
    """Yield the frame of each strip or tile in raster order, and its first pixel."""
    (height, width), (down, across) = frame.extent, rendering.tile or frame.extent
    for top, left in product(range(0, height, down), range(0, width, across)):
        yield Frame(min(down, height - top), min(across, width - left), frame.precision, frame.sampling), (top, left)


def _joined(frames: list[Frame], height: int, width: int) -> Frame:
    """Return the frame of a picture that these cover, if they lie in rows as wide as it needs."""
    across = -(-width // max(frames[0].width, 1)) or 1
    margin = sum(tile.height for tile in frames[::across]) - height, sum(tile.width for tile in frames[:across]) - width
    if min(margin) < 0:
        raise ImageError("the JPEG data is smaller than its picture")
    return Frame(height, width, frames[0].precision, frames[0].sampling, margin)


def _decode(data: Any, stream: Stream, corner: tuple[int, int], target: Coefficients) -> tuple[Skeleton, range]:
    kept, choices, at = [], [], stream.start
    for scan in stream.scans:
        kept.append(data[at : scan.data.start])
        chosen, at = scans.decode(data, scan, scans.order_of(scan, stream.frame, target.frame, corner), target)
        choices.append(chosen)
    stop = stream.stop if stream.stop > stream.scans[-1].data.stop else at  # Only DNL is taken after the last block.
    return Skeleton(b"".join([*kept, data[at:stop]]), tuple(choices)), range(stream.start, stop)
