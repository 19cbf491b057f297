"""The settings of the layered scheme."""

from typing import Annotated, Literal

from msgspec import Meta

from blindpress.schemes.contract import Options

Effort = Literal["fast", "default", "max"]


class Encrypt(Options, frozen=True, kw_only=True):
    effort: Annotated[Effort, Meta(description="how much time owner and receiver spend on a small file")] = "default"


class Decrypt(Options, frozen=True, kw_only=True):
    smooth: Annotated[bool, Meta(description="filter a lower resolution, which makes a document's grey")] = True
