"""CCITT fax coding, by libtiff: the decoder that viewers use, which matters for a fax that arrived with bad lines."""

import io

import numpy as np

from blindpress.images.bands import Samples, pack_rows
from blindpress.images.formats import exif, ifd
from blindpress.images.formats.ifd import LONG, SHORT, Tag

COMPRESSIONS = (2, 3, 4)
CODING_TAGS = (259, 266, 278, 292, 293)  # compression, fill order, rows in a strip, and the options of T.4 and T.6
STRIP_OFFSETS, STRIP_SIZES = 273, 279


def decode(strips: list[bytes], height: int, width: int, coding: ifd.Directory) -> Samples:
    """Return the bits of a page in shape (height, width, 1), given its strips and its `CODING_TAGS`."""
    import imagecodecs

    # A file of one page, because libtiff would walk a long document from its start for every page.
    file = io.BytesIO()
    file.write(ifd.header(0))
    tags = coding | {256: Tag.of(LONG, width), 257: Tag.of(LONG, height), 262: Tag.of(SHORT, 0)}
    tags[STRIP_OFFSETS] = Tag.of(LONG, *(ifd.append(file, strip) for strip in strips))
    tags[STRIP_SIZES] = Tag.of(LONG, *map(len, strips))
    first = ifd.write_directory(file, tags)
    file.seek(0)
    file.write(ifd.header(first))
    bits = imagecodecs.tiff_decode(file.getvalue(), out=np.zeros((height, width), np.bool_))
    return bits.view(np.uint8).reshape(height, width, 1)


def encode(samples: Samples, *, invert: bool) -> bytes:
    """Code a 1-bit page by T.6 (G4), which takes 0 for white; `invert` swaps the values first."""
    from PIL import Image

    packed = pack_rows(samples, 1)
    image = Image.frombytes("1", samples.shape[1::-1], (~packed if invert else packed).tobytes())
    file = io.BytesIO()
    image.save(file, "TIFF", compression="group4", strip_size=packed.size)
    tags = exif.parse(file.getvalue())
    start = int(exif.number(tags, STRIP_OFFSETS))
    return file.getvalue()[start : start + int(exif.number(tags, STRIP_SIZES))]
