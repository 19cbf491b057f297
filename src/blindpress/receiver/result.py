"""What decrypting gives."""

import functools
import io
import shutil
import weakref
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from blindpress import files
from blindpress.arguments import check_types
from blindpress.errors import UsageError
from blindpress.images.page import FileInfo, Page
from blindpress.images.reading import reader_for
from blindpress.images.writing import default_format, write_image
from blindpress.originals.description import Kept
from blindpress.receiver import naming
from blindpress.receiver.decryption import Decryption
from blindpress.receiver.originals import RebuiltPictures
from blindpress.receiver.verdict import Verdict

_HELD_IN_MEMORY = 64 << 20


class Result(Verdict):
    """A decrypted file or its pages, with their `Verdict`.

    ``numpy.asarray`` takes each page, or the result itself when it has one page. A 1-bit page gives bool with True
    for white, a grey one has shape (height, width), and any other (height, width, channels).

    Attributes
    ----------
    info
        The original's name and format.
    """

    info: FileInfo

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, decryption: Decryption, max_pixels: int | None) -> None:
        self._original: BinaryIO | None = None
        if decryption.gives_bytes:
            file = io.BytesIO() if decryption.description.size <= _HELD_IN_MEMORY else files.scratch_file()
            weakref.finalize(self, file.close)
            self._original = file if decryption.rebuild(file) else None
        self._pages = None if self._original else list(decryption)
        self._description, self._as_itself, self._max_pixels = decryption.description, decryption.as_itself, max_pixels
        vars(self).update(vars(decryption.verdict), info=decryption.info)

    @functools.cached_property
    def pages(self) -> Sequence[Page]:
        """The pictures. A file that is no picture has none, and one whose picture cannot be read raises an error."""
        if self._original is None:
            return self._pages or []
        return list(RebuiltPictures(self._original, None, self._max_pixels)) if reader_for(self._original) else []

    def __repr__(self) -> str:
        count = len(self._pages or ())
        content = f"{count} page{'s' * (count > 1)}" if count else f"{self._description.size:,} bytes"
        return f"<Result of {content}, {self.describe()}>"

    def __bytes__(self) -> bytes:
        """Return the file that `save` writes under the original's own name."""
        self._write(output := io.BytesIO(), "", allow_loss=False)
        return output.getvalue()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self._original and reader_for(self._original) == "npy" and self.info.format == "npy":
            return np.asarray(np.load(self._original), dtype)
        if len(self.pages) != 1:
            hint = "take numpy.asarray of each of its .pages" if self.pages else "it is no picture: save it"
            raise UsageError(f"the result has {len(self.pages)} pages", hint)
        return np.asarray(self.pages[0], dtype, copy=copy)

    def save(self, path: files.PathLike, *, force: bool = False, allow_loss: bool = False) -> None:
        """Write the original atomically and for this user alone, or convert it if the extension is another format's.

        Parameters
        ----------
        force
            Replace an existing file.
        allow_loss
            Accept a format that cannot hold everything.
        """
        check_types(force=(force, bool), allow_loss=(allow_loss, bool))
        if self._description.kept == Kept.FOLDER:
            files.create_folder(path)
            return
        itself = naming.format_under(files.checked_path(path), self.info, as_itself=self._as_itself) is None
        modified_ns = self._description.modified_ns if itself and self.exact else None
        with files.naming(path), files.create(path, force=force, private=True, modified_ns=modified_ns) as file:
            self._write(file, path, allow_loss=allow_loss)

    def _write(self, file: BinaryIO, name: files.PathLike, *, allow_loss: bool) -> None:
        image_format = naming.format_under(name, self.info, as_itself=self._as_itself)
        if self._original and not image_format:
            self._original.seek(0)
            shutil.copyfileobj(self._original, file)
            return
        # An original that is no picture is read again, for the error that says so.
        pages = self.pages or list(RebuiltPictures(self._original or io.BytesIO(), None, None))
        write_image(
            file, pages, len(pages), self.info, image_format or default_format(self.info), allow_loss=allow_loss
        )
