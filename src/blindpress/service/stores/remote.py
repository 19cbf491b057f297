"""A store that fsspec reaches."""

import contextlib
import datetime
import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from typing import Any, BinaryIO

from blindpress import files
from blindpress.errors import Error, FileAccessError, MissingExtraError
from blindpress.service.stores.store import DRAFT, Item, Store, StoreError

_CHUNK_BYTES = 16 << 20
_SKIMMED_BYTES = 16 << 10
_EMPTY_PART = "a name here has // in it or ends in /, and cannot be reached; rename the object"
_MOST_PARTS = 9000  # S3 allows 10,000.


class Remote(Store):
    """A store that fsspec reaches. Its endpoint and credentials come from the environment of each process."""

    def __init__(self, url: str) -> None:
        self.root = url
        self._has_bucket = False

    def locate(self, name: str) -> str:
        if "?versionId=" in (url := super().locate(name)):  # s3fs would take the rest for a version of another object.
            raise FileAccessError(f"{files.quoted(url)} has ?versionId= in its name", "rename it")
        return url

    def walk(self, *, everything: bool = False) -> Iterator[Item]:
        with self._calling("list", self.root) as (system, root):
            pending, prefix = [root.rstrip("/")], root.rstrip("/") + "/"
            while pending:
                folder = pending.pop()
                for entry in sorted(system.ls(folder, detail=True), key=lambda entry: entry["name"]):
                    path, is_folder = entry["name"], entry["type"] == "directory"
                    name = path.removeprefix(prefix)
                    if path.rstrip("/") == folder:
                        # s3fs lists the keys that go on with a second slash as their own folder, and cannot reach them.
                        if path.endswith("/") and (_is_s3(system) if is_folder else entry["size"]):
                            yield Item(name + "/" * is_folder, 0, None, problem=_EMPTY_PART)
                    elif is_folder:
                        pending.append(path.rstrip("/"))
                    elif everything or not DRAFT.fullmatch(path.rpartition("/")[2]):
                        yield _item(name, entry)

    def find(self, name: str) -> Item | None:
        with self._calling("read", self.locate(name)) as (system, path):
            try:
                entry = system.info(path)
            except FileNotFoundError:
                self._require_bucket(system)
                return None
        return _item(name, entry) if entry["type"] == "file" else None

    def _require_bucket(self, system: Any) -> None:
        """S3 answers alike for a missing key and a missing bucket."""
        if _is_s3(system) and not self._has_bucket:
            bucket = system.split_path(self.root)[0]
            try:
                system.call_s3("head_bucket", Bucket=bucket)
            except FileNotFoundError:
                raise FileAccessError(
                    f"there is no bucket {files.quoted(bucket)}", "make it, or check the URL"
                ) from None
            except PermissionError:  # Credentials may be for a prefix alone.
                pass
            self._has_bucket = True

    @contextlib.contextmanager
    def skim(self, name: str) -> Iterator[BinaryIO]:
        with (
            self._calling("read", self.locate(name)) as (system, path),
            system.open(path, block_size=_SKIMMED_BYTES) as file,
        ):
            yield file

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
    def create(
        self, name: str, *, force: bool = False, private: bool = False, modified_ns: int | None = None
    ) -> Iterator[BinaryIO]:
        url = self.locate(name)
        if held := self.find(name):
            with self.skim(name) as file:
                files.refuse_to_replace_key(url, file.read(files.MAX_KEY_FILE_BYTES) if force and held.size else b"")
            if not force:
                raise files.already_exists(url)
        with files.scratch_file() as draft:
            yield draft
            try:
                self._send(draft, url, force)
            except StoreError:
                if force or not (held := self.find(name)):
                    raise
                # Another writer came first, the answer to our upload was lost and its repeat refused, or the store
                # has kept the start of an upload that was cut off, as SeaweedFS may.
                with self.read(name) as stored:
                    if not _begins_with(draft, stored):
                        raise files.already_exists(url) from None
                if held.size < draft.seek(0, os.SEEK_END):
                    self._send(draft, url, force=True)

    def _send(self, draft: BinaryIO, url: str, force: bool) -> None:
        with self._calling("write", url) as (system, path):
            (_upload_to_s3 if _is_s3(system) else _upload_and_rename)(system, draft, path, force)

    def delete(self, name: str) -> None:
        with self._calling("remove", self.locate(name)) as (system, path), contextlib.suppress(FileNotFoundError):
            system.rm_file(path)

    @contextlib.contextmanager
    def _calling(self, action: str, url: str) -> Iterator[tuple[Any, str]]:
        """Give the file system and the path in it. Each back end has exceptions of its own, so all are caught."""
        import fsspec  # Local work is spared its start-up.

        try:
            system = fsspec.core.url_to_fs(self.root, use_listings_cache=False)[0]
        except ImportError as error:
            if self.root.startswith("s3"):
                raise MissingExtraError.of("an S3 store", "s3") from None
            raise MissingExtraError(str(error)) from None
        except Exception as error:
            raise StoreError(f"cannot open {files.quoted(self.root)}: {error}") from error
        try:
            yield system, system._strip_protocol(url)
        except Error:
            raise
        except FileNotFoundError:
            raise FileAccessError(f"cannot {action} {files.quoted(url)}: there is no such object or bucket") from None
        except Exception as error:
            raise StoreError(f"cannot {action} {files.quoted(url)}: {str(error) or type(error).__name__}") from error


def _begins_with(file: BinaryIO, start: BinaryIO) -> bool:
    file.seek(0)
    return all(file.read(len(piece)) == piece for piece in iter(lambda: start.read(_CHUNK_BYTES), b""))


def _is_s3(system: Any) -> bool:
    return "s3" in system.protocol


def _upload_to_s3(system: Any, draft: BinaryIO, path: str, force: bool) -> None:
    """An object appears only once its last part is in, and if asked, only if its key is free."""
    try:
        _upload(system, draft, path, "wb" if force else "xb")
    except OSError as error:
        if force or error.errno != errno.ENOSYS:
            raise
        if system.exists(path):  # The store has answered that it cannot test that itself.
            raise FileExistsError(path) from None
        _upload(system, draft, path, "wb")


def _upload(system: Any, draft: BinaryIO, path: str, mode: str) -> None:
    size = draft.seek(0, os.SEEK_END)
    if not size and mode == "xb":  # s3fs sends an empty file without its condition.
        system.pipe_file(path, b"", mode="create")
        return
    remote = system.open(path, mode, block_size=max(_CHUNK_BYTES, size // _MOST_PARTS))
    try:
        draft.seek(0)
        shutil.copyfileobj(draft, remote, _CHUNK_BYTES)
        remote.close()
    except BaseException:  # Ctrl-C too. Closing would publish what has been sent, and leaving it would keep the parts.
        with contextlib.suppress(Exception):
            remote.discard()
            remote.closed = True
        raise


def _upload_and_rename(system: Any, draft: BinaryIO, path: str, force: bool) -> None:
    """Other stores show an object as it grows, or replace one unasked."""
    folder = path.rpartition("/")[0]
    hidden = f"{folder}/.{secrets.token_hex(8)}.partial"
    system.makedirs(folder, exist_ok=True)
    try:
        _upload(system, draft, hidden, "wb")
        if not force and system.exists(path):
            raise FileExistsError(path)
        system.mv(hidden, path)
    except BaseException:
        with contextlib.suppress(Exception):
            system.rm_file(hidden)
        raise


def _item(name: str, entry: dict[str, Any]) -> Item:
    moment = next(filter(None, map(entry.get, ("LastModified", "last_modified", "mtime"))), None)
    seconds = moment.timestamp() if isinstance(moment, datetime.datetime) else moment
    return Item(name, entry["size"], round(seconds * 1e9) if isinstance(seconds, int | float) else None)
