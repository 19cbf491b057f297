"""The settings of the layered scheme."""

from typing import Annotated

from msgspec import Meta

from blindpress.schemes.contract import Options
from blindpress.schemes.layered.efforts import EffortName


class Encrypt(Options, frozen=True, kw_only=True):
    effort: Annotated[EffortName, Meta(description="how much time owner and receiver spend on a small file")] = (
        "default"
    )
