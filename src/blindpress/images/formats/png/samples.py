"""The samples of a PNG picture, from its header and the pieces of its deflated rows."""

import io
import logging
import zlib

import numpy as np

from blindpress.images.bands import Samples
from blindpress.images.formats.png.chunks import CHANNELS, GREY, HEADER, PALETTE, SIGNATURE, write_chunks

# Where each pass of rows begins, and its steps: without and with interlacing.
_PASSES = (
    [(0, 0, 1, 1)],
    [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)],
)
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # libpng's advice is no news to our users.


def decode(header: bytes, width: int, height: int, pieces: list[bytes]) -> Samples:
    _, _, depth, kind, *coding = HEADER.unpack(header)
    try:
        import imagecodecs
    except ImportError:  # In a sender's install.
        return _decode_with_pillow(HEADER.pack(width, height, depth, kind, *coding), pieces)
    bare = io.BytesIO()
    bare.write(SIGNATURE)
    # Indices are coded exactly as greys are.
    write_chunks(bare, [("IHDR", HEADER.pack(width, height, depth, GREY if kind == PALETTE else kind, *coding))])
    write_chunks(bare, [*(("IDAT", data) for data in pieces), ("IEND", b"")])
    samples = imagecodecs.png_decode(bare.getvalue()).reshape(height, width, CHANNELS[kind])
    if depth < 8:
        samples >>= 8 - depth
    return samples


def has_excess(header: bytes, pieces: list[bytes]) -> bool:
    """Tell whether the deflated rows hold anything besides, or are followed by anything. libpng only warns of that."""
    missing, inflater = _inflate(header, pieces)
    return missing < 0 or bool(inflater.unused_data)


def _decode_with_pillow(header: bytes, pieces: list[bytes]) -> Samples:
    """Use only Pillow's unfiltering. It has no mode for 16-bit colour, so the high and low bytes are taken in turn."""
    from PIL import Image

    width, height, depth, kind, compression, filtering, interlaced = HEADER.unpack(header)
    missing, inflater = _inflate(header, pieces)
    if missing > 0 or (not missing and not inflater.eof) or compression or filtering:  # Pillow would say nothing.
        raise ValueError("its rows are cut short, or in an unknown coding")
    if depth not in ((1, 2, 4, 8, 16) if kind == GREY else (1, 2, 4, 8) if kind == PALETTE else (8, 16)):
        raise ValueError(f"its colour type cannot have a depth of {depth}")
    data, channels = b"".join(pieces), CHANNELS[kind]

    def unfiltered(mode: str, raw_mode: str) -> Samples:
        picture = Image.frombytes(mode, (width, height), data, "zip", raw_mode, interlaced)
        return np.array(picture).reshape(height, width, -1)

    if depth <= 8:
        return unfiltered("P", f"P;{depth}") if depth < 8 else unfiltered(_MODES[channels], _MODES[channels])
    if channels <= 2:
        return unfiltered(_MODES[2 * channels], _MODES[2 * channels]).view(">u2").astype(np.uint16)
    high, low = (unfiltered(_MODES[channels], f"{_MODES[channels]};16{order}") for order in "BL")
    return (high.astype(np.uint16) << 8) | low


def _inflate(header: bytes, pieces: list[bytes]) -> tuple[int, "zlib._Decompress"]:
    """Inflate the rows and little more, and keep nothing. Return how many of their bytes are missing."""
    width, height, depth, kind, _, _, interlaced = HEADER.unpack(header)
    passes = [(len(range(x, width, dx)), len(range(y, height, dy))) for x, y, dx, dy in _PASSES[bool(interlaced)]]
    size = sum(rows * (1 + -(-columns * CHANNELS[kind] * depth // 8)) for columns, rows in passes if columns)
    inflater = zlib.decompressobj()
    for data in pieces:
        while size >= 0 and (rows := inflater.decompress(data, 1 << 20)):
            size, data = size - len(rows), inflater.unconsumed_tail
    return size, inflater
