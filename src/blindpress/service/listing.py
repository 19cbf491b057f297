"""What a folder or a store holds, from headers alone."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

import msgspec

from blindpress import files
from blindpress.container.reader import Container
from blindpress.errors import Error, FileAccessError, UsageError, WrongKeyError
from blindpress.schemes.survey import Info, Survey
from blindpress.service import names
from blindpress.service.stores import Item, Store, split_if_one

if TYPE_CHECKING:
    from blindpress.crypto.keys import Key


class Listed(msgspec.Struct, frozen=True):
    """An encrypted file, by its name below the root. It has its `info`, or the `error` that was met, or both."""

    name: str
    info: Info | None
    error: Error | None = None


def list_files(location: files.PathLike, key: "Key | None" = None) -> Iterator[Listed]:
    """Describe each ``.blind`` file of a folder or a store, or one file. No checksum of a page is tested.

    With a `key`, the `Info` of each file that it opens has the `original`.
    """
    if (text := files.checked_path(location)).startswith(("http://", "https://")):
        raise UsageError(f"{files.quoted(text)} is no folder or store", "for a relay, use pull --list")
    store, one = split_if_one(text)
    for item in [Item(one, 0, None)] if one else store.walk():
        if one or item.problem or item.name.endswith(names.SUFFIX):
            yield _listed(store, item, key)


def described(file: BinaryIO, key: "Key | None") -> Info:
    """Return what anyone can read of a file, and with a key what only its holder can."""
    container = Container(file)
    found = Survey(container).info()
    if key is None:
        return found
    from blindpress.receiver.unlocked import Unlocked  # A listing without a key loads no key handling.

    return msgspec.structs.replace(found, original=Unlocked(container, key).summary())


def _listed(store: Store, item: Item, key: "Key | None") -> Listed:
    try:
        if item.problem:
            raise FileAccessError(item.problem)
        with store.skim(item.name) as file:
            try:
                return Listed(item.name, described(file, key))
            except WrongKeyError as error:
                file.seek(0)
                return Listed(item.name, described(file, None), error)
    except UsageError:
        raise
    except Error as error:
        return Listed(item.name, None, error)
