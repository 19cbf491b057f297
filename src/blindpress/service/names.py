"""The names of outputs. A name from inside a file is untrusted, and never leads out of the output folder."""

import contextlib
import os
from pathlib import PurePosixPath

from blindpress.errors import Error
from blindpress.images.page import FileInfo
from blindpress.images.writing import default_suffix, format_for

_MAX_NAME_BYTES = 240  # File systems allow 255, and a suffix may follow.


def safe_name(name: str) -> str:
    r"""Reduce a stored name to that of a visible file in the current folder, or to nothing.

    Examples
    --------
    >>> safe_name("../../.profile"), safe_name("C:\\scans\\café 1.tif"), safe_name("..")
    ('profile', 'café 1.tif', '')
    """
    last = name.replace("\\", "/").replace("\0", "").rpartition("/")[2].lstrip(".")
    return os.fsdecode(os.fsencode(last)[:_MAX_NAME_BYTES])


def with_image_suffix(name: str, info: FileInfo) -> str:
    """Return `name` if its extension is that of the format that keeps everything, or else add that extension."""
    suffix = default_suffix(info)
    with contextlib.suppress(Error):
        if format_for(PurePosixPath(name)) == format_for(PurePosixPath(f"image{suffix}")):
            return name
    return name + suffix
