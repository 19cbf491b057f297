"""Write pages in the format that a user asks for, or refuse if that would lose anything."""

import importlib
import itertools
import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from blindpress.errors import Error, ImageError, UsageError
from blindpress.images.fitting import fit
from blindpress.images.formats.contract import Capacity, Target
from blindpress.images.info import Format
from blindpress.images.losses import Losses
from blindpress.images.page import FileInfo, Page

# The first suffix of each format is its default.
SUFFIXES: dict[Format, tuple[str, ...]] = {
    "png": (".png", ".apng"),
    "tiff": (".tif", ".tiff"),
    "pdf": (".pdf",),
    "pbm": (".pbm",),
    "pgm": (".pgm",),
    "ppm": (".ppm",),
    "pnm": (".pnm",),
    "bmp": (".bmp",),
    "gif": (".gif",),
    "webp": (".webp",),
    "jpeg": (".jpg", ".jpeg"),
}
_READ_ONLY: dict[Format, tuple[str, ...]] = {"heic": (".heic", ".heif"), "dicom": (".dcm", ".dicom"), "npy": (".npy",)}
_NETPBM = ("pbm", "pgm", "ppm", "pnm")
WRITABLE = ", ".join(suffixes[0] for suffixes in SUFFIXES.values())


def format_for(path: str | os.PathLike[str]) -> Format:
    """Return the format that the extension of a path asks for.

    Examples
    --------
    >>> format_for("scans/Page 1.TIF")
    'tiff'
    """
    suffix = Path(path).suffix.lower()
    for name, suffixes in SUFFIXES.items():
        if suffix in suffixes:
            return name
    raise UsageError(f'cannot tell an image format to write from the name "{path}"', f"end it in one of {WRITABLE}")


def asks_for_conversion(path: str | os.PathLike[str], file_info: FileInfo) -> bool:
    """Tell whether the extension of a path is that of another picture format than the source's, and not its own.

    Examples
    --------
    >>> [asks_for_conversion(name, FileInfo("cat.jpg", "jpeg")) for name in ("a.JPEG", "a.bak", "a", "a.png")]
    [False, False, False, True]
    """
    suffix = Path(path).suffix.lower()
    asked = next((name for name, suffixes in (SUFFIXES | _READ_ONLY).items() if suffix in suffixes), None)
    is_own = suffix == Path(file_info.name).suffix.lower() or (asked == "pnm" and file_info.format in _NETPBM)
    return asked not in (None, file_info.format) and not is_own


def own_suffix(file_info: FileInfo) -> str:
    """Return the usual extension of the source's format, if it has one."""
    return (SUFFIXES | _READ_ONLY)[file_info.format][0] if file_info.format else ""


def default_format(file_info: FileInfo) -> Format:
    """Return the source's format where that loses nothing, and otherwise PNG or TIFF."""
    name = file_info.restore_as or file_info.format
    return name if name in SUFFIXES and (name != "jpeg" or file_info.restore_as) else "png"


def default_suffix(file_info: FileInfo) -> str:
    """Return the extension of `default_format`, spelled as the source's was.

    Examples
    --------
    >>> default_suffix(FileInfo("fax.tiff", "tiff")), default_suffix(FileInfo("cat.jpg", "jpeg"))
    ('.tiff', '.png')
    """
    suffixes, own = SUFFIXES[default_format(file_info)], os.path.splitext(file_info.name)[1].lower()  # noqa: PTH122
    return own if own in suffixes else suffixes[0]


def write_image(
    file: BinaryIO,
    pages: Iterable[Page],
    page_count: int,
    file_info: FileInfo,
    format: str,
    *,
    allow_loss: bool = False,
) -> list[str]:
    """Write pages one at a time, and return in words what the format did not keep.

    Parameters
    ----------
    file : binary file
        Empty and seekable. After an error, what it holds is of no use.
    pages, page_count, file_info
        What to write. Every page is taken from `pages`, even if the format keeps only the first.
    format : str
        As `format_for` returns it.
    allow_loss : bool
        Go ahead if the format would lose pages or change how they look. Metadata that it has no place for, and that
        changes neither, is left out in any case. Whatever is lost is logged.
    """
    if format not in SUFFIXES:
        raise UsageError(f"cannot write the format {format!r}", f"choose one of {', '.join(SUFFIXES)}")
    netpbm = format in _NETPBM
    module = importlib.import_module(f"blindpress.images.formats.{'pnm' if netpbm else format}")
    capacity: Capacity = module.CAPACITIES[format] if netpbm else module.CAPACITY
    losses = Losses(format, allow_loss)
    remaining = iter(pages)
    if (first := next(remaining, None)) is None:
        raise UsageError("there are no pages to write")
    if format == "jpeg" and not module.holds_exactly(first):
        losses.lose("the exact pixels", default_suffix(file_info))
    count = _pages_kept(first, page_count, file_info, capacity, losses)
    kept = itertools.chain(iter([first]), itertools.islice(remaining, count - 1))
    del first
    try:
        module.write(file, _fitted(kept, count, capacity, losses), Target(format, count, file_info, losses))
    except (ValueError, OverflowError, RuntimeError, struct.error) as error:
        if isinstance(error, Error):
            raise
        raise ImageError(f"cannot write the image as {format.upper()}: {error}", "try .tif or .png") from error
    for _ in remaining:  # Whoever yields the pages may check the end of their file only now.
        pass
    losses.report()
    return losses.lost


def _pages_kept(first: Page, page_count: int, file_info: FileInfo, capacity: Capacity, losses: Losses) -> int:
    # An animated PNG may start with a still picture, for viewers that cannot play it.
    animated = first.info.duration_ms is not None or (file_info.format == "png" == losses.format)
    if page_count == 1 or (animated and "animation" in capacity):
        return page_count
    if animated:
        losses.lose("the animation", ".png, .webp or .gif, or choose a frame with --page")
    if "pages" in capacity or ("sequence" in capacity and file_info.format == losses.format):
        return page_count
    losses.lose(f"all but the first of {page_count} pages", ".tif or .pdf, or choose a page with --page")
    return 1


def _fitted(pages: Iterator[Page], count: int, capacity: Capacity, losses: Losses) -> Iterator[Page]:
    size = None
    for page in pages:
        page = fit(page, capacity, losses)
        size = size or page.samples.shape[:2]
        if "animation" in capacity and page.samples.shape[:2] != size:
            raise ImageError(f"the {count} frames differ in size", "write .tif, or choose a frame with --page")
        yield page
