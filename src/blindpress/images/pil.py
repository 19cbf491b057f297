"""Samples and their description as an image of Pillow's."""

import numpy as np
from PIL import Image

from blindpress.errors import ImageError
from blindpress.images.bands import Samples
from blindpress.images.formats import exif
from blindpress.images.info import Colour, PageInfo
from blindpress.images.resolution import Unit
from blindpress.images.rows import pack_rows

MODES = {
    (Colour.PLAIN, 1): "L",
    (Colour.PLAIN, 2): "LA",
    (Colour.PLAIN, 3): "RGB",
    (Colour.PLAIN, 4): "RGBA",
    (Colour.PALETTE, 1): "P",
    (Colour.CMYK, 4): "CMYK",
    (Colour.PREMULTIPLIED, 2): "La",
    (Colour.PREMULTIPLIED, 4): "RGBa",
    (Colour.EXTRA, 4): "RGBX",
}


def image_of(samples: Samples, info: PageInfo) -> Image.Image:
    """Make an image of samples that are bool, or fill 8 or 16 bits, in shape (height, width, channels)."""
    (height, width, channels), deep, metadata = samples.shape, samples.itemsize > 1, info.metadata
    if deep and (channels > 1 or info.colour == Colour.PALETTE):
        raise ImageError("Pillow cannot hold colour or alpha of more than 8 bits", "use numpy.asarray on the page")
    if samples.dtype == np.bool_:
        image = Image.frombytes("1", (width, height), pack_rows(samples, 1).tobytes())
    else:
        mode = "I;16" if deep else MODES.get((info.colour, channels), "LA")
        image = Image.frombytes(mode, (width, height), samples.tobytes())
    if info.colour == Colour.PALETTE:
        image.putpalette(metadata.palette[:, :3].tobytes())
        if metadata.palette[:, 3].min() < 255:
            image.info["transparency"] = metadata.palette[:, 3].tobytes()
    elif metadata.transparent:
        key = tuple(round(value / info.maxval * (65535 if deep else 255)) for value in metadata.transparent)
        image.info["transparency"] = key if len(key) > 1 else key[0]
    block = exif.block_for(info)
    known = {
        "dpi": info.resolution and info.resolution.unit != Unit.NONE and info.resolution.dpi,
        "duration": info.duration_ms,
        "icc_profile": metadata.icc,
        "exif": block and exif.PREFIX + block,
        "xmp": metadata.xmp,
        "comment": metadata.comment,
    }
    image.info.update({name: value for name, value in known.items() if value})
    return image
