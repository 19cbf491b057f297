"""Local files."""

from blindpress.files.inputs import Readable, open_input, scratch_file, seekable
from blindpress.files.keys import AGE_ENCRYPTED, AGE_SECRET, MAX_KEY_FILE_BYTES
from blindpress.files.messages import PathLike, accessing, naming, printable, quoted
from blindpress.files.outputs import already_exists, check_destination, create, is_among, make_folder, spooled

__all__ = [
    "AGE_ENCRYPTED",
    "AGE_SECRET",
    "MAX_KEY_FILE_BYTES",
    "PathLike",
    "Readable",
    "accessing",
    "already_exists",
    "check_destination",
    "create",
    "is_among",
    "make_folder",
    "naming",
    "open_input",
    "printable",
    "quoted",
    "scratch_file",
    "seekable",
    "spooled",
]
