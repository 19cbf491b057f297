"""The JPEG pictures to learn from: cameras' own, and these and others saved again in many ways."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from blindpress.images.jpeg.coefficients import Coefficients
from blindpress.images.jpeg.recipe import take_apart

HELD_OUT = slice(6, None, 13)
"""The camera files that are left for choosing settings."""


def pictures(train: Path, random: np.random.Generator) -> Iterator[tuple[Coefficients, float]]:
    """Yield each picture with the share of its blocks that become examples."""
    cameras = sorted((train / "jpeg").iterdir())
    del cameras[HELD_OUT]
    tables = [list(Image.open(path).quantization.values()) for path in cameras]

    def saved(image: Image.Image, **settings: object) -> Coefficients:
        if random.random() < 0.5:
            image = image.transpose(Image.Transpose.TRANSPOSE)
        if random.random() < 0.5:
            settings["quality"] = int(random.choice([20, 40, 50, 60, 70, 75, 75, 80, 85, 85, 90, 92, 95]))
        else:
            factor, chosen = 2 ** random.uniform(0, 2.5), tables[random.integers(len(tables))]
            settings["qtables"] = [[min(round(step * factor), 255) for step in table] for table in chosen]
        settings.setdefault("subsampling", int(random.choice([0, 1, 1, 2, 2, 2])))
        image.save(stream := io.BytesIO(), "JPEG", **settings)
        return take_apart([stream.getvalue()]).coefficients

    for path in cameras:
        yield take_apart([path.read_bytes()]).coefficients, 0.4
        image = Image.open(path).convert("RGB")
        for scale in 1, 1, random.uniform(0.4, 1.5):
            # Off the camera's own grid, so that its quantiser leaves no mark.
            shifted = image.crop((*random.integers(1, 8, 2).tolist(), *image.size))
            yield saved(shifted.resize([round(side * scale) for side in shifted.size], Image.Resampling.LANCZOS)), 0.12
    for number, path in enumerate(sorted([*(train / "colour").iterdir(), *(train / "grey").iterdir()])):
        image = Image.open(path)
        image = image.convert("L" if image.mode == "L" else "RGB")
        yield saved(image), 0.15
        if number % 8 == 0 and image.mode == "RGB":
            yield saved(image, keep_rgb=True, subsampling=0), 0.15
    for path in sorted((train / "bilevel").iterdir())[::3]:
        page = np.asarray(Image.open(path).convert("L").reduce(2)) * random.uniform(0.6, 0.9) + random.uniform(10, 40)
        page += random.normal(0, random.uniform(0, 2), page.shape)
        yield saved(Image.fromarray(page.clip(0, 255).astype(np.uint8))), 0.06
