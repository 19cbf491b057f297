"""Decoding the streams of a PDF file within a bound, since a kilobyte can inflate to gigabytes."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import pikepdf

from blindpress.container.limits import MAX_METADATA_BYTES
from blindpress.errors import LimitError

_LIMITS = "flate_max_memory", "png_max_memory", "run_length_max_memory", "tiff_max_memory"
_lock = threading.RLock()


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, pikepdf.Array) else [value]


def filters(stream: Any) -> list[str]:
    return [str(name) for name in listed(stream.get("/Filter"))]


@contextlib.contextmanager
def bounded(size: int) -> Iterator[None]:
    """Let no filter give more than `size` bytes in the block. qpdf's limits are the program's, so they go back."""
    with _lock:
        ours: Any = dict.fromkeys(_LIMITS, min(size, 2**32 - 1))
        theirs: Any = pikepdf.settings.set_qpdf_limits(**ours)
        try:
            yield
        finally:
            pikepdf.settings.set_qpdf_limits(**theirs)


def read(stream: Any, most: int = MAX_METADATA_BYTES, *, but_last: bool = False) -> bytes:
    """Undo a stream's filters, perhaps all but the last, and refuse it if that gives more than `most` bytes."""
    names = filters(stream)[: -1 if but_last else None]
    too_long = LimitError(f"a stream holds more than the {most:,} bytes that it can need", "repair the PDF")
    # qpdf has no limit for LZW. Alone, it grows by a bounded factor.
    if "/LZWDecode" in names and sum(not name.startswith("/ASCII") for name in names) > 1:
        raise too_long
    with pikepdf.new() as scratch, bounded(most):
        copy = scratch.make_stream(stream.read_raw_bytes(), Filter=pikepdf.Array(map(pikepdf.Name, names)))
        if parameters := listed(stream.get("/DecodeParms"))[: len(names)]:
            numbers = [
                {key: each[key] for key in each if isinstance(each[key], int)} if each else {} for each in parameters
            ]
            copy.DecodeParms = pikepdf.Array(map(pikepdf.Dictionary, numbers))
        try:
            data = copy.read_bytes(pikepdf.StreamDecodeLevel.specialized)
        except Exception as error:
            raise (too_long if "limit" in str(error) else error) from None
    if len(data) > most:
        raise too_long
    return data
