"""Folders and object stores behind one small interface, in which an object appears whole or not at all."""

import abc
import contextlib
import datetime
import hashlib
import os
import posixpath
import re
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

from blindpress import files
from blindpress.errors import FileAccessError, MissingExtraError, UsageError

_DRAFT = re.compile(r"\.[0-9a-f]{16}\.partial")
_ATOMIC_UPLOADS = {"s3", "gs", "gcs", "abfs", "memory"}
_CHUNK_BYTES = 16 << 20


class StoreError(FileAccessError):
    """A remote store failed, perhaps only for a moment."""

    remedy = "check the URL, the endpoint and the credentials, then run again"


@dataclass(frozen=True)
class Item:
    """An object: its name below the root with ``/`` between folders, its bytes, and when it was last written.

    `modified` is in seconds since 1970, or None where the store does not say.
    """

    name: str
    size: int
    modified: float | None
    readable: bool = True


class Store(abc.ABC):
    """A tree of objects below a root. It can be pickled, and so sent to workers."""

    root: str

    def locate(self, name: str) -> str:
        """Return an object's path or URL. A name that could lead out of the store is refused."""
        if "\0" in name or any(part in ("", ".", "..") for part in name.replace(os.sep, "/").split("/")):
            raise UsageError(f"{files.quoted(name)} is not a name inside the store", "leave out '..' and a leading '/'")
        return f"{self.root.removesuffix('/')}/{name}"

    def holds(self, location: str) -> bool:
        """Tell whether a path or URL lies below the root."""
        return location.startswith(self.root.removesuffix("/") + "/")

    @abc.abstractmethod
    def walk(self) -> Iterator[Item]:
        """Yield every object, holding the listing of one folder at a time.

        What cannot be examined is yielded too, as not `readable`, so that it does not go unnoticed.
        """

    @abc.abstractmethod
    def find(self, name: str) -> Item | None:
        """Describe an object, if it exists."""

    @abc.abstractmethod
    def read(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Open an object as a seekable file."""

    @abc.abstractmethod
    def create(self, name: str, *, force: bool = False, private: bool = False) -> AbstractContextManager[BinaryIO]:
        """Give a seekable file to fill. Once the block has ended well, and not before, the object exists durably.

        Without `force`, an existing object is an error. `private` keeps a local file to this user.
        """


def same_bytes(first: Any, second: Any) -> bool:
    """Compare two seekable files from their starts."""
    first.seek(0)
    second.seek(0)
    return hashlib.file_digest(first, "sha256").digest() == hashlib.file_digest(second, "sha256").digest()


def is_url(location: str) -> bool:
    return re.match(r"[a-z][a-z0-9+]+://", location) is not None


def without_local_protocol(location: str) -> str:
    """Turn fsspec's URLs for local files into paths, which get the protection of paths."""
    return re.sub(r"\A(file|local)://", "", location)


def plain_url(url: str) -> str:
    """Drop what two spellings of one URL may differ in: the protocol's alias, dots and doubled slashes.

    Examples
    --------
    >>> plain_url("s3a://bucket//scans/./")
    'bucket/scans'
    """
    return posixpath.normpath(url.partition("://")[2])


def open_store(location: files.PathLike) -> Store:
    """Return the store at a folder's path or an fsspec URL, which need not exist yet."""
    text = without_local_protocol(os.fspath(location))
    return Remote(text) if is_url(text) else Folder(text)


def open_object(url: str) -> tuple[Store, str]:
    """Split the URL of one object into its store and its name."""
    root, _, name = url.rpartition("/")
    if not is_url(root) or not name:
        raise UsageError(f"{files.quoted(url)} names no object", "add a file's name to the URL")
    return open_store(root), name


def names_one_object(url: str) -> bool:
    """Tell the URL of an object from that of a tree."""
    with contextlib.suppress(UsageError):
        store, name = open_object(url)
        return store.find(name) is not None
    return False


class Folder(Store):
    """A local folder. Links are followed when reading, and never out of the folder when writing."""

    def __init__(self, path: files.PathLike) -> None:
        self.path = Path(path).resolve()
        self.root = str(self.path)

    def walk(self) -> Iterator[Item]:
        with files.accessing("list", self.path):
            yield from self._walk("", sorted(os.listdir(self.path)), [self.path])  # noqa: PTH208, names are lighter

    def _walk(self, prefix: str, names: Iterable[str], ancestors: list[Path]) -> Iterator[Item]:
        for name in names:
            path = ancestors[-1] / name
            try:
                status = path.stat()
                inside = sorted(os.listdir(path)) if stat.S_ISDIR(status.st_mode) else None  # noqa: PTH208
            except OSError:
                yield Item(prefix + name, 0, None, readable=False)
                continue
            if inside is None and not _DRAFT.fullmatch(name):
                yield Item(prefix + name, status.st_size, status.st_mtime)
            elif inside and path.resolve() not in ancestors:
                yield from self._walk(f"{prefix}{name}/", inside, [*ancestors, path.resolve()])

    def find(self, name: str) -> Item | None:
        path = Path(self.locate(name))
        with files.accessing("read", path):
            if not path.is_file():
                return None
            status = path.stat()
        return Item(name, status.st_size, status.st_mtime)

    def read(self, name: str) -> AbstractContextManager[BinaryIO]:
        path = Path(self.locate(name))
        with files.accessing("read", path):
            if stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR):  # A pipe would block for ever.
                raise FileAccessError(f"{files.quoted(path)} is not a regular file")
            return path.open("rb")

    @contextlib.contextmanager
    def create(self, name: str, *, force: bool = False, private: bool = False) -> Iterator[BinaryIO]:
        path = Path(self.locate(name))
        if not self.holds(str(path)):
            raise FileAccessError(f"{files.quoted(path)} is a link that leads out of its folder", "remove the link")
        with files.accessing("write", path):
            files.make_folder(path.parent, 0o700 if private else 0o777)
        with files.create(path, force=force, private=private) as file:
            yield file

    def holds(self, location: str) -> bool:
        return not is_url(location) and Path(os.path.realpath(location)).is_relative_to(self.path)


class Remote(Store):
    """A store that fsspec reaches. Its endpoint and credentials come from the environment of each process."""

    def __init__(self, url: str) -> None:
        self.root = url
        self._protocol = url.partition("://")[0]

    def walk(self) -> Iterator[Item]:
        with self._calling("list", self.root) as (system, root):
            pending = [root.rstrip("/")]
            while pending:
                folder = pending.pop()
                for entry in sorted(system.ls(folder, detail=True), key=lambda entry: entry["name"]):
                    path = entry["name"]
                    if path.rstrip("/") == folder or _DRAFT.fullmatch(path.rpartition("/")[2]):
                        continue
                    if entry["type"] == "directory":
                        pending.append(path.rstrip("/"))
                    else:
                        yield _item(path.removeprefix(root.rstrip("/") + "/"), entry)

    def find(self, name: str) -> Item | None:
        with self._calling("read", self.locate(name)) as (system, path), contextlib.suppress(FileNotFoundError):
            entry = system.info(path)
            if entry["type"] == "file":
                return _item(name, entry)
        return None

    @contextlib.contextmanager
    def read(self, name: str) -> Iterator[BinaryIO]:
        with files.scratch_file() as copy:
            with self._calling("read", self.locate(name)) as (system, path), system.open(path, "rb") as remote:
                shutil.copyfileobj(remote, copy, _CHUNK_BYTES)
                if copy.tell() != remote.size:  # Nothing in fsspec checks that a range was honoured.
                    raise OSError(f"it has {remote.size:,} bytes, and the store sent {copy.tell():,}")
            copy.seek(0)
            yield copy

    @contextlib.contextmanager
    def create(self, name: str, *, force: bool = False, private: bool = False) -> Iterator[BinaryIO]:
        url = self.locate(name)
        if not force and self.find(name):
            raise files.already_exists(url)
        with tempfile.NamedTemporaryFile() as draft:
            yield cast(BinaryIO, draft.file)
            draft.flush()
            try:
                with self._calling("write", url) as (system, path):
                    if self._protocol in _ATOMIC_UPLOADS:
                        system.put_file(draft.name, path, mode="overwrite" if force else "create")
                    else:
                        _upload_and_rename(system, draft.name, path)
            except StoreError:
                if force or not self.find(name):
                    raise
                # Another writer came first, or the answer to our upload was lost and its repeat refused.
                with self.read(name) as stored:
                    if not same_bytes(stored, draft.file):
                        raise files.already_exists(url) from None

    @contextlib.contextmanager
    def _calling(self, action: str, url: str) -> Iterator[tuple[Any, str]]:
        """Give the file system and the path in it. Each back end has exceptions of its own, so all are caught."""
        import fsspec  # Local work is spared its start-up.

        try:
            system = fsspec.core.url_to_fs(self.root, use_listings_cache=False)[0]
        except ImportError as error:
            if self._protocol == "s3":
                raise MissingExtraError.of("an S3 store", "s3") from None
            raise MissingExtraError(str(error)) from None
        except Exception as error:
            raise StoreError(f"cannot open {files.quoted(self.root)}: {error}") from error
        try:
            yield system, system._strip_protocol(url)
        except FileNotFoundError:
            raise FileAccessError(f"cannot {action} {files.quoted(url)}: there is no such object or bucket") from None
        except Exception as error:
            raise StoreError(f"cannot {action} {files.quoted(url)}: {str(error) or type(error).__name__}") from error


def _upload_and_rename(system: Any, local: str, path: str) -> None:
    folder = path.rpartition("/")[0]
    hidden = f"{folder}/.{secrets.token_hex(8)}.partial"
    system.makedirs(folder, exist_ok=True)
    try:
        system.put_file(local, hidden)
        system.mv(hidden, path)
    except BaseException:
        with contextlib.suppress(Exception):
            system.rm_file(hidden)
        raise


def _item(name: str, entry: dict[str, Any]) -> Item:
    moment = entry.get("LastModified") or entry.get("mtime")
    if isinstance(moment, datetime.datetime):
        return Item(name, entry["size"], moment.timestamp())
    return Item(name, entry["size"], moment if isinstance(moment, int | float) else None)
