"""A local folder as a store."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from blindpress import files
from blindpress.errors import FileAccessError
from blindpress.service.stores.store import DRAFT, Item, Store, is_url


class Folder(Store):
    """A local folder. Links are followed when reading, and never out of the folder when writing."""

    keeps_times = True

    def __init__(self, path: files.PathLike) -> None:
        self.path = Path(path).resolve()
        self.root = str(self.path)

    def walk(self, *, everything: bool = False) -> Iterator[Item]:
        with files.accessing("list", self.path):
            yield from self._walk("", sorted(os.listdir(self.path)), [self.path], everything)  # noqa: PTH208, names are lighter

    def _walk(self, prefix: str, names: Iterable[str], ancestors: list[Path], everything: bool) -> Iterator[Item]:
        for name in names:
            path = ancestors[-1] / name
            try:
                with files.accessing("read", path):
                    status = path.stat()
                    inside = sorted(os.listdir(path)) if stat.S_ISDIR(status.st_mode) else None  # noqa: PTH208
            except FileAccessError as error:
                yield Item(prefix + name, 0, None, problem=error.cause)
                continue
            if inside is None and (everything or not DRAFT.fullmatch(name)):
                yield Item(prefix + name, status.st_size, status.st_mtime_ns)
            elif inside == [] and everything:
                yield Item(prefix + name, 0, status.st_mtime_ns, is_folder=True)
            elif inside and path.resolve() not in ancestors:
                yield from self._walk(f"{prefix}{name}/", inside, [*ancestors, path.resolve()], everything)

    def find(self, name: str) -> Item | None:
        path = Path(self.locate(name))
        with files.accessing("read", path):
            if not os.path.isfile(path):  # noqa: PTH113, for Path raises on a name that is too long
                return None
            status = path.stat()
        return Item(name, status.st_size, status.st_mtime_ns)

    def is_folder(self, name: str) -> bool:
        return os.path.isdir(self.locate(name))  # noqa: PTH112, likewise

    def read(self, name: str) -> AbstractContextManager[BinaryIO]:
        path = Path(self.locate(name))
        with files.accessing("read", path):
            if stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR):  # A pipe would block for ever.
                raise FileAccessError(f"{files.quoted(path)} is not a regular file")
            return path.open("rb")

    @contextlib.contextmanager
    def create(
        self, name: str, *, force: bool = False, private: bool = False, modified_ns: int | None = None
    ) -> Iterator[BinaryIO]:
        path = self._inside(name)
        with files.accessing("write", path):
            files.make_folder(path.parent, 0o700 if private else 0o777)
        with files.create(path, force=force, private=private, modified_ns=modified_ns) as file:
            yield file

    def delete(self, name: str) -> None:
        path = Path(self.locate(name))
        with files.accessing("remove", path):
            path.unlink(missing_ok=True)

    def create_folder(self, name: str) -> None:
        files.create_folder(self._inside(name))

    def _inside(self, name: str) -> Path:
        if not self.holds(location := self.locate(name)):
            raise FileAccessError(f"{files.quoted(location)} is a link that leads out of its folder", "remove the link")
        return Path(location)

    def holds(self, location: str) -> bool:
        return not is_url(location) and Path(os.path.realpath(location)).is_relative_to(self.path)
