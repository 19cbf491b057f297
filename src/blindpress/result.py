"""What decrypting gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress import files
from blindpress.errors import UsageError
from blindpress.images.page import FileInfo, Page
from blindpress.images.writing import format_for, write_image


@dataclass(frozen=True)
class Verdict:
    """How far decrypted pages can be trusted.

    Attributes
    ----------
    exact
        Whether they are the pixels, pages and metadata that the owner encrypted.
    verified
        Whether the owner's tags vouch for all that they were computed from.
    offer
        What the file held. Where pages differ, their offers are joined by commas.
    lost
        After a salvage, one sentence for each part that was lost.
    """

    exact: bool
    verified: bool
    offer: str
    lost: Sequence[str]

    def describe(self) -> str:
        """Say it in a few words.

        Examples
        --------
        >>> Verdict(exact=False, verified=True, offer="half", lost=[]).describe()
        'lossy (half) and verified'
        """
        quality = "exact" if self.exact else f"{'incomplete' if self.lost else 'lossy'} ({self.offer})"
        return f"{quality} and {'verified' if self.verified else 'unverified'}"


@dataclass(frozen=True, eq=False)
class Result(Verdict):
    """Decrypted pages, with their `Verdict`.

    ``numpy.asarray`` takes each page, or the result itself when it has one page. A 1-bit page gives bool with True
    for white, a grey one has shape (height, width), and any other (height, width, channels).
    """

    pages: Sequence[Page]
    info: FileInfo

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<Result of {len(self.pages)} page{'s' * (len(self.pages) > 1)}, {self.describe()}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if len(self.pages) != 1:
            raise UsageError(f"the result has {len(self.pages)} pages", "take numpy.asarray of each of its .pages")
        return np.asarray(self.pages[0], dtype, copy=copy)

    def save(self, path: files.PathLike, *, force: bool = False, allow_loss: bool = False) -> None:
        """Write the pages in the format of the path's extension, atomically and for this user alone.

        Parameters
        ----------
        force
            Replace an existing file.
        allow_loss
            Accept a format that cannot hold everything.
        """
        image_format = format_for(path)
        with files.naming(path), files.create(path, force=force, private=True) as file:
            write_image(file, self.pages, len(self.pages), self.info, image_format, allow_loss=allow_loss)
