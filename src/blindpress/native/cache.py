"""When a cached kernel is out of date.

Numba watches only the file that defines a kernel, yet compiles in helpers and constants from other files. After an
edit or an upgrade it would run their old versions. Its hook for locating caches lets us watch those files too.
"""

import contextlib
import functools
import hashlib
import re
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from numba.core import caching, config

_SOURCES = Path(__file__).parents[2]
# Only imports at the top level can reach a kernel. Parsing the files instead would slow every start.
_IMPORT = re.compile(r"^from (blindpress\S*) import (\([^)]*\)|.*)", re.MULTILINE)
_configuring = threading.Lock()


class Locator:
    """Finds the folder that Numba would, and dates its kernels by `fingerprint`."""

    @staticmethod
    def from_function(function: Callable[..., Any], file: str) -> Any:
        for kind in caching.UserProvidedCacheLocator, caching.InTreeCacheLocator, caching.UserWideCacheLocator:
            if locator := kind.from_function(function, file):
                locator.get_source_stamp = functools.partial(fingerprint, Path(file))
                return locator
        return None


@contextlib.contextmanager
def watching_imports() -> Iterator[None]:
    """Use `Locator` for the kernels that are defined in the block, and leave other packages' as they are."""
    settings: Any = config  # Its attributes are made at run time.
    with _configuring:
        previous, settings.CACHE_LOCATOR_CLASSES = settings.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
        try:
            yield
        finally:
            settings.CACHE_LOCATOR_CLASSES = previous


@functools.cache
def fingerprint(file: Path) -> frozenset[bytes]:
    """Return the hashes of a source file and of every module of ours that it imports, directly or not."""
    reached, waiting = {file}, [file]
    while waiting:
        found = _read(waiting.pop())[1] - reached
        reached |= found
        waiting += found
    return frozenset(_read(each)[0] for each in reached)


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
