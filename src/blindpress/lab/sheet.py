"""A grid of captioned pictures, drawn with Pillow so that it needs no extra."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from blindpress.lab.pictures import Picture, as_image

_GAP, _CAPTION, _HEADING = 14, 46, 72
_INK, _FAINT, _ALARM, _RULE = "#111", "#555", "#b3261e", "#999"


class Panel(NamedTuple):
    """A picture under two lines of text.

    A `grainy` one is not smoothed as it shrinks, which would turn noise grey. An `alarming` note is red.
    """

    title: str
    note: str
    picture: Picture
    grainy: bool = False
    alarming: bool = False


class Strip(NamedTuple):
    """A row of panels, under two lines of its own if it has a `title`."""

    panels: Sequence[Panel]
    title: str = ""
    note: str = ""
    alarming: bool = False


def draw_sheet(strips: Sequence[Strip], side: int = 360) -> Image.Image:
    """Return the strips one below another, on white, with each picture scaled to `side` pixels the longer way."""
    width = _GAP + (side + _GAP) * max(len(strip.panels) for strip in strips)
    parts = [_draw_strip(strip, width, side) for strip in strips]
    sheet, top = Image.new("RGB", (width, _GAP + sum(part.height for part in parts)), "white"), _GAP
    for part in parts:
        sheet.paste(part, (0, top))
        top += part.height
    return sheet


def save_grid(path: Path, panels: Sequence[Panel], columns: int, side: int = 256, title: str = "") -> None:
    """Save panels in rows of so many `columns`, under any `title`."""
    starts = range(0, len(panels), columns)
    draw_sheet([Strip(panels[start : start + columns], "" if start else title) for start in starts], side).save(path)


def _draw_strip(strip: Strip, width: int, side: int) -> Image.Image:
    thumbnails, top = [_thumbnail(panel, side) for panel in strip.panels], _HEADING if strip.title else 0
    image = Image.new("RGB", (width, top + _CAPTION + max(each.height for each in thumbnails) + _GAP), "white")
    draw = ImageDraw.Draw(image)
    if strip.title:
        draw.line((_GAP, 4, width - _GAP, 4), _RULE)
        draw.text((_GAP, 12), strip.title, _INK, ImageFont.load_default(23))
        draw.text((_GAP, 42), strip.note, _ALARM if strip.alarming else _INK, ImageFont.load_default(17))
    for column, (panel, thumbnail) in enumerate(zip(strip.panels, thumbnails, strict=True)):
        left = _GAP + column * (side + _GAP)
        draw.text((left, top), panel.title, _INK, ImageFont.load_default(17))
        draw.text((left, top + 22), panel.note, _ALARM if panel.alarming else _FAINT, ImageFont.load_default(15))
        image.paste(ImageOps.expand(thumbnail, 1, _RULE), (left, top + _CAPTION))
    return image


def _thumbnail(panel: Panel, side: int) -> Image.Image:
    picture = as_image(panel.picture)
    scale = side / max(picture.size)
    size = (max(round(picture.width * scale), 1), max(round(picture.height * scale), 1))
    smooth = scale < 1 and not panel.grainy
    return picture.resize(size, Image.Resampling.LANCZOS if smooth else Image.Resampling.NEAREST).convert("RGB")
