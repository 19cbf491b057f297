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
    """How networks are trained on the page while it is decoded. By default they are not."""

    subsampling: int = 1  # A network trains on one in this many of the samples that it predicted.
    most_samples: int = 0  # It takes no more of any part.
    learning_rate: int = 0  # A step moves a weight by about this many times 2**-22.
    prompt_halves: int = 2  # Halves of a part's steps that are taken at once. The rest overlap the next part.


@dataclass(frozen=True, kw_only=True)
class Speed:
    """What no decoder depends on, and so may be changed."""

    head_start: int  # How many bits below a segment's information the search for its length begins.
    threads_from_bits: int  # A smaller page has steps too short to hand to another thread.


@dataclass(frozen=True, kw_only=True, eq=False)
class Generation(Generic[AnyLayout, Settings]):
    """One way to code a page. A file names it by `number` and `digest`, and supplies no setting of its own."""

    number: int
    effort: Effort
    weights: str  # The stem of a file in trained/, which ends in the start of that file's SHA-256.
    layout: type[AnyLayout]
    model: str  # A `traversal.Model` that takes these settings, by its name within the layout's folder.
    settings: Settings
    code: Code
    parts: int  # The `count` for `Pass.parts`. The model learns after each part.
    adaptation: Adaptation = Adaptation()
    speed: Speed

    @property
    def digest(self) -> bytes:
        return bytes.fromhex(self.weights.rpartition("-")[2])

    def module(self, name: str) -> ModuleType:
        """Import a module of the layout's folder. That is done by name, so that each role loads only what it needs."""
        return importlib.import_module(f"..{name}", self.layout.__module__)


AnyGeneration = Generation[Any, Any]
