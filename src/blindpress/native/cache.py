"""Compiled kernels on disk, in place of Numba's own cache.

That one watches only the file that defines a kernel, yet compiles in helpers and constants from other files. It trusts
what it reads, fails the call when it cannot write, and reads no folder in which it cannot write. Here a kernel is one
file, named by the hash of all that it was compiled from and opened by a checksum. So none is ever stale, processes
share no index to race for, and whatever is damaged is compiled again.
"""

import contextlib
import functools
import hashlib
import inspect
import logging
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.runtime.nrt import rtsys
from numba.misc.appdirs import user_cache_dir

_SOURCES = Path(__file__).parents[2]
_BESIDE_SOURCES = Path(__file__).with_name("__pycache__")
# Only imports at the top level can reach a kernel. Parsing the files instead would slow every start.
_IMPORT = re.compile(r"^from (blindpress\S*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = 32
_REMEDY = "set NUMBA_CACHE_DIR to a folder with room, and run blindpress warm"

unsaved: list[str] = []  # The kernels that this process compiled and could not keep.


class KernelCache(caching.NullCache):
    """The compiled forms of one function. Numba calls it under its compiler's lock."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._sources = fingerprint(Path(inspect.getfile(function)))  # Now, or an upgrade could come between.

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Numba would also import all that compiling needs, which takes 0.2 s.
        name = self._file_name(signature, context.codegen())
        for folder in folders():
            with contextlib.suppress(OSError):
                stored = (folder / name).read_bytes()
                if hashlib.sha256(payload := stored[_CHECKSUM_BYTES:]).digest() == stored[:_CHECKSUM_BYTES]:
                    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if (folder := writable_folder()) and not compiled.library.has_dynamic_globals:  # Addresses in this process.
            self._save(folder / self._file_name(signature, compiled.codegen), serialize.dumps(compiled._reduce()))
        else:
            unsaved.append(self._function.__qualname__)

    def _save(self, file: Path, payload: bytes) -> None:
        try:
            if file.parent == _BESIDE_SOURCES:  # No other install has a use for what earlier sources gave.
                for earlier in file.parent.glob(f"{file.name.rpartition('-')[0]}-*.nbc"):
                    earlier.unlink(missing_ok=True)
            file.write_bytes(hashlib.sha256(payload).digest() + payload)
        except OSError as error:
            with contextlib.suppress(OSError):
                file.unlink()
            unsaved.append(self._function.__qualname__)
            _warn_once(f'cannot keep compiled code in "{file.parent}": {error.strerror}; {_REMEDY}')

    def _file_name(self, signature: Any, codegen: Any) -> str:
        """Return ``FUNCTION-VARIANT-SOURCES.nbc``, of which the last two are hashes."""
        function = self._function
        closure = serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        variant = function.__module__, function.__qualname__, signature, closure, codegen.magic_tuple()
        sources = self._sources, function.__code__.co_firstlineno, numba.__version__, np.__version__
        hashes = _short_hash(variant, sys.implementation.cache_tag), _short_hash(sources)
        return "-".join([function.__name__.strip("<>"), *hashes]) + ".nbc"


@functools.cache
def folders() -> list[Path]:
    """Return the folders that kernels are looked for in."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "blindpress").absolute()]
    for_user = Path(user_cache_dir("blindpress", appauthor=False))
    return [_BESIDE_SOURCES, for_user] if for_user.is_absolute() else [_BESIDE_SOURCES]  # There may be no home.


@functools.cache
def writable_folder() -> Path | None:
    """Return the first of the `folders` that takes a new file."""
    for folder in folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


@functools.cache
def _announce_compiling() -> None:
    if writable_folder():
        logging.getLogger("blindpress").info("compiling for this processor; blindpress warm does it all in advance")
    else:
        _warn_once(f"compiling, as every run must while there is nowhere to keep the result; {_REMEDY}")


@functools.cache
def _warn_once(message: str) -> None:
    logging.getLogger("blindpress").warning(message)


def _short_hash(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


@functools.cache
def fingerprint(file: Path) -> list[bytes]:
    """Return the hashes of a source file and of every module of ours that it imports, directly or not."""
    reached, waiting = {file}, [file]
    while waiting:
        found = _read(waiting.pop())[1] - reached
        reached |= found
        waiting += found
    return sorted(_read(each)[0] for each in reached)


@functools.cache
def _read(file: Path) -> tuple[bytes, set[Path]]:
    """Return the hash of a source file, and the files that it imports."""
    source, imported = file.read_text(encoding="utf-8"), set()
    for module, names in _IMPORT.findall(source):
        path = _SOURCES.joinpath(*module.split("."))
        if path.is_dir():
            imported |= {path / f"{name}.py" for name in ["__init__", *re.findall(r"\w+", names)]}
        else:
            imported.add(path.with_suffix(".py"))
    return hashlib.sha256(source.encode()).digest(), set(filter(Path.is_file, imported))
