"""The tags of a TIFF page, as reading and writing both see them."""

from PIL.ExifTags import Base

from blindpress.images.formats import exif
from blindpress.images.info import Colour

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, CMYK, YCBCR = 0, 1, 2, 3, 5, 6
EXTRA_SAMPLES = {0: Colour.EXTRA, 1: Colour.PREMULTIPLIED, 2: Colour.PLAIN}
FIELDS = {Base.InterColorProfile: "icc", Base.XMLPacket: "xmp", Base.ImageResources: "photoshop"}
# The tags that say how and where the samples of one particular file are stored.
STORAGE = frozenset(
    {256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 284, 288, 289, 292, 293, 317, 320, 322, 323, 324, 325}
    | {330, 338, 339, 347, 400, *range(512, 522), 529, 530, 531, 532, 32997, 32998, 50674}
)
OWN_FIELDS = {exif.ORIENTATION, exif.X_RESOLUTION, exif.Y_RESOLUTION, exif.RESOLUTION_UNIT}
