"""What every store provides."""

import abc
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, BinaryIO

from blindpress import files
from blindpress.errors import FileAccessError, UsageError

DRAFT = re.compile(r"\.[0-9a-f]{16}\.partial")


class StoreError(FileAccessError):
    """A remote store failed, perhaps only for a moment."""

    remedy = "check the URL, the endpoint and the credentials, then run again"


@dataclass(frozen=True)
class Item:
    """An object: its name below the root with ``/`` between folders, its bytes, and when it was last written.

    `modified_ns` counts from 1970, and is None where the store does not say. `problem` is why it cannot be read.
    """

    name: str
    size: int
    modified_ns: int | None
    is_folder: bool = False
    problem: str = ""

    @property
    def modified(self) -> float | None:
        """In seconds."""
        return None if self.modified_ns is None else self.modified_ns / 1e9


class Store(abc.ABC):
    """A tree of objects below a root. It can be pickled, and so sent to workers."""

    root: str
    keeps_times = False
    """Whether `create` can set when an object was modified."""

    def locate(self, name: str) -> str:
        """Return an object's path or URL. A name that could lead out of the store is refused."""
        if "\0" in name or any(part in ("", ".", "..") for part in name.replace(os.sep, "/").split("/")):
            raise UsageError(f"{files.quoted(name)} is not a name inside the store", "leave out '..' and a leading '/'")
        return f"{self.root.removesuffix('/')}/{name}"

    def holds(self, location: str) -> bool:
        """Tell whether a path or URL lies below the root."""
        return location.startswith(self.root.removesuffix("/") + "/")

    @abc.abstractmethod
    def walk(self, *, everything: bool = False) -> Iterator[Item]:
        """Yield every object, holding the listing of one folder at a time.

        What cannot be examined is yielded too, with its `problem`, so that it does not go unnoticed. With
        `everything`, so are empty folders, and files that are named like our unfinished outputs.
        """

    @abc.abstractmethod
    def find(self, name: str) -> Item | None:
        """Describe an object, if it exists."""

    @abc.abstractmethod
    def read(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Open an object as a seekable file."""

    def skim(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Open an object of which only a little will be read."""
        return self.read(name)

    @abc.abstractmethod
    def create(
        self, name: str, *, force: bool = False, private: bool = False, modified_ns: int | None = None
    ) -> AbstractContextManager[BinaryIO]:
        """Give a seekable file to fill. Once the block has ended well, and not before, the object exists durably.

        Without `force`, an existing object is an error, and so is always one that holds a key. A local file is kept to
        this user if it is `private`, and takes the time `modified_ns`.
        """

    @abc.abstractmethod
    def delete(self, name: str) -> None:
        """Remove an object, if it exists."""

    def is_folder(self, name: str) -> bool:
        """Tell whether a folder has this name, in a store where a file then cannot."""
        return False

    def create_folder(self, name: str) -> None:  # noqa: B027
        """Make an empty folder, in a store that has such things."""


def same_bytes(first: Any, second: Any) -> bool:
    """Compare two seekable files from their starts."""
    return files.sha256_of(first) == files.sha256_of(second)


def is_url(location: str) -> bool:
    return re.match(r"[a-z][a-z0-9+]+://", location) is not None
