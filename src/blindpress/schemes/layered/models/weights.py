"""The contents of a model file."""

import functools
import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.errors import FileAccessError, FormatError
from blindpress.schemes.layered import catalogue


@dataclass(frozen=True)
class Weights:
    """Tables and networks. Layer ``d`` of the network called ``name`` is the array ``name.d``."""

    arrays: Mapping[str, NDArray[Any]]

    def layers(self, network: str) -> list[NDArray[np.int16]]:
        return [array for name, array in sorted(self.arrays.items()) if name.startswith(f"{network}.")]


@functools.cache
def load(name: str, model: bytes) -> Weights:
    """Load the model with the hash that a page gives."""
    path = catalogue.path(name, model)
    if not path.is_file():
        raise FormatError(f"the file needs the model {path.stem}, which this blindpress lacks", "upgrade blindpress")
    contents = path.read_bytes()
    if catalogue.digest(contents) != model:
        raise FileAccessError(f"the installed model {path.name} is damaged", "install blindpress again")
    return Weights(dict(np.load(io.BytesIO(contents))))
