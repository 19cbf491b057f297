"""Pages from Pillow's images."""

import threading
from typing import Any

import numpy as np
from PIL import Image

from blindpress.container.limits import MAX_PIXELS
from blindpress.errors import ImageError
from blindpress.images.bands import Samples
from blindpress.images.formats import exif
from blindpress.images.formats.contract import check_size
from blindpress.images.info import Colour, PageInfo
from blindpress.images.packing import to_steps
from blindpress.images.page import Page
from blindpress.images.pil import MODES
from blindpress.images.resolution import Resolution
from blindpress.images.rows import unpack_rows

NO_DPI = (1, 1)  # What Pillow reports for a TIFF file without a resolution.
COLOURS = {mode: colour for (colour, _), mode in MODES.items()}
COLOURS |= dict.fromkeys(("1", "I", "I;16", "I;16L", "I;16B", "I;16N"), Colour.PLAIN)


class _PixelLimit:
    """Lifts Pillow's limit on pixels to ours while any thread is inside. It has only one, which is the program's."""

    def __init__(self) -> None:
        self._lock, self._users, self._theirs = threading.Lock(), 0, Image.MAX_IMAGE_PIXELS

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._theirs = Image.MAX_IMAGE_PIXELS
                Image.MAX_IMAGE_PIXELS = self._theirs and max(self._theirs, MAX_PIXELS)
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                Image.MAX_IMAGE_PIXELS = self._theirs


OUR_PIXEL_LIMIT = _PixelLimit()


def frame(image: Image.Image, index: int) -> Page:
    """Decode one frame of an image."""
    with OUR_PIXEL_LIMIT:
        if getattr(image, "n_frames", 1) > 1:
            image.seek(index)
        return from_pil(image)


def from_pil(image: Image.Image) -> Page:
    """Return the current frame of an image, with what Pillow knows of it."""
    check_size(image.height, image.width)
    if image.mode not in COLOURS:
        raise ImageError(f"Pillow's mode {image.mode} is not supported", "convert it to L, I;16, RGB, RGBA or CMYK")
    samples, known = _samples(image), image.info
    info = PageInfo(1 if image.mode == "1" else np.iinfo(samples.dtype).max, COLOURS[image.mode])
    if is_animation(image):
        hidden = known.get("default_image") and image.tell() == 0
        info = info.replace(duration_ms=None if hidden else float(known.get("duration", 0)))
    if tuple(known.get("dpi", NO_DPI)) != NO_DPI:
        info = info.replace(resolution=Resolution.of(float(known["dpi"][0]), float(known["dpi"][1])))
    info = info.with_metadata(
        icc=known.get("icc_profile") or b"",
        xmp=_bytes(known.get("xmp")),
        comment=_bytes(known.get("comment")),
        **_transparency(image, samples),
    )
    return Page(samples, exif.described(info, known.get("exif") or b""))


def _samples(image: Image.Image) -> Samples:
    image.load()
    if image.mode == "1":  # Packed, so that no two more copies of a large sheet are held at once.
        return unpack_rows(image.tobytes(), image.height, image.width, 1)[..., None]
    samples = np.asarray(image).reshape(image.height, image.width, -1)
    if image.mode == "I" and not 0 <= samples.min() <= samples.max() <= 65535:
        raise ImageError("the image has samples outside 0 to 65,535", "convert it to 16 bits without a sign")
    return samples if samples.itemsize == 1 else samples.astype(np.uint16, copy=False)


def _bytes(text: str | bytes | None) -> bytes:
    return text.encode() if isinstance(text, str) else text or b""


def _transparency(image: Image.Image, samples: Samples) -> dict[str, Any]:
    key = image.info.get("transparency")
    if image.mode != "P":
        if key is None or samples.shape[2] not in (1, 3):
            return {}
        values = np.resize(key, samples.shape[2])
        return {"transparent": tuple((np.minimum(values, 1) if image.mode == "1" else values).tolist())}
    entries = np.array(image.getpalette("RGBA") or [], np.uint8).reshape(-1, 4)
    palette = padded_palette(entries, max(int(samples.max()), key if isinstance(key, int) else 0) + 1)
    if isinstance(key, int):
        palette[key, 3] = 0
    elif key:
        palette[: len(key), 3] = list(key[: len(palette)])
    return {"palette_steps": to_steps(palette)}


def padded_palette(palette: Samples, entries: int) -> Samples:
    """Add opaque black, which viewers show for a missing entry, until there are that many."""
    return np.vstack([palette, np.tile(np.array([0, 0, 0, 255], np.uint8), (max(entries - len(palette), 0), 1))])


def is_animation(image: Image.Image) -> bool:
    """Whether the frames of an image are played, rather than being pages."""
    return getattr(image, "is_animated", False) and image.format in ("GIF", "PNG", "WEBP")


def plays(image: Image.Image) -> int:
    """Return how many times an animation plays. GIF counts the repeats, and plays once if it does not say."""
    loop = image.info.get("loop")
    if image.format == "GIF":
        return 1 if loop is None else loop and loop + 1
    return min(loop or 0, 2**31 - 1)
