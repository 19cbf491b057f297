"""What the server and its client agree on. docs/spec/link.md specifies it."""

import enum
import hashlib
from collections.abc import Iterator
from typing import Annotated

import msgspec

from blindpress import errors
from blindpress.container.manifest import Manifest
from blindpress.container.records import parse_varint, varint
from blindpress.errors import DamagedError, FileAccessError, RelayError, UsageError
from blindpress.files import quoted
from blindpress.service.names import SUFFIX

PREFIX = "/v1"
LINK_PATH = f"{PREFIX}/link"
MAX_CHANNELS = 128
MAX_MESSAGE_BYTES = 1 << 20
"""The most that a relay takes in one message."""
PARCEL_BYTES = 1 << 14
"""A longer reply comes in pieces, so that other channels get their turn, and a dropped link loses little."""
VERSION_BYTES = 16

_Count = Annotated[int, msgspec.Meta(ge=0)]
_MAX_NAME_BYTES, _MAX_PART_BYTES = 900, 255  # S3 allows 1,024 with the store's own prefix.


class MissingError(FileAccessError):
    remedy = "list the relay's objects with pull --list"


class ConflictError(FileAccessError):
    """The object is not the one that the request takes it for."""


class TokenError(RelayError):
    """The relay does not know the token."""

    remedy = "give a token from the folder that serve names"


class RightsError(TokenError):
    """The token may not do this."""

    remedy = "use the relay's write.token"


class FullError(RelayError):
    """The store has reached its quota."""

    remedy = "empty it with pull --all --delete, or raise serve --quota"


STATUSES: dict[type[errors.Error], int] = {
    RightsError: 403,
    TokenError: 401,
    MissingError: 404,
    ConflictError: 409,
    FullError: 507,
    errors.OfferError: 409,
    errors.LimitError: 413,
    errors.FormatError: 422,
    errors.UsageError: 400,
}


class Listed(msgspec.Struct, frozen=True):
    """A stored object. `modified` is in seconds since 1970, where the store tells it."""

    name: str
    bytes: int
    modified: float | None


class Stored(msgspec.Struct, frozen=True):
    """What the relay now holds durably under a name. `changed` is false if it held that already.

    If it held that once and has been told to delete it, it is `deleted`, and was not stored again.
    """

    name: str
    id: str
    bytes: int
    offers: list[str]
    changed: bool
    deleted: bool = False


class Problem(msgspec.Struct, frozen=True):
    """The body of every failure. `error` names a subclass of `blindpress.Error`."""

    error: str
    cause: str
    hint: str = ""

    def exception(self, status: int) -> errors.Error:
        public = getattr(errors, self.error, None)
        public = public if isinstance(public, type) and issubclass(public, errors.Error) else RelayError
        kinds = (kind for kind, its in STATUSES.items() if its == status and issubclass(kind, public))
        return next(kinds, public)(self.cause, self.hint or None)


class Up(enum.IntEnum):
    """The kinds of parcel that a client sends."""

    QUESTION = 0
    COMMAND = 1
    SUBJECT = 2
    DATA = 3


class Down(enum.IntEnum):
    """The kinds of parcel that a relay sends."""

    LAST = 0
    MORE = 1
    PROBLEM = 2


def parcel(channel: int, kind: int, body: bytes) -> bytes:
    return varint((channel << 2) | kind) + varint(len(body)) + body


def parcels(message: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Yield the channel, the kind and the body of each parcel of a message.

    Examples
    --------
    >>> list(parcels(parcel(40, Up.DATA, b"ab") + parcel(0, Up.SUBJECT, b"")))
    [(40, 3, b'ab'), (0, 2, b'')]
    """
    end = 0
    while end < len(message):
        address, start = parse_varint(message, end)
        size, start = parse_varint(message, start)
        if (end := start + size) > len(message) or address >> 2 >= MAX_CHANNELS:
            raise DamagedError("a parcel is malformed")
        yield address >> 2, address & 3, message[start:end]


def in_messages(joined: bytes) -> Iterator[bytes]:
    """Divide parcels among as few messages as a relay will take."""
    message = bytearray()
    for channel, kind, body in parcels(joined):
        if len(message) + len(piece := parcel(channel, kind, body)) > MAX_MESSAGE_BYTES:
            yield bytes(message)
            message.clear()
        message += piece
    yield bytes(message)


class Subject(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """The object that a channel is about.

    Questions are about the `page` of the file with this `id`. `Open` and `Read` give the `pages` cut to the `offer` or
    to `bpp`. Pages count from 0.
    """

    name: str
    id: bytes = b""
    page: _Count = 0
    offer: str | None = None
    bpp: float | None = None
    pages: tuple[_Count, ...] | None = None


class Command(msgspec.Struct, frozen=True, array_like=True):
    """All but `List` and `Watch` are about the channel's subject."""


class List(Command, frozen=True, tag=0):
    """Gives the objects whose names begin with `prefix`."""

    prefix: str


class Watch(Command, frozen=True, tag=1):
    """As `List`, but gives only what this channel has not yet been given, and waits a while for some."""

    prefix: str


class Describe(Command, frozen=True, tag=2):
    """Gives an `Info`."""


class Open(Command, frozen=True, tag=3):
    """Gives a `Head`."""


class Read(Command, frozen=True, tag=4):
    """Gives bytes of the file whose `Head` has this version."""

    version: bytes
    start: _Count
    stop: _Count


class Announce(Command, frozen=True, tag=5):
    """Gives a `Stored` if an upload would change nothing, and otherwise None. `kept_size` is that of its exact cut."""

    identity: bytes
    sha256: bytes
    size: _Count
    kept_size: _Count
    replace: bool


class Send(Command, frozen=True, tag=6):
    """Is followed by `size` bytes of a file or a receipt, and gives a `Stored`."""

    size: _Count
    is_receipt: bool
    replace: bool


class Delete(Command, frozen=True, tag=7):
    """Gives None. If an `id` and a `size` are given, the object must have them."""

    id: bytes | None
    size: _Count | None


AnyCommand = List | Watch | Describe | Open | Read | Announce | Send | Delete


class Head(msgspec.Struct, frozen=True, array_like=True):
    """A file that is ready to be read. `version` begins its SHA-256, and `stored_size` is that of the whole object."""

    version: bytes
    size: _Count
    manifest_size: _Count
    is_outline: bool
    stored_size: _Count


def identity(manifest: Manifest) -> bytes:
    """Return what two files share if they are cuts of one file, for the same readers."""
    return hashlib.sha256(msgspec.msgpack.encode((manifest.digest(), manifest.envelopes))).digest()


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
