"""Open whatever a user calls an image."""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self, TypeAlias

import msgspec

from blindpress.errors import Error, FileAccessError, FormatError, ImageError, UsageError
from blindpress.images.formats import memory
from blindpress.images.formats.contract import Contents, check_page_count
from blindpress.images.page import FileInfo, Page, PageInfo

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

Picture: TypeAlias = "str | os.PathLike[str] | bytes | BinaryIO | Image | NDArray[Any] | Page"
ImageLike: TypeAlias = "Picture | Sequence[Picture]"

SIGNATURES = {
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
READABLE = "PNG, TIFF, JPEG, GIF, WebP, HEIC, BMP, PBM, PGM, PPM or scanned PDF"


class Source:
    """An open image, which yields its pages one at a time. Close it, or use it in a ``with`` statement.

    Attributes
    ----------
    info : FileInfo
    page_count : int
    lossy_bytes : int or None
        The size of the file, if it was already compressed with loss.
    """

    def __init__(self, image: ImageLike, images_only: bool) -> None:
        self._images_only = images_only
        self.lossy_bytes: int | None = None
        with contextlib.ExitStack() as self._files:
            self._contents = self._open_list(image) if isinstance(image, list | tuple) else self._open(image)
            check_page_count(self._contents.page_count)
            self._files = self._files.pop_all()
        self.info: FileInfo = self._contents.info
        self.page_count = self._contents.page_count

    def __iter__(self) -> Iterator[Page]:
        return iter(self._contents)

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
            contents, self.lossy_bytes = self._open(picture), None
            return contents

        def page(index: int) -> Page:
            with Source(picture, self._images_only) as source:
                return source._contents.page(index)

        with Source(picture, self._images_only) as source:
            return Contents(source.info, source.page_count, page)

    def _open(self, picture: Any) -> Contents:
        is_path = isinstance(picture, str | os.PathLike)
        is_file = is_path or isinstance(picture, bytes | bytearray | memoryview) or hasattr(picture, "read")
        path = os.fspath(picture) if is_path else _path_behind(picture)
        path = path.encode(errors="replace").decode()
        label = f'"{path}"' if path else "the image"
        with _explained(label):
            contents = self._read(self._seekable(picture)) if is_file else memory.read(picture)
            if not contents.page_count:
                raise ValueError("it has no pages")

        def page(index: int) -> Page:
            with _explained(f"page {index + 1} of {label}" if contents.page_count > 1 else label):
                return _restorable(contents.page(index))

        return Contents(msgspec.structs.replace(contents.info, name=Path(path).name), contents.page_count, page)

    def _seekable(self, picture: Any) -> BinaryIO:
        """Return a file that starts where the image does."""
        if isinstance(picture, bytes | bytearray | memoryview):
            return io.BytesIO(picture)
        if isinstance(picture, io.TextIOBase):
            raise UsageError("the file is open as text", 'open it with mode "rb"')
        if isinstance(picture, str | os.PathLike):
            picture = self._files.enter_context(Path(picture).open("rb"))  # noqa: SIM115
        if hasattr(picture, "seekable") and picture.seekable() and picture.tell() == 0:
            return picture
        # The pixels of a pipe stay off the disk unless they are very many.
        copy: Any = self._files.enter_context(tempfile.SpooledTemporaryFile(128 << 20))  # noqa: SIM115
        shutil.copyfileobj(picture, copy)
        copy.seek(0)
        return copy

    def _read(self, file: BinaryIO) -> Contents:
        head, size = file.read(1024), file.seek(0, os.SEEK_END)
        name = next((name for name, start in SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)
        if name is None:
            raise ImageError("it is not in a known image format" if size else "it is empty", f"give a {READABLE} file")
        file.seek(0)
        contents: Contents = importlib.import_module(f"blindpress.images.formats.{name}").read(file, self._images_only)
        self.lossy_bytes = size if contents.lossy else None
        return contents


def open_image(image: ImageLike, *, images_only: bool = False) -> Source:
    """Open an image by its content, and check its header against the limits.

    Parameters
    ----------
    image : path, bytes, binary file, Pillow image, ndarray of bool, uint8 or uint16, Page, or a list of these
        A list is one document, with the pages of each item in turn.
    images_only : bool
        Take the pictures of a file that holds more, such as a PDF with a text layer, instead of refusing it.

    Examples
    --------
    >>> import numpy as np
    >>> with open_image([np.ones((2, 3), bool), np.zeros((4, 5, 3), np.uint16)]) as source:
    ...     [(page.samples.shape, page.depth) for page in source]
    [((2, 3, 1), 1), ((4, 5, 3), 16)]
    """
    return Source(image, images_only)


def _restorable(page: Page) -> Page:
    """Apply the receiver's checks now, so that no file is encrypted that could not be decrypted."""
    page.check()
    msgspec.msgpack.decode(msgspec.msgpack.encode(page.info), type=PageInfo)
    return page


def _path_behind(picture: object) -> str:
    """Return the path of an open file or of a Pillow image. A pipe has a number instead, or a name like "<stdin>"."""
    name = getattr(picture, "name", None) or getattr(picture, "filename", None)
    return name if isinstance(name, str) and not name.startswith("<") else ""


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
        if isinstance(error, OSError) and error.errno and error.filename is not None:
            raise FileAccessError(f"cannot read {label}: {str(error.strerror).lower()}", "check the path") from error
        raise ImageError(
            f"cannot read {label}: {str(error) or type(error).__name__}",
            "the file looks damaged; if a viewer opens it, save it again from there as PNG or TIFF",
        ) from error
