"""The tags of a TIFF page, as reading and writing both see them."""

from PIL.ExifTags import Base

from blindpress.images.formats import exif
from blindpress.images.info import Colour

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK, YCBCR = 0, 1, 2, 3, 5, 6
EXTRA_SAMPLES = {0: Colour.EXTRA, 1: Colour.PREMULTIPLIED, 2: Colour.PLAIN}
FIELDS = {Base.InterColorProfile: "icc", Base.XMLPacket: "xmp", Base.ImageResources: "photoshop"}
UNCOMPRESSED, OLD_JPEG = 1, 6
JPEG = (OLD_JPEG, 7, 33007, 34892)
LOSSLESS = (5, 8, 32773, 32946, 34925, 50000)  # LZW, Deflate, PackBits, Deflate again, LZMA and Zstandard
# The tags that say how and where the samples of one particular file are stored, and mean nothing besides.
LAYOUT = frozenset({256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 284, 317, 322, 323, 324, 325, 339})
# Those and all others that could be wrong in another file.
STORAGE = LAYOUT | {
    288,
    289,
    292,
    293,
    320,
    330,
    338,
    347,
    400,
    *range(512, 522),
    *range(529, 533),
    32997,
    32998,
    50674,
}
# The private tags of whole numbers or bytes that are known to hold no offset: IPTC, Photoshop, ICC and GeoTIFF.
POSITION_FREE = (33723, 34377, 34675, 34735)
OWN_FIELDS = {exif.ORIENTATION, exif.X_RESOLUTION, exif.Y_RESOLUTION, exif.RESOLUTION_UNIT}
