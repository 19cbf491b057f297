"""The settings of the deepnc scheme."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from blindpress.errors import UsageError
from blindpress.schemes.contract import Options

Variant = Literal["pad", "paper"]
Scale = Annotated[int, Meta(ge=2, le=10, description="how many times smaller each side is sent, from 2 to 10")]
Alpha = Annotated[float, Meta(ge=0.01, le=1, description="the picture's share of the mix, for the paper variant")]
References = Annotated[Path | None, Meta(description="the shared folder of reference pictures, for the paper variant")]

DEFAULT_ALPHA = 0.5


class Encrypt(Options, frozen=True, kw_only=True):
    variant: Annotated[
        Variant, Meta(description="pad hides the picture with a keyed phase; paper mixes it with a reference picture")
    ] = "pad"
    scale: Scale = 4
    references: References = None
    alpha: Alpha = DEFAULT_ALPHA

    def __post_init__(self) -> None:
        if self.variant == "paper" and self.references is None:
            raise UsageError("the paper variant needs reference pictures", "name their folder with --references")
        if self.variant == "pad" and (self.references is not None or self.alpha != DEFAULT_ALPHA):
            raise UsageError("references and alpha belong to the paper variant", "drop them, or add --variant paper")

    def leakage(self) -> str | None:
        if self.variant == "pad":
            return None
        return "the paper's mix is a double exposure, in which anyone can see the picture"


class Decrypt(Options, frozen=True, kw_only=True):
    references: References = None
    denoiser: Annotated[Path | None, Meta(description="an ONNX denoiser of your own, for the paper variant")] = None
    upscaler: Annotated[Path | None, Meta(description="an ONNX upscaler of your own, for the paper variant")] = None
