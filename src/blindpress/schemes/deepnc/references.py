"""The folder of reference pictures that owner and receiver share in the paper's variant."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from blindpress.errors import Error, UsageError
from blindpress.files import accessing, quoted
from blindpress.images import convert
from blindpress.images.reading import open_image

Picture = NDArray[np.uint8]


def read(path: Path) -> Picture:
    """Return the first page of an image as 8-bit RGB, upright and laid on white."""
    with open_image(path) as source:
        page = convert.upright(next(iter(source)))
    page = convert.without_alpha(convert.without_palette(convert.with_alpha(convert.without_ink(page))))
    return convert.as_rgb(convert.with_maxval(page, 255)).samples


def digest(reference: Picture) -> bytes:
    """Name a reference by its pixels, so that it may be renamed or saved again without loss."""
    hashed = hashlib.sha256(np.array(reference.shape[:2], "<u4").tobytes())
    hashed.update(np.ascontiguousarray(reference).data)
    return hashed.digest()[:16]


def choose(folder: Path, draw: int) -> tuple[bytes, Picture]:
    """Return the name and the pixels of the picture that a secret random number selects."""
    paths = _listing(folder)
    first = draw % max(len(paths), 1)
    for path, picture in _pictures(paths[first:] + paths[:first]):
        return os.fsencode(path.name), picture
    raise UsageError(f"{quoted(folder)} holds no picture to use as a reference", "put some photographs there")


def find(folder: Path | None, name: bytes, wanted: bytes) -> Picture:
    """Return the picture with the `wanted` digest. Its former `name` only decides where to look first."""
    label = quoted(name.decode(errors="replace"))
    if folder is None:
        raise UsageError(f"the picture is mixed with the reference {label}", "name its folder with --references")
    paths = sorted(_listing(folder), key=lambda path: os.fsencode(path.name) != name)
    for _, picture in _pictures(paths):
        if digest(picture) == wanted:
            return picture
    raise UsageError(
        f"no picture in {quoted(folder)} has the pixels of the reference {label}",
        "give the folder of references that encrypt was given, with its pictures unedited",
    )


def _listing(folder: Path) -> list[Path]:
    with accessing("list", folder):
        return sorted(path for path in folder.iterdir() if path.is_file())


def _pictures(paths: Iterable[Path]) -> Iterator[tuple[Path, Picture]]:
    for path in paths:
        try:
            yield path, read(path)
        except Error:  # A folder of pictures also holds notes and thumbnail caches.
            continue
