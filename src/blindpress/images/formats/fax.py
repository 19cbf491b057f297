"""CCITT fax coding, by libtiff: the decoder that viewers use, which matters for a fax that arrived with bad lines."""

import io

import numpy as np
from PIL.ExifTags import Base

from blindpress.images.bands import Samples
from blindpress.images.formats import exif, ifd
from blindpress.images.formats.ifd import LONG, SHORT, Tag

COMPRESSIONS = (2, 3, 4)  # run lengths, T.4 (G3) and T.6 (G4)
CODING_TAGS = (Base.Compression, Base.FillOrder, Base.RowsPerStrip, Base.T4Options, Base.T6Options)


def decode(strips: list[bytes], height: int, width: int, coding: ifd.Directory) -> Samples:
    """Return the bits of a page in shape (height, width, 1), given its strips and its `CODING_TAGS`."""
    import imagecodecs  # A sender may lack it.

    # A file of one page, because libtiff would walk a long document from its start for every page.
    file = io.BytesIO()
    file.write(ifd.header(0))
    tags = dict(coding)
    tags[Base.ImageWidth], tags[Base.ImageLength] = Tag.of(LONG, width), Tag.of(LONG, height)
    tags[Base.PhotometricInterpretation] = Tag.of(SHORT, 0)
    tags[Base.StripOffsets] = Tag.of(LONG, *(ifd.append(file, strip) for strip in strips))
    tags[Base.StripByteCounts] = Tag.of(LONG, *map(len, strips))
    first = ifd.write_directory(file, tags)
    file.seek(0)
    file.write(ifd.header(first))
    try:
        bits = imagecodecs.tiff_decode(file.getvalue(), out=np.zeros((height, width), np.bool_))
    except RuntimeError:
        raise ValueError("its fax data breaks off before the last row") from None
    return bits.view(np.uint8).reshape(height, width, 1)


def encode(samples: Samples, *, invert: bool) -> bytes:
    """Code a 1-bit page by T.6 (G4), which takes 0 for white; `invert` swaps the values first."""
    import imagecodecs  # A sender may lack it.

    bits = samples[..., 0] != int(invert)
    coded = imagecodecs.tiff_encode(bits, photometric="miniswhite", compression="ccittfax4", rowsperstrip=len(bits))
    tags = exif.parse(bytes(coded))
    start = int(exif.number(tags, Base.StripOffsets))
    return bytes(coded[start : start + int(exif.number(tags, Base.StripByteCounts))])
