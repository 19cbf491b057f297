"""The contents of a model file."""

import functools
import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.errors import FileAccessError

FOLDER = Path(__file__).parents[1] / "trained"


@dataclass(frozen=True)
class Weights:
    """Tables and networks. Layer ``d`` of the network called ``name`` is the array ``name.d``."""

    arrays: Mapping[str, NDArray[Any]]

    def layers(self, network: str) -> list[NDArray[np.int16]]:
        return [array for name, array in sorted(self.arrays.items()) if name.startswith(f"{network}.")]


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:16]


@functools.cache
def load(stem: str) -> Weights:
    contents = (FOLDER / f"{stem}.npz").read_bytes()
    if not stem.endswith(digest(contents)):
        raise FileAccessError(f"the installed model {stem} is damaged", "install blindpress again")
    return Weights(dict(np.load(io.BytesIO(contents))))
