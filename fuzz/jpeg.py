"""What the fuzzer runs under ``--jpeg``: the owner's parsers on any bytes, and the receiver's recipes on any recipe.

An input is a byte that chooses the action, and then its data. Anything but a `bp.Error` is a bug.
"""

import functools
import io
import zlib

import msgspec
from PIL import Image

import blindpress as bp
from blindpress.container.limits import check_pixel_cap
from blindpress.images.formats.contract import pixel_cap
from blindpress.images.jpeg.coefficients import Coefficients
from blindpress.images.jpeg.page import JpegPage
from blindpress.images.page import PageInfo
from blindpress.images.reading import open_image
from blindpress.images.spans.deflated import Deflated
from blindpress.images.spans.jpeg import Jpeg
from blindpress.lab import samples

MOST_PIXELS = 1 << 16  # A larger picture is within the limits, and merely slow.


def take_apart(stream):
    from blindpress.images.jpeg import markers, recipe  # The fuzzer sets up the compiler first.

    check_pixel_cap(markers.Stream(stream, markers.Tables()).frame.geometry.pixels, MOST_PIXELS)
    return recipe.take_apart([stream])


def stream(data):
    """Go past Pillow, which refuses much that a TIFF or PDF file could bring to the parser."""
    from blindpress.images.jpeg.pixels import pixels

    picture, recipe, _ = take_apart(data)
    list(Jpeg(recipe).build([JpegPage(picture, PageInfo())]))
    pixels(Coefficients(picture.frame, picture.rendering, picture.blocks[:, :6].copy()), 4)
    pixels(picture)


def file(data):
    """Whatever the finder believes, its proof gives the bytes back."""
    previous = pixel_cap.set(MOST_PIXELS)
    try:
        with open_image(data) as source:
            span = source.span(0)
    finally:
        pixel_cap.reset(previous)
    for offset, piece in span.prove(io.BytesIO(data)).pieces(span.pages) if span else ():
        assert piece == data[offset : offset + len(piece)]


def deflated(data):
    from blindpress.images.spans import rfc1951

    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    try:
        plain = inflater.decompress(data, 1 << 16)
        choices = inflater.eof and rfc1951.take_apart(data, plain)
    except (zlib.error, ValueError):
        return
    if choices:
        rfc1951.put_together(*choices, plain)


def recipe(data):
    try:
        decoded = msgspec.msgpack.decode(data, type=Jpeg | Deflated)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return
    list(decoded.build([JpegPage(_known()[0], PageInfo())]))


ACTIONS = [stream, file, deflated, recipe]


def exercise(raw, _key):
    """Run one input, and tell whether it was accepted."""
    try:
        ACTIONS[raw[0] % len(ACTIONS) if raw else 0](raw[1:])
    except bp.Error:
        return False
    return True


def _saved(mode="RGB", **settings):
    Image.fromarray(samples.photograph(24, 40, colour=True)).convert(mode).save(out := io.BytesIO(), "JPEG", **settings)
    return out.getvalue()


@functools.cache
def _known():
    return take_apart(_saved())


def seeds(_key, _schemes):
    """Yield valid inputs for each action."""
    variants = [{}, {"progressive": True}, {"restart_marker_blocks": 2, "optimize": True}]
    for data in (_saved(mode, **settings) for mode in ("RGB", "L", "CMYK") for settings in variants):
        yield from (b"\0" + data, b"\1" + data)
    for data in (_saved(**settings) for settings in variants):
        _, streams, (piece,) = take_apart(data)
        packed = zlib.compress(data, wbits=-zlib.MAX_WBITS)
        yield b"\2" + packed
        yield b"\3" + msgspec.msgpack.encode(Jpeg(streams))
        yield b"\3" + msgspec.msgpack.encode(Deflated.fitted(Jpeg(streams), data, piece, packed))
