"""The text of a file of keys, however it was saved."""

import codecs
import os
import re
from pathlib import Path

from blindpress import files
from blindpress.errors import BadKeyError


def read(path: files.PathLike) -> bytes:
    if files.holds_a_key(os.fsencode(files.checked_path(path))):
        raise BadKeyError("a secret key was given in place of a file's name", "save it in a file, or in BLINDPRESS_KEY")
    with files.accessing("read", path), Path(path).open("rb") as file:
        contents = file.read(files.MAX_KEY_FILE_BYTES + 1)
    if len(contents) > files.MAX_KEY_FILE_BYTES:
        raise BadKeyError(f"{files.quoted(path)} is too large to be a key file", "check the path")
    return contents


def lines(contents: bytes) -> list[str]:
    r"""Return the lines that say anything, without comments and the spaces around them.

    Examples
    --------
    >>> lines(b"\xef\xbb\xbf# team\r\n\r\nage1abc  # Alice \r\n")
    ['age1abc']
    """
    if contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadKeyError("the file is saved as UTF-16", "save it again as UTF-8 or ASCII")
    text = contents.decode("utf-8-sig", "replace")
    return [line for each in text.splitlines() if (line := re.sub(r"(^|\s)#.*", "", each).strip())]
