"""What a row of the table of generations holds."""

import importlib
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Generic, TypeVar

from blindpress.codes.polar.code import Code
from blindpress.schemes.layered.layout import AnyLayout
from blindpress.schemes.layered.options import Effort

Settings = TypeVar("Settings")


@dataclass(frozen=True, kw_only=True)
class Adaptation:
    """How networks are trained on the page while it is decoded. By default they are not.

    Attributes
    ----------
    subsampling, most_samples
        A network trains on one in `subsampling` of the samples that it predicted, up to `most_samples` of a part.
    prompt_halves
        How many halves of a part's steps are taken at once. The rest are deferred by a part, to overlap decoding.
    """

    subsampling: int = 1
    most_samples: int = 0
    learning_rate: int = 0
    prompt_halves: int = 2


@dataclass(frozen=True, kw_only=True)
class Speed:
    """What no decoder depends on, and so may be changed.

    `head_start` is that of the search for lengths. A page of under `threads_from_bits` gains nothing from threads.
    """

    head_start: int
    threads_from_bits: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Generation(Generic[AnyLayout, Settings]):
    """One way to code a page. A file names it by `number` and `digest`, and supplies no setting of its own.

    Attributes
    ----------
    weights
        The stem of a file in ``trained/``, which ends in the start of that file's SHA-256.
    model
        The `traversal.Model` that takes these `settings`, by its name within the layout's folder.
    parts
        The model learns after each part of a pass, and this is the `count` for `Pass.parts`.
    """

    number: int
    effort: Effort
    weights: str
    layout: type[AnyLayout]
    model: str
    settings: Settings
    code: Code
    parts: int
    adaptation: Adaptation = Adaptation()
    speed: Speed

    @property
    def digest(self) -> bytes:
        return bytes.fromhex(self.weights.rpartition("-")[2])

    def module(self, name: str) -> ModuleType:
        """Import a module of the layout's folder. That is done by name, so that each role loads only what it needs."""
        return importlib.import_module(f"..{name}", self.layout.__module__)


AnyGeneration = Generation[Any, Any]
