"""A grid of captioned pictures, drawn with Pillow so that it needs no extra."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from blindpress.lab.pictures import Picture, as_8_bit

_SIDE, _GAP, _CAPTION = 360, 14, 46


class Panel(NamedTuple):
    """A picture under two lines of text. A `grainy` one is not smoothed as it shrinks, which would turn noise grey."""

    title: str
    note: str
    picture: Picture
    grainy: bool = False


def draw_sheet(rows: Sequence[Sequence[Panel]]) -> Image.Image:
    """Return the panels, row by row, on white."""
    thumbnails = [[_thumbnail(panel) for panel in row] for row in rows]
    heights = [_CAPTION + max(each.height for each in row) + _GAP for row in thumbnails]
    sheet = Image.new("RGB", (_GAP + (_SIDE + _GAP) * max(map(len, rows)), _GAP + sum(heights)), "white")
    draw, top = ImageDraw.Draw(sheet), _GAP
    for row, pictures, height in zip(rows, thumbnails, heights, strict=True):
        for column, (panel, picture) in enumerate(zip(row, pictures, strict=True)):
            left = _GAP + column * (_SIDE + _GAP)
            draw.text((left, top), panel.title, "#111", ImageFont.load_default(17))
            draw.text((left, top + 22), panel.note, "#555", ImageFont.load_default(14))
            sheet.paste(ImageOps.expand(picture, 1, "#999"), (left, top + _CAPTION))
        top += height
    return sheet


def _thumbnail(panel: Panel) -> Image.Image:
    samples = as_8_bit(panel.picture)
    picture = Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
    scale = _SIDE / max(picture.size)
    size = (max(round(picture.width * scale), 1), max(round(picture.height * scale), 1))
    smooth = scale < 1 and not panel.grainy
    return picture.resize(size, Image.Resampling.LANCZOS if smooth else Image.Resampling.NEAREST).convert("RGB")
