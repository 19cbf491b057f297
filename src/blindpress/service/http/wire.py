"""What the server and its client agree on. docs/guide/camera.md describes it for other clients."""

from typing import Annotated

import msgspec

from blindpress import errors
from blindpress.errors import UsageError
from blindpress.files import quoted
from blindpress.service.names import SUFFIX

PREFIX = "/v1"
MSGPACK = "application/vnd.msgpack"
MAX_QUESTION_BYTES = 1 << 20

_MAX_NAME_BYTES, _MAX_PART_BYTES = 900, 255  # S3 allows 1,024 with the store's own prefix.


class Listed(msgspec.Struct, frozen=True):
    """A stored object. `modified` is in seconds since 1970, where the store tells it."""

    name: str
    bytes: int
    modified: float | None


class Stored(msgspec.Struct, frozen=True):
    """What the relay now holds durably under a name. `changed` is false if it held that already."""

    name: str
    id: str
    bytes: int
    offers: list[str]
    changed: bool


class Question(msgspec.Struct, frozen=True, array_like=True):
    """A scheme's `asks` about a section of a page, counting from 0, of the file whose manifest has the digest `id`."""

    id: bytes
    page: Annotated[int, msgspec.Meta(ge=0)]
    section: Annotated[int, msgspec.Meta(ge=0)]
    asks: msgspec.Raw


class Problem(msgspec.Struct, frozen=True):
    """The body of every failure. `error` names a subclass of `blindpress.Error`."""

    error: str
    cause: str
    hint: str = ""

    def exception(self) -> errors.Error:
        kind = getattr(errors, self.error, None)
        known = isinstance(kind, type) and issubclass(kind, errors.Error)
        return (kind if known else errors.RelayError)(self.cause, self.hint)  # type: ignore[misc]


def check_name(name: str) -> str:
    """Return the name of an object, if it means the same visible file below the root of every kind of store.

    Examples
    --------
    >>> check_name("2024/café 1.tif.blind")
    '2024/café 1.tif.blind'
    """
    parts = name.split("/")
    if not name.isprintable() or "\\" in name or any(not part or part.startswith(".") for part in parts):
        raise UsageError(
            f"{quoted(name)} cannot name an object",
            "use printable names with / between folders, none empty or beginning with a dot",
        )
    if len(name.encode()) > _MAX_NAME_BYTES or any(len(part.encode()) > _MAX_PART_BYTES for part in parts):
        raise UsageError(f"the name is past {_MAX_NAME_BYTES} bytes, or a part of it past {_MAX_PART_BYTES}")
    if not name.endswith(SUFFIX) or f"{SUFFIX}/" in name:
        raise UsageError(f"{quoted(name)} cannot name an object", f"end it in {SUFFIX}, and none of its folders")
    return name
