"""PDF, whose pages are taken to be the pictures that it draws. Reading needs the 'pdf' extra."""

from typing import BinaryIO

from blindpress.errors import MissingExtraError
from blindpress.images.formats.contract import Contents
from blindpress.images.formats.pdf.writing import CAPACITY, write

__all__ = ["CAPACITY", "read", "write"]


def read(file: BinaryIO) -> Contents:
    try:
        from blindpress.images.formats.pdf.reading import read_document
    except ModuleNotFoundError as error:
        raise MissingExtraError.of("reading PDF", "pdf") from error
    return read_document(file)
