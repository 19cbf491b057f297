"""A plain sequential JPEG stream with given coefficients."""

import struct
from collections.abc import Sequence

import numpy as np

from blindpress.images.jpeg import huffman, scans
from blindpress.images.jpeg.coefficients import Coefficients, Frame
from blindpress.images.jpeg.markers import Marker, Stream, Tables, segment
from blindpress.images.jpeg.skeletons import Choices

MAX_SIDE = 65_500  # libjpeg reads no more.
_MOST_BLOCKS_IN_MCU = 10

# The typical tables for luminance, with their rarest codes made longer so that 12-bit coefficients have codes too.
_DC_TABLE = bytes([0, 1, 5, *[1] * 10, 0, 0, 0, *range(16)])
_AC_SYMBOLS = dict.fromkeys([*huffman.TYPICAL[16][16:], *(symbol for symbol in range(256) if symbol & 15)])
_AC_TABLE = bytes([*huffman.TYPICAL[16][:10], 0, 0, 0, 0, 0, len(_AC_SYMBOLS) - 28, *_AC_SYMBOLS])


def write(
    source: Coefficients, metadata: Sequence[bytes] = (), tile: Frame | None = None, corner: tuple[int, int] = (0, 0)
) -> bytes:
    """Code a picture of up to `MAX_SIDE`, or the `tile` whose first pixel is at `corner`, after some whole segments.

    The stream does not say whether its samples are inverted: readers take those of four components to be.
    """
    whole, rendering = source.frame, source.rendering
    frame, count = tile or Frame(whole.height, whole.width, whole.precision, whole.sampling), len(whole.sampling)
    is_wide = max(map(max, rendering.tables)) > 255
    head = [bytes([0xFF, Marker.SOI]), *metadata]
    if count > 1:
        transform = rendering.transformed * (count - 2)
        head.append(segment(Marker.ADOBE, struct.pack(">5s3HB", b"Adobe", 100, 0, 0, transform)))
    for number, table in enumerate(rendering.tables):
        head.append(segment(Marker.DQT, struct.pack(">B64H" if is_wide else "65B", 16 * is_wide + number, *table)))
    components = b"".join(
        bytes([index + 1, 16 * across + down, rendering.choices[index]])
        for index, (down, across) in enumerate(frame.sampling)
    )
    marker = Marker.EXTENDED if is_wide or frame.precision > 8 else Marker.BASELINE
    head.append(segment(marker, struct.pack(">BHHB", frame.precision, frame.height, frame.width, count) + components))
    head.append(segment(Marker.DHT, b"\x00" + _DC_TABLE + b"\x10" + _AC_TABLE))

    together = np.prod(frame.sampling, 1).sum() <= _MOST_BLOCKS_IN_MCU
    groups = [range(count)] if together else [range(index, index + 1) for index in range(count)]
    headers = [
        segment(Marker.SOS, bytes([len(group), *(each for index in group for each in (index + 1, 0)), 0, 63, 0]))
        for group in groups
    ]
    for header, scan in zip(headers, Stream(b"".join([*head[-2:], *headers]), Tables()).scans, strict=True):
        head += [header, scans.encode(scan, scans.order_of(scan, frame, whole, corner), source, Choices())]
    return b"".join([*head, bytes([0xFF, Marker.EOI])])
