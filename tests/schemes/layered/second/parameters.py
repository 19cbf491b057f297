"""docs/spec/layered.md, Parameters. The efforts are read from the page itself, so that it cannot go stale."""

import hashlib
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np

ROOT = Path(__file__).parents[4]


def read_effort(byte, kind):
    """The settings of the code and the model for `kind`: Documents or Photographs."""
    text = (ROOT / "docs/spec/layered.md").read_text(encoding="utf-8")
    heads, cells = (re.search(rf"^\| {first} \|.*", text, re.MULTILINE)[0].split("|") for first in ("Byte", byte))
    columns = {
        head.split(":")[0].strip(): dict(zip(re.findall(r"`(\w+)`", head), map(int, cell.split(",")), strict=True))
        for head, cell in zip(heads, cells, strict=True)
        if ":" in head
    }
    return SimpleNamespace(**columns[kind], nested=False)


def read_model(digest):
    for path in (ROOT / "src/blindpress/schemes/layered/trained").glob("*.npz"):
        if hashlib.sha256(path.read_bytes()).digest()[:8] == digest:
            with np.load(path) as archive:
                return {name: array.astype(np.int64) for name, array in archive.items()}
    raise ValueError(f"no model has the hash {digest.hex()}")
