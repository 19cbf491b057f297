"""Stand-in pictures that need no download."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

_PROSE = (
    "An owner encrypts a page and hands it to a relay that holds no key. The relay sees only noise, yet keeps a few "
    "parity bits of every hundred and throws the rest away. Whoever has the key knows what pages look like, and "
    "solves for each missing pixel. Nothing is lost, and nobody between them has read a word."
)


def document(height: int, width: int, seed: int = 0) -> NDArray[np.bool_]:
    """Typeset a page with a heading, paragraphs and a chart, and roughen it as a scanner would. True is white."""
    random = np.random.default_rng(seed)
    page = Image.new("L", (width, height), 255)
    draw = ImageDraw.Draw(page)
    size = min(max(width // 55, 12), 44)
    font, margin, words = ImageFont.load_default(size), width // 10, _PROSE.split()
    draw.text((margin, height // 20), "Compressed after encryption", 0, ImageFont.load_default(2 * size))
    for top in range(height // 20 + 4 * size, 2 * height // 3, 3 * size // 2):
        if random.random() < 0.12:
            continue
        left, start = float(margin), int(random.integers(len(words)))
        for word in (words * 8)[start:]:
            if left + font.getlength(word) > width - margin:
                break
            draw.text((left, top), word, 0, font)
            left += font.getlength(f"{word} ")
    floor = 19 * height // 20
    draw.rectangle((margin, 7 * height // 10, width - margin, floor), outline=0, width=2)
    curve = zip(np.linspace(margin, width - margin, 24), floor - random.random(24) * height / 5, strict=True)
    draw.line(list(curve), 0, 3)
    scanned = np.asarray(page.filter(ImageFilter.GaussianBlur(0.6)))
    return scanned > random.integers(144, 160, scanned.shape, np.uint8)


def photograph(height: int, width: int, seed: int = 0, colour: bool = False) -> NDArray[np.uint8]:
    """Paint a landscape of hazy ridges under clouds, with the texture and grain of a photograph."""
    random = np.random.default_rng(seed)

    def fractal(rows: int, roughness: float) -> NDArray[np.float32]:
        total = np.zeros((rows, width), np.float32)
        for octave in range(1, max(width, height).bit_length()):
            coarse = random.standard_normal((1 + (rows << octave) // max(width, height), 1 + 2**octave), np.float32)
            smooth = Image.fromarray(coarse).resize((width, rows), Image.Resampling.BICUBIC)
            total += np.asarray(smooth) * roughness**octave
        return total

    altitude = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    scene = np.array([90, 140, 215], np.float32) + (110 * altitude + 45 * fractal(height, 0.6))[..., None]
    rock = fractal(height, 0.85)[..., None]
    tints = np.array([[140, 155, 185], [100, 120, 135], [75, 105, 70], [95, 85, 45]], np.float32)
    for ridge, tint in enumerate(tints):
        skyline = 0.35 + 0.16 * ridge + 0.12 * fractal(1, 0.55)
        cover = np.clip((altitude - skyline) * height / 1.5, 0, 1)[..., None]
        scene += cover * (tint + (5 + 6 * ridge) * rock[:, :: (-1) ** ridge] - scene)
    scene += 1.5 * random.standard_normal((height, width, 1), np.float32)
    return np.clip(scene if colour else scene.mean(axis=2), 0, 255).round().astype(np.uint8)
