"""GIF. The pages of an animation are its frames as they are shown, each drawn over those before it.

Pillow codes each frame. Its writer for whole files reorders palettes, merges equal frames and quantises the rest.
"""

from blindpress.images.formats.gif.reading import read
from blindpress.images.formats.gif.writing import CAPACITY, write

__all__ = ["CAPACITY", "read", "write"]
