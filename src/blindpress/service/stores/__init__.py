"""Folders and object stores behind one small interface, in which an object appears whole or not at all."""

import contextlib
import os
import posixpath
import re
from pathlib import Path

from blindpress import files
from blindpress.errors import UsageError
from blindpress.service.stores.folder import Folder
from blindpress.service.stores.remote import Remote
from blindpress.service.stores.store import Item, Store, StoreError, is_url, same_bytes

__all__ = [
    "Folder", "Item", "Store", "StoreError", "is_url", "names_one_object", "open_object", "open_store", "plain_url",
    "same_bytes", "split_if_one", "without_local_protocol",
]  # fmt: skip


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
    text = without_local_protocol(files.checked_path(location))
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


def split_if_one(location: str) -> tuple[Store, str]:
    """Return the store at a location and no name, or, if one file is there, the store that holds it and its name."""
    location = without_local_protocol(location)
    if is_url(location):
        return open_object(location) if names_one_object(location) else (Remote(location), "")
    return (Folder(Path(location).parent), Path(location).name) if os.path.isfile(location) else (Folder(location), "")  # noqa: PTH113
