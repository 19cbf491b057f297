"""TIFF and BigTIFF, of any number of pages.

tifffile decodes the samples. It cannot write G4 or EXIF directories, so files are laid out here.
"""

from blindpress.images.formats.tiff.reading import read
from blindpress.images.formats.tiff.writing import CAPACITY, write

__all__ = ["CAPACITY", "read", "write"]
