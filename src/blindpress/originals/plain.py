"""The stream of plain bytes: the table of an original's spans if it has any, then all that lies between them."""

import io
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from blindpress.container.limits import MAX_DEFLATED_BYTES, MAX_PAGES, MAX_RECORD_BYTES, check_limit
from blindpress.container.records import CHUNK_BYTES
from blindpress.errors import FormatError
from blindpress.images.spans.span import Proven

_LENGTH_BYTES = 4
_SAMPLES, _SAMPLE_BYTES, _LEAST_GAIN = 64, 4096, 0.01


def gaps_between(spans: Sequence[Proven], size: int) -> NDArray[np.int64]:
    """Return the start and the stop of each stretch of a file that no span covers, in shape (gaps, 2)."""
    places = np.concatenate([np.array([[0, 0], [size, 0]]), *(span.places for span in spans)])
    if places.min() < 0 or places.max() > size or places.sum(1).max() > size or places[:, 1].sum(dtype=float) > size:
        raise FormatError("the spans do not fit the file", "encrypt the original again")
    starts, lengths = places[np.argsort(places[:, 0], kind="stable")].T
    gaps = np.column_stack([np.maximum.accumulate(starts + lengths)[:-1], starts[1:]])
    return gaps[gaps[:, 0] < gaps[:, 1]]


def encode_table(spans: Sequence[Proven]) -> bytes:
    encoded = msgspec.msgpack.encode(spans)
    check_limit("bytes in the table of spans", len(encoded), MAX_RECORD_BYTES)
    deflated = zlib.compress(encoded, wbits=-zlib.MAX_WBITS)
    return len(deflated).to_bytes(_LENGTH_BYTES, "little") + deflated


def deflate_level(file: BinaryIO, gaps: NDArray[np.int64]) -> int:
    """Choose how hard to deflate these stretches: not at all if they are too long to wait for, or a sample will not."""
    ends = np.cumsum(gaps[:, 1] - gaps[:, 0])
    size = int(ends[-1]) if len(ends) else 0
    if size > MAX_DEFLATED_BYTES or not size:
        return 0
    sample = bytearray()
    for offset in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
        gap = np.searchsorted(ends, offset, side="right")
        file.seek(gaps[gap, 1] - ends[gap] + offset)
        sample += file.read(min(_SAMPLE_BYTES, ends[gap] - offset))
    if size > CHUNK_BYTES and len(zlib.compress(sample, 1)) > (1 - _LEAST_GAIN) * len(sample):
        return 0
    return 9 if size <= CHUNK_BYTES else 6 if size <= 16 * CHUNK_BYTES else 1


def deflated(pieces: Iterable[bytes], level: int) -> Iterator[bytes]:
    deflater = zlib.compressobj(level, wbits=-zlib.MAX_WBITS, memLevel=9)
    yield from map(deflater.compress, pieces)
    yield deflater.flush()


def in_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Join and cut pieces into chunks of one size, so that their lengths tell the relay only the total."""
    chunk = bytearray()
    for piece in pieces:
        if not chunk and len(piece) == CHUNK_BYTES:
            yield piece
            continue
        chunk += piece
        while len(chunk) >= CHUNK_BYTES:
            yield bytes(chunk[:CHUNK_BYTES])
            del chunk[:CHUNK_BYTES]
    if chunk:
        yield bytes(chunk)


class Reader:
    """Takes a stream apart again."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._pieces, self._held = iter(chunks), memoryview(b"")

    def table(self) -> list[Proven]:
        size = int.from_bytes(b"".join(self.take(_LENGTH_BYTES)), "little")
        encoded = io.BytesIO()
        encoded.writelines(_inflated(self.take(size), MAX_RECORD_BYTES))
        try:
            spans = msgspec.msgpack.decode(encoded.getbuffer(), type=list[Proven])
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise _malformed() from None
        check_limit("spans", len(spans), MAX_PAGES)
        return spans

    def inflate(self) -> None:
        """Inflate all that follows."""
        self._pieces = _inflated(itertools.chain([self._held], self._pieces), MAX_DEFLATED_BYTES)
        self._held = memoryview(b"")

    def take(self, size: int) -> Iterator[memoryview]:
        """Yield the next `size` bytes, in pieces."""
        while size:
            if not self._held:
                if (piece := next(self._pieces, None)) is None:
                    raise _malformed()
                self._held = memoryview(piece)
            taken, self._held = self._held[:size], self._held[size:]
            size -= len(taken)
            yield taken

    def finish(self) -> None:
        """Read the rest, so that its checksums and tags are tested. It must hold nothing."""
        if self._held or any(self._pieces):
            raise _malformed()


def _inflated(pieces: Iterable[bytes | memoryview], limit: int) -> Iterator[bytes]:
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    try:
        for piece in pieces:
            while inflated := inflater.decompress(piece, CHUNK_BYTES):
                piece, size = inflater.unconsumed_tail, size + len(inflated)
                check_limit("inflated bytes", size, limit)
                yield inflated
            if inflater.unused_data:
                raise _malformed()
    except zlib.error:
        raise _malformed() from None


def _malformed() -> FormatError:
    return FormatError("the stored bytes are malformed", "encrypt the original again")
