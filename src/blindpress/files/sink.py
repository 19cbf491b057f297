"""Writing to a caller's stream, which may take only part of what it is given."""

import io
import os
from typing import Any, Protocol

from blindpress.errors import FileAccessError, UsageError


class Writable(Protocol):
    def write(self, data: Any, /) -> object: ...


class Sink:
    """Finishes every write or fails, and counts the bytes in `size`."""

    def __init__(self, stream: Any) -> None:
        if isinstance(stream, io.TextIOBase | str | os.PathLike) or not hasattr(stream, "write"):
            raise UsageError(f"cannot write to a {type(stream).__name__}", 'give a file that is open with mode "wb"')
        if getattr(stream, "closed", False) or not getattr(stream, "writable", lambda: True)():
            raise UsageError("the output is not open for writing", 'open it with mode "wb"')
        self._stream, self.size = stream, 0

    def write(self, data: Any) -> None:
        rest = memoryview(data).cast("B")
        while rest:
            try:
                taken = self._stream.write(rest)
            except OSError as error:
                if isinstance(error, BrokenPipeError):
                    raise
                raise FileAccessError(f"cannot write the output: {(error.strerror or str(error)).lower()}") from error
            if taken is None and not isinstance(self._stream, io.RawIOBase):  # Only a raw stream means "none" by that.
                taken = len(rest)
            if not taken:
                raise FileAccessError("the output takes no more bytes", "give a blocking stream that has room")
            rest, self.size = rest[taken:], self.size + taken
