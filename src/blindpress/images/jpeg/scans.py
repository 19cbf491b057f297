"""Between the coded data of a scan and its blocks: the order of the blocks, restarts, stuffing and padding."""

import itertools
import re
from typing import Any

import numpy as np

from blindpress.errors import ImageError
from blindpress.images.jpeg import decoder, encoder, huffman
from blindpress.images.jpeg.coefficients import Coefficients, Frame
from blindpress.images.jpeg.markers import Scan
from blindpress.images.jpeg.order import Order
from blindpress.images.jpeg.skeletons import LONGEST_RUN, Choices

_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_RESTARTS = [bytes([0xFF, 0xD0 + number]) for number in range(8)]


def order_of(scan: Scan, tile: Frame, whole: Frame, corner: tuple[int, int]) -> Order:
    """Lay out a scan of a `tile`, whose first pixel is at `corner` of a picture that holds all its MCUs."""
    units = []
    rows, columns = (-(-side // unit) for side, unit in zip(tile.extent, tile.mcu, strict=True))
    for slot, component in enumerate(scan.components):
        (down, across), stride = whole.sampling[component], whole.grids[component][1]
        top, left = corner[0] // whole.mcu[0] * down, corner[1] // whole.mcu[1] * across
        if len(scan.components) == 1:  # Its MCU is one block, and it leaves out the blocks that hold no pixel.
            rows, columns = -(-tile.height * down // tile.mcu[0]), -(-tile.width * across // tile.mcu[1])
            down = across = 1
        for row, column in itertools.product(range(top, top + down), range(left, left + across)):
            units.append((whole.starts[component] + row * stride + column, down * stride, across, slot))
    interval = min(scan.interval or rows * columns, rows * columns)
    return Order(np.array(units), rows * columns, columns, interval, scan.first, scan.last, scan.low, scan.refining)


def decode(data: Any, scan: Scan, order: Order, target: Coefficients) -> tuple[Choices, int]:
    """Add what a scan says to `target`. Return its encoder's choices, and where in `data` its last block ends."""
    stuffed = _RESTART.split(data[scan.data.start : scan.data.stop], order.intervals)[: order.intervals]
    intervals = [each.replace(b"\xff\0", b"\xff") for each in stuffed]
    if len(intervals) < order.intervals:
        raise ImageError("a scan of the JPEG data lacks restart markers")
    limits = np.cumsum([0, *map(len, intervals)])
    plain = np.frombuffer(b"".join([*intervals, bytes(decoder.SLACK_BYTES - limits[-1] % 4)]), np.uint8)
    ends = np.empty(order.intervals, np.int64)
    words, lookup = plain.view(">u4").astype(np.uint32), huffman.for_decoding(scan.tables)
    longest_run, exceptions = decoder.decode(words, 8 * limits, lookup, order, target.blocks, ends)
    used = -(-ends // 8)
    if longest_run == decoder.MALFORMED or (used[:-1] != limits[1:-1]).any():
        raise ImageError("a scan of the JPEG data is damaged or cut short")

    masks = (1 << (-ends % 8)) - 1
    padding = plain[used - 1] & masks
    common = 0xFF & ~np.bitwise_or.reduce(masks & ~padding)
    numbers, runs = exceptions.T
    choices = Choices(
        bytes([common]) if (common & masks == padding).all() else padding.astype(np.uint8).tobytes(),
        longest_run if (runs == longest_run).any() else LONGEST_RUN,
        np.diff(numbers[runs != longest_run], prepend=0).astype("<u4").tobytes(),
    )
    last = intervals[-1][: used[-1] - limits[-2]]
    return choices, scan.data.start + sum(len(each) + 2 for each in stuffed[:-1]) + len(last) + last.count(0xFF)


def encode(scan: Scan, order: Order, source: Coefficients, choices: Choices) -> bytes:
    """Return the coded data of a scan. A symbol that its table lacks is left out, so a result has to be checked."""
    distances = np.frombuffer(choices.exceptions, "<u4", len(choices.exceptions) // 4)
    exceptions = np.append(distances.cumsum(dtype=np.int64), -1)
    padding, codes = np.frombuffer(choices.padding, np.uint8), huffman.for_encoding(scan.tables)
    words, limits = encoder.encode(source.blocks, order, codes, padding, choices.longest_run, exceptions)
    plain = words.astype(">u4").tobytes()
    parts = [b""] * (2 * order.intervals - 1)
    parts[::2] = [plain[start:stop].replace(b"\xff", b"\xff\0") for start, stop in itertools.pairwise(limits.tolist())]
    parts[1::2] = itertools.islice(itertools.cycle(_RESTARTS), order.intervals - 1)
    return b"".join(parts)
