"""The training pictures, varied to cover what people encrypt."""

import io
import string
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageSequence
from scipy.ndimage import gaussian_filter

from blindpress.images.page import Raster

_FONT_FOLDER = Path(matplotlib.get_data_path(), "fonts", "ttf")
_FONT_NAMES = "DejaVuSans DejaVuSerif DejaVuSansMono DejaVuSans-Bold STIXGeneral STIXGeneralItalic cmr10 cmss10 cmtt10"


def documents(train: Path, random: Generator) -> Iterator[Raster]:
    """Yield books, each scan as it is and at another resolution, then typeset pages and screened photographs."""

    def raster(white: NDArray[np.bool_]) -> Raster:
        white = _turn(white, random) if random.random() < 0.3 else white
        return Raster(np.ascontiguousarray(white ^ (random.random() < 0.05), np.uint8)[..., None], 1)

    for path in sorted((train / "books").iterdir()):
        for page in ImageSequence.Iterator(Image.open(path)):
            yield raster(np.asarray(page.convert("L")) > 127)
    for path in sorted((train / "bilevel").iterdir()):
        scan = Image.open(path).convert("L")
        yield raster(np.asarray(scan) > 127)
        zoom = random.uniform(0.5, 0.8) if max(scan.size) > 2450 else random.uniform(0.7, 1.4)
        resized = scan.resize((int(scan.width * zoom), int(scan.height * zoom)), Image.Resampling.BILINEAR)
        yield raster(np.asarray(resized) > random.uniform(100, 170))
    for _ in range(24):
        page = gaussian_filter(
            np.asarray(_typeset(random, 1600, 18, 48).convert("L"), np.float32), random.uniform(0, 1)
        )
        yield raster(page + random.normal(0, random.choice([0, 0, 4, 12]), page.shape) > random.uniform(110, 170))
    for _ in range(16):
        yield raster(_rule(random))
    for path in random.choice(sorted((train / "colour").iterdir()), 30, replace=False):
        yield raster(_screen(Image.open(path).convert("L").resize((1100, 1100), Image.Resampling.BICUBIC), random))


def photographs(train: Path, random: Generator) -> Iterator[Raster]:
    """Yield each photograph as other cameras and programs might have left it, then screenshots."""
    colour = sorted((train / "colour").iterdir())
    for path in sorted((train / "grey").iterdir()) + 4 * colour:
        picture = Image.open(path)
        if path.parent.name == "colour" and random.random() < 0.35:
            picture = picture.convert("L")
        yield _develop(picture, random)
    for _ in range(20):
        screen = _typeset(random, 600, 11, 20, coloured=True)
        draw, ink = ImageDraw.Draw(marks := Image.new("L", (1800, 1800))), tuple(random.integers(0, 256, 3))
        for centre in random.integers(0, 1800, (random.integers(150), 2)):
            draw.circle(centre.tolist(), 9, 200)
        draw.line(random.integers(0, 1800, 12).tolist(), 255, 4)
        screen.paste(ink, mask=marks.reduce(3))
        screen.paste(Image.open(random.choice(colour)).resize((160, 120)), tuple(random.integers(0, 400, 2)))
        yield Raster(np.atleast_3d(screen.convert("L") if random.random() < 0.25 else screen).copy(), 8)


def _turn(picture: NDArray, random: Generator) -> NDArray:
    return np.rot90(picture[:: random.choice([1, -1])], random.integers(4))


def _typeset(random: Generator, side: int, smallest: int, largest: int, *, coloured: bool = False) -> Image.Image:
    page = Image.new("RGB", (side, side), "white")
    draw = ImageDraw.Draw(page)
    letters = list(string.ascii_lowercase + 3 * "etaoinsr" + 12 * " " + "ABCDETS0123.,")
    for top, bottom in (0, side // 6), (side // 6, side):
        size = int(random.integers(smallest, largest))
        font = ImageFont.truetype(_FONT_FOLDER / f"{random.choice(_FONT_NAMES.split())}.ttf", size)
        if coloured:
            draw.rectangle((0, top, side, bottom), tuple(random.integers(190, 256, 3)))
        for line in range(top + size, bottom - size, 3 * size // 2):
            ink = tuple(random.integers(0, 160, 3)) if coloured and random.random() < 0.3 else "black"
            draw.text((size, line), "".join(random.choice(letters, random.integers(2 * side // size))), ink, font)
    for _ in range(5):
        corners = np.sort(random.integers(0, side, (2, 2)), axis=0).ravel().tolist()
        (draw.rectangle if random.random() < 0.7 else draw.ellipse)(
            corners, outline="black", width=random.integers(1, 4)
        )
    return page


def _rule(random: Generator) -> NDArray[np.bool_]:
    """Draw the lines of a form, a chart or a score, and scan them slightly askew."""
    page = _typeset(random, 1600, 18, 40).convert("L")
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, int(random.integers(200, 800)), 1600, 1600), 255)
    for _ in range(random.integers(10, 40)):
        (start, stop), across = np.sort(random.integers(0, 1600, 2)), int(random.integers(1600))
        width, upright = int(random.integers(1, 6)), random.random() < 0.35
        for line in range(across, across + 20 * random.choice([1, 1, 5]), 20):
            draw.line((line, start, line, stop) if upright else (start, line, stop, line), 0, width)
    for _ in range(6):
        draw.line(random.integers(0, 1600, 4).tolist(), 0, int(random.integers(2, 6)))
    skewed = page.rotate(random.normal(0, 0.3), Image.Resampling.BICUBIC, fillcolor=255)
    grain = gaussian_filter(random.normal(0, random.uniform(0, 35), (1600, 1600)), random.uniform(0.3, 0.9, 2))
    return gaussian_filter(np.asarray(skewed, np.float32), 0.7) + grain > random.uniform(125, 165)


def _screen(photograph: Image.Image, random: Generator) -> NDArray[np.bool_]:
    """Render grey as black and white: by error diffusion, a threshold, ordered dither or a scanned screen."""
    grey, method = np.asarray(photograph, np.float32) / 255, random.random()
    rows, columns = np.indices(grey.shape)
    if method < 0.2:
        return np.asarray(photograph.convert("1"))
    if method < 0.3:
        return grey + random.normal(0, 0.02, grey.shape) > np.median(grey)
    if method < 0.4:
        order = sum((((rows ^ columns) >> bit & 1) * 2 + (rows >> bit & 1)) * 4 ** (2 - bit) for bit in range(3))
        return grey > (order + 0.5) / 64
    angle, frequency = (
        random.choice([0.785, 0.785, 0.26, 0]) + random.normal(0, 0.01),
        2 * np.pi / random.uniform(2.4, 7),
    )
    along, across = rows * np.cos(angle) + columns * np.sin(angle), rows * np.sin(angle) - columns * np.cos(angle)
    dots = 0.5 + (np.cos(frequency * along) + np.cos(frequency * across)) / 4
    return grey + gaussian_filter(random.normal(0, random.uniform(0, 0.25), grey.shape), 0.7) > dots


def _develop(picture: Image.Image, random: Generator) -> Raster:
    if random.random() < 0.15:
        picture.save(compressed := io.BytesIO(), "JPEG", quality=int(random.integers(70, 98)))
        picture = Image.open(compressed)
    if random.random() < 0.2:
        zoom, method = random.uniform(0.6, 1.3), random.choice([Image.Resampling.BICUBIC, Image.Resampling.LANCZOS])
        picture = picture.resize((int(picture.width * zoom), int(picture.height * zoom)), Image.Resampling(method))
    light, depth = _turn(np.atleast_3d(np.asarray(picture, np.float32)), random), 8
    if random.random() < 0.65:
        if random.random() < 0.4:
            light = gaussian_filter(light, random.uniform(0.3, 0.8), axes=(0, 1))
        grain = gaussian_filter(random.normal(size=light.shape[:2]), random.uniform(0.1, 0.6, 2))
        light = light + grain[..., None] * random.uniform(0, 4)
        if light.shape[2] == 3 and random.random() < 0.6:
            light = _halve_chroma(light + random.normal(0, random.uniform(0, 3), light.shape), random)
        else:
            light = light + random.normal(0, random.uniform(0, 1.5), light.shape)
        light = (light - 128) * random.uniform(0.8, 1.2) + 128
        depth = int(random.choice([8] * 17 + [10, 12, 16]))
    samples = np.clip(np.rint(light * (2**depth - 1) / 255), 0, 2**depth - 1)
    return Raster(np.ascontiguousarray(samples, np.uint8 if depth == 8 else np.uint16), depth)


def _halve_chroma(light: NDArray, random: Generator) -> NDArray:
    """Keep colour at half resolution or less, as film scanners and cameras do."""
    luma = (light @ [0.299, 0.587, 0.114])[..., None]
    chroma = gaussian_filter(light - luma, random.uniform(0.5, 1.3), axes=(0, 1))
    if random.random() < 0.5:
        luma, chroma = np.rint(luma), np.rint(chroma)
        chroma[1:-1:2] = (chroma[:-2:2] + chroma[2::2]) / 2
        chroma[:, 1:-1:2] = (chroma[:, :-2:2] + chroma[:, 2::2]) / 2
    return luma + chroma
