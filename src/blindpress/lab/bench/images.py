"""The pictures of a run."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from blindpress.errors import FileAccessError, ImageError
from blindpress.files import quoted
from blindpress.lab.pictures import Picture, read_pictures


def find_files(inputs: Sequence[Path], output: Path | None) -> dict[str, Path]:
    """List files, and all that folders hold but hidden files and the results. Names start at the folder's own."""
    found: dict[str, Path] = {}
    for given in inputs:
        if not given.exists():
            raise FileAccessError(f"{quoted(given)} does not exist", "give a folder of images, or an image")
        for path in sorted(given.rglob("*")) if given.is_dir() else [given]:
            inner = path.relative_to(given)
            is_result = output and output.resolve() != given.resolve() and output.resolve() in path.resolve().parents
            if path.is_file() and not (inner.parts and (is_result or any(part[0] == "." for part in inner.parts))):
                name = (given.resolve().name / inner).as_posix()
                found[name if found.get(name, path) == path else path.as_posix()] = path
    return found


def read_all(files: dict[str, Path], skipped: list[str]) -> Iterator[tuple[str, Picture, Path | None]]:
    """Yield every page under a name of its own, and the first with its file.

    What cannot be read is announced, and added to `skipped`.
    """
    for name, path in files.items():
        label = name.encode(errors="replace").decode()
        try:
            for number, picture in enumerate(read_pictures(path), 1):
                yield (label, picture, path) if number == 1 else (f"{label}#{number}", picture, None)
        except ImageError as error:
            logging.getLogger("blindpress").warning(f"skipped: {error.cause}")
            skipped.append(name)
