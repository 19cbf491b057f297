"""PNG and animated PNG.

libpng codes the samples, and sees no other chunk: left to itself it expands palettes and transparency, and Pillow cuts
16-bit colour to 8 bits. The chunks that describe a page are read and written here.
"""

from blindpress.images.formats.png.reading import read
from blindpress.images.formats.png.writing import CAPACITY, encode, write

__all__ = ["CAPACITY", "encode", "read", "write"]
