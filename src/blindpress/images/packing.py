"""Metadata and tables of colours in few bytes, within the limit on metadata."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.container.limits import MAX_METADATA_BYTES, check_limit
from blindpress.errors import FormatError


def check_metadata(size: int) -> None:
    """Refuse metadata that is past the limit."""
    check_limit("bytes of metadata", size, MAX_METADATA_BYTES, "strip the metadata that you do not need")


def deflate(data: bytes) -> bytes:
    """Compress metadata, once it is known to be within the limit."""
    check_metadata(len(data))
    return zlib.compress(data, 9, -zlib.MAX_WBITS)


def inflate(data: bytes, window_bits: int = -zlib.MAX_WBITS) -> bytes:
    """Undo `deflate`, without ever holding more than the limit."""
    inflater = zlib.decompressobj(window_bits)
    try:
        result = inflater.decompress(data, MAX_METADATA_BYTES + 1)
    except zlib.error as error:
        raise FormatError("the metadata of a page cannot be inflated", "ask for the file again") from error
    check_metadata(len(result))
    return result


def to_steps(table: NDArray[Any]) -> bytes:
    """Write a table as the differences down each column, which deflate far better when it is a ramp."""
    steps = np.diff(table, axis=0, prepend=np.zeros_like(table[:1]))
    return steps.T.astype(table.dtype.newbyteorder("<")).tobytes()


def from_steps(data: bytes, columns: int, dtype: type[np.uint8] | type[np.uint16]) -> NDArray[Any]:
    """Undo `to_steps`, giving an array of shape (rows, columns)."""
    stored = np.dtype(dtype).newbyteorder("<")
    if not data or len(data) % (columns * stored.itemsize):
        raise FormatError("a table of colours has a wrong length", "ask for the file again")
    return np.ascontiguousarray(np.frombuffer(data, stored).reshape(columns, -1).T.cumsum(axis=0, dtype=dtype))
