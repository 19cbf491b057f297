"""Open whatever a user calls an image."""

from __future__ import annotations

import contextlib
import importlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self, TypeAlias

import msgspec

from blindpress import files
from blindpress.errors import Error, FormatError, ImageError, UsageError
from blindpress.images.formats import memory
from blindpress.images.formats.contract import Account, Contents, check_page_count
from blindpress.images.page import Page, PageInfo
from blindpress.images.spans.span import Recipe, Span

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

Picture: TypeAlias = "str | os.PathLike[str] | bytes | BinaryIO | Image | NDArray[Any] | Page"
ImageLike: TypeAlias = "Picture | Sequence[Picture]"

SIGNATURES = {
    "dicom": rb".{128}DICM",  # Its first bytes are free, and may be a TIFF header.
    "npy": rb"\x93NUMPY",
    "png": rb"\x89PNG\r\n\x1a\n",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "heic": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
    "bmp": rb"BM.{12}[\x0c-\x7c]\0\0\0",
    "pnm": rb"P[1-6][\s#]",
    "pdf": rb".{0,1019}%PDF-",
}
READABLE = "PNG, TIFF, JPEG, GIF, WebP, HEIC, BMP, Netpbm, PDF, DICOM or NumPy"


class Source:
    """An open image, which yields its pages one at a time. Close it, or use it in a ``with`` statement.

    Its attributes and methods are those of `Contents`, except that every failure is an `Error` that names the image.
    """

    def __init__(self, image: ImageLike) -> None:
        with contextlib.ExitStack() as self._files:
            contents = self._open_list(image) if isinstance(image, list | tuple) else self._open(image)
            check_page_count(contents.page_count + contents.attached)
            self._files = self._files.pop_all()
        self.info, self.page_count, self.attached = contents.info, contents.page_count, contents.attached
        self.page, self.account, self.span = contents.page, contents.account, contents.span

    def __iter__(self) -> Iterator[Page]:
        return map(self.page, range(self.page_count))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._files.close()

    def _open_list(self, pictures: Sequence[Any]) -> Contents:
        if not pictures:
            raise UsageError("the list of images is empty", "give at least one page")
        if len(pictures) == 1:
            return self._open(pictures[0])
        return memory.joined([self._open_later(picture) for picture in pictures])

    def _open_later(self, picture: Any) -> Contents:
        """Count the pages of a file and close it again, since a list may name more files than can be open at once."""
        if not isinstance(picture, str | os.PathLike):
            return self._open(picture)

        def page(index: int) -> Page:
            with Source(picture) as source:
                return source.page(index)

        def account() -> Account:
            with Source(picture) as source:
                return source.account()

        with Source(picture) as source:
            return Contents(source.info, source.page_count, page, account)

    def _open(self, picture: Any) -> Contents:
        path = files.path_behind(picture)
        label = files.quoted(path) if path else "the image"
        file = self._files.enter_context(files.open_from_start(picture)) if files.is_file(picture) else None
        with _explained(label):
            contents = memory.read(picture) if file is None else _read(file)
            if not contents.page_count:
                raise ValueError("it has no pages")

        def where(index: int) -> str:
            return f"page {index + 1} of {label}" if contents.page_count > 1 else label

        def page(index: int) -> Page:
            with _explained(where(index)):
                return _restorable(contents.page(index))

        def span(index: int) -> Span | int | None:
            with _explained(where(index)):
                if isinstance(found := contents.span(index), Span):
                    for each in found.pages:
                        _restorable(each)
                    msgspec.msgpack.decode(msgspec.msgpack.encode(found.recipe), type=Recipe)
                return found

        info = msgspec.structs.replace(contents.info, name=Path(path).name)
        return Contents(info, contents.page_count, page, _explained(label)(contents.account), span, contents.attached)


def open_image(image: ImageLike) -> Source:
    """Open an image by its content, and check its header against the limits.

    Parameters
    ----------
    image : path, bytes, binary file, Pillow image, ndarray, Page, or a list of these
        A list is one document, with the pages of each item in turn.

    Examples
    --------
    >>> import numpy as np
    >>> with open_image([np.ones((2, 3), bool), np.zeros((4, 5, 3), np.uint16)]) as source:
    ...     [(page.samples.shape, page.depth) for page in source]
    [((2, 3, 1), 1), ((4, 5, 3), 16)]
    """
    return Source(image)


def reader_for(file: BinaryIO) -> str | None:
    """Name the module that reads a file, by its first bytes."""
    file.seek(0)
    head = file.read(1024)
    file.seek(0)
    return next((name for name, start in SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)


def _read(file: BinaryIO) -> Contents:
    if (name := reader_for(file)) is None:
        cause = "it is not in a known image format" if file.read(1) else "it is empty"
        raise ImageError(cause, f"give a {READABLE} file")
    contents: Contents = importlib.import_module(f"blindpress.images.formats.{name}").read(file)
    return contents


def _restorable(page: Page) -> Page:
    """Apply the receiver's checks now, so that no file is encrypted that could not be decrypted."""
    page.check()
    msgspec.msgpack.decode(msgspec.msgpack.encode(page.info), type=PageInfo)
    return page


@contextlib.contextmanager
def _explained(label: str) -> Iterator[None]:
    """Name the image in every failure. Decoders raise errors of all classes for a damaged file."""
    try:
        yield
    except Error as error:
        kind = ImageError if isinstance(error, FormatError) else type(error)
        raise kind(f"cannot read {label}: {error.cause}", error.hint) from error
    except MemoryError:
        raise
    except Exception as error:
        raise ImageError(
            f"cannot read {label}: {str(error) or type(error).__name__}",
            "if a viewer opens it, save it again from there as PNG or TIFF",
        ) from error
