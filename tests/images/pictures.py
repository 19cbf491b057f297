"""Small pictures of every kind, and ways to take them through the image code."""

import io

import msgspec
import numpy as np
import pypdfium2
from PIL import Image, ImageOps, ImageSequence

from blindpress.images.info import Colour
from blindpress.images.narrowing import narrow, widen
from blindpress.images.packing import to_steps
from blindpress.images.page import FileInfo, Page, PageInfo
from blindpress.images.reading import open_image
from blindpress.images.writing import default_format, write_image


def noise(channels=1, maxval=255, shape=(13, 21), seed=0):
    dtype = np.uint8 if maxval < 256 else np.uint16
    return np.random.default_rng(seed).integers(0, maxval, (*shape, channels), dtype, endpoint=True)


def plain(channels=1, maxval=255, **fields):
    return Page(noise(channels, maxval), PageInfo(maxval, **fields))


def with_metadata(page, **fields):
    return Page(page.samples, page.info.with_metadata(**fields))


def paletted(maxval=15, alpha=255):
    palette = noise(4, shape=(1, maxval + 1), seed=1)[0]
    palette[:, 3] = 255
    palette[1, 3] = alpha
    return with_metadata(plain(1, maxval, colour=Colour.PALETTE), palette_steps=to_steps(palette))


def saved(image, format, **settings):
    """Return the file that Pillow makes of an image or an array."""
    file = io.BytesIO()
    if isinstance(image, np.ndarray):
        image = Image.fromarray(image[..., 0] if image.shape[2:] == (1,) else image)
    image.save(file, format, **settings)
    return file.getvalue()


def read(image):
    with open_image(image) as source:
        return list(source)


def extras(image):
    """Return, in words, what a file holds besides its pages."""
    with open_image(image) as source:
        return ", ".join(source.account().extras)


def written(pages, format, info=None, **options):
    file = io.BytesIO()
    write_image(file, iter(pages), len(pages), info or FileInfo(), format, **options)
    return file.getvalue()


def stored(info):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(info), type=type(info))


def trip(image, format=None, **options):
    """Do all that a round trip does to a file, but for the cipher and the code."""
    with open_image(image) as source:
        pages = [widen(raster.samples, stored(info)) for raster, info in map(narrow, source)]
        return written(pages, format or default_format(source.info), stored(source.info), **options)


def shown(data):
    """Return each frame as RGBA, the way that Pillow or PDFium shows it."""
    if data.startswith(b"%PDF"):
        with pypdfium2.PdfDocument(data) as document:
            return [np.asarray(page.render().to_pil().convert("RGBA")) for page in document]
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    views = [np.asarray(ImageOps.exif_transpose(frame).convert("RGBA")) for frame in frames]
    return [view * (view[..., 3:] > 0) for view in views]


def assert_same(pages, expected):
    assert [page.info for page in pages] == [page.info for page in expected]
    for page, other in zip(pages, expected, strict=True):
        np.testing.assert_array_equal(page.samples, other.samples, strict=True)
