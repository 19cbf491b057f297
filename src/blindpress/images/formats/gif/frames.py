"""Find the 256 colours, and the indices, that draw a page."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from blindpress.images import convert
from blindpress.images.bands import Samples
from blindpress.images.colours import index_colours
from blindpress.images.formats import pillow
from blindpress.images.info import Colour
from blindpress.images.losses import Losses
from blindpress.images.page import Page


class Frame(NamedTuple):
    """Indices into RGBA `colours`, to be drawn with their top left corner at `offset` (x, y)."""

    indices: Samples
    colours: Samples
    offset: tuple[int, int] = (0, 0)


def frame_for(page: Page, rgba: Samples, shown: Samples | None, losses: Losses, *, clear: bool) -> Frame:
    """Return the frame that turns what is `shown` into a page's `rgba`. `clear` is whether it is wiped afterwards."""
    frame = as_stored(page) or _exact_frame(rgba, shown, whole=clear) or _quantised(rgba, losses)
    if clear and frame.colours[:, 3].all() and len(frame.colours) < 256:
        # Some readers clear a frame that has no transparent entry to the background colour.
        return frame._replace(colours=np.vstack([frame.colours, np.zeros((1, 4), np.uint8)]))
    return frame


def rgba_of(page: Page, losses: Losses) -> Samples:
    """Return a page as GIF can show it, with each pixel opaque or transparent."""
    rgba = convert.with_full_rgba(page).samples.copy()
    alpha = rgba[..., 3]
    if ((alpha > 0) & (alpha < 255)).any():
        losses.lose("the partial transparency", ".png or .webp")
        alpha[...] = (alpha > 127) * np.uint8(255)
    if not alpha.all():  # A frame has one transparent entry, so all that is hidden takes the same colour.
        rgba[alpha == 0] = rgba.reshape(-1, 4)[alpha.argmin()]
    return rgba


def as_stored(page: Page) -> Frame | None:
    """Keep the palette and indices of a page, if GIF allows for them."""
    if page.info.colour == Colour.PALETTE:
        colours = page.info.metadata.palette
    elif page.channels == 1:
        colours = np.column_stack([*[np.arange(256)] * 3, np.full(256, 255)]).astype(np.uint8)
        colours[[key for key in page.info.metadata.transparent if key < 256], 3] = 0
    else:
        return None
    fits = colours[colours[:, 3] < 255, 3].tolist() in ([], [0])
    return Frame(np.minimum(page.samples, len(colours) - 1), colours) if fits else None


def _exact_frame(rgba: Samples, shown: Samples | None, *, whole: bool) -> Frame | None:
    """Find 256 colours that turn what is shown into `rgba`. What has changed may fit where the whole does not."""
    candidates = [(rgba, (0, 0))]
    if shown is not None:
        changed = (rgba != shown).any(axis=2) & (rgba[..., 3] > 0)
        rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
        if len(rows) and not whole:
            box = rgba[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            candidates.insert(0, (box, (int(columns[0]), int(rows[0]))))
        candidates.append((rgba * changed[..., None], (0, 0)))
    return next((Frame(*found, offset) for part, offset in candidates if (found := index_colours(part, 256))), None)


def _quantised(rgba: Samples, losses: Losses) -> Frame:
    losses.lose("all but 256 colours", ".png or .webp")
    image = Image.fromarray(rgba[..., :3]).quantize(255)
    colours = np.zeros((256, 4), np.uint8)
    colours[:255] = pillow.padded_palette(np.array(image.getpalette("RGBA"), np.uint8).reshape(-1, 4), 255)[:255]
    return Frame(np.where(rgba[..., 3:], np.asarray(image)[..., None], 255).astype(np.uint8), colours)
