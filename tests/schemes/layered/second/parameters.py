"""docs/spec/layered.md, Generations. They are read from the page itself, so that it cannot go stale."""

import hashlib
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np

ROOT = Path(__file__).parents[4]


def read_generations(page, kind):
    """The columns of the table for one `kind` of page, as dictionaries."""
    text = (ROOT / "docs/spec" / page).read_text(encoding="utf-8")
    lines = re.search(rf"^\| {kind} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)[1].replace("`", "").splitlines()
    names, *columns = zip(*(line.strip("| ").split(" | ") for line in lines), strict=True)
    return [
        {name: cell if name == "model" else int(cell) for name, cell in zip(names, column, strict=True)}
        for column in columns
    ]


def read_generation(model, number):
    """The kind of a page, and the settings of its code and its model."""
    for page, kind in ("layered.md", "Documents"), ("layered.md", "Photographs"), ("stripes.md", "Stripes"):
        for row in read_generations(page, kind):
            if (row["model"], row["number"]) == (model.hex(), number):
                return kind, SimpleNamespace(**row, nested=False)
    raise ValueError(f"there is no generation {number} of {model.hex()}")


def read_model(digest):
    for path in (ROOT / "src/blindpress/schemes/layered/trained").glob("*.npz"):
        if hashlib.sha256(path.read_bytes()).digest()[:8] == digest:
            with np.load(path) as archive:
                return {name: array.astype(np.int64) for name, array in archive.items()}
    raise ValueError(f"no model has the hash {digest.hex()}")
