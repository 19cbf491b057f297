"""Local files."""

from blindpress.files.inputs import (
    Readable,
    checked_seekable,
    is_file,
    open_from_start,
    open_input,
    path_behind,
    scratch_file,
    sha256_of,
    spool,
)
from blindpress.files.keys import AGE_ARMOUR, AGE_BINARY, MAX_KEY_FILE_BYTES, holds_a_key
from blindpress.files.messages import PathLike, accessing, checked_path, naming, printable, quoted
from blindpress.files.outputs import (
    already_exists,
    check_destination,
    create,
    create_folder,
    is_among,
    make_folder,
    refuse_to_replace_key,
    remove_drafts,
    spooled,
)
from blindpress.files.sink import Sink, Writable

__all__ = [
    "AGE_ARMOUR", "AGE_BINARY", "MAX_KEY_FILE_BYTES", "PathLike", "Readable", "Sink", "Writable", "accessing",
    "already_exists", "check_destination", "checked_path", "checked_seekable", "create", "create_folder", "holds_a_key",
    "is_among", "is_file", "make_folder", "naming", "open_from_start", "open_input", "path_behind", "printable",
    "quoted", "refuse_to_replace_key", "remove_drafts", "scratch_file", "sha256_of", "spool", "spooled",
]  # fmt: skip
