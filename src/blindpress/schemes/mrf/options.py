"""The settings of the ``mrf`` scheme. Names and defaults are the paper's."""

from typing import Annotated, Literal

from msgspec import Meta

from blindpress.errors import UsageError
from blindpress.schemes.contract import Options

Sampler = Literal["uniform", "random", "block", "pixel"]
Preset = Literal["paper", "tuned"]

DELTA = 45.0
TEMPERATURE = 0.00049
CODE_RATE = 0.625
DOPING_RATE = 0.13
"""The last two are those of the paper's worked example."""


class Encrypt(Options, frozen=True, kw_only=True):
    preset: Annotated[Preset, Meta(description="the paper's field, or fitted ones that suit whole pages")] = "paper"
    threshold: Annotated[
        Annotated[int, Meta(ge=1, le=255)] | None,
        Meta(description="make the image black and white: white from this 8-bit level up (the paper uses 128)"),
    ] = None
    sampler: Annotated[Sampler, Meta(description="how the relay chooses the pixels to keep")] = "pixel"
    seed: Annotated[int, Meta(ge=0, lt=2**32, description="the public seed of the sampler and the code")] = 0
    rd: Annotated[float, Meta(ge=0.0001, le=1, description="also offer this share of the pixels, Rd")] = 1.0
    rc: Annotated[
        Annotated[float, Meta(ge=0, lt=1)] | None,
        Meta(description="hold the offers at this code rate, Rc, and search the doping alone"),
    ] = None
    lengths: Annotated[
        Literal["padded", "shortest"],
        Meta(description="padded adds a secret margin; shortest is the paper's, and needs --allow-leakage"),
    ] = "padded"
    delta: Annotated[float, Meta(ge=0.001, le=1e6, description="the edge sharpness of the potential")] = DELTA
    temperature: Annotated[float, Meta(ge=1e-15, le=1e6, description="the field's temperature, T")] = TEMPERATURE
    prior: Annotated[
        Annotated[float, Meta(ge=1e-6, le=1 - 1e-6)] | None,
        Meta(description="the probability P that a pixel is white (default: 0.5 with doping, 0.35 without)"),
    ] = None

    def __post_init__(self) -> None:
        if self.preset == "tuned" and (self.delta, self.temperature, self.prior) != (DELTA, TEMPERATURE, None):
            raise UsageError("delta, temperature and prior belong to the paper preset", "drop them, or the preset")

    def leakage(self) -> str | None:
        if self.lengths == "padded":
            return None
        return "the shortest lengths are the same every time, and can confirm a guess at a page down to one mark"

    def white_from(self) -> int | None:
        return self.threshold


class Compress(Options, frozen=True, kw_only=True):
    rd: Annotated[
        Annotated[float, Meta(ge=0.0001, le=1)] | None,
        Meta(description="the share of the pixels to keep, Rd: a multiple of 0.1, or the one given to encrypt"),
    ] = None
    rc: Annotated[
        Annotated[float, Meta(ge=0, lt=1)] | None,
        Meta(description=f"cut blindly, at this code rate Rc (default where no offer applies: {CODE_RATE})"),
    ] = None
    doping: Annotated[
        Annotated[float, Meta(ge=0, le=1000)] | None,
        Meta(description=f"cut blindly, with this many plain bits for each check (default: {DOPING_RATE})"),
    ] = None
