"""How far a result can be trusted, and how much of the original it is."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

Fidelity = Literal["identical", "same content", "less"]


@dataclass(frozen=True)
class Verdict:
    """What is known of a result.

    Attributes
    ----------
    exact
        Whether it has the pixels, pages, metadata and bytes that the owner encrypted.
    verified
        Whether the owner's tags vouch for all that it was computed from.
    offer
        What the file held. Where pages differ, their offers are joined by commas.
    lost
        After a salvage, one sentence for each part that was lost.
    fidelity
        Beside the original: ``identical`` in every byte, the ``same content`` in another coding, or ``less``.
    dropped
        What the original held and the result does not, where that is known.
    part
        Which pages of how many it holds, unless that is all.
    signer
        The public key that signed it, if any.
    """

    exact: bool
    verified: bool
    offer: str
    lost: Sequence[str]
    _: KW_ONLY
    fidelity: Fidelity = "less"
    dropped: Sequence[str] = ()
    part: str = ""
    signer: str | None = None

    def describe(self) -> str:
        """Say it in a few words.

        Examples
        --------
        >>> Verdict(exact=False, verified=True, offer="half", lost=[], part="page 2 of 9").describe()
        'lossy (half) and verified: less than the original (page 2 of 9)'
        >>> Verdict(exact=True, verified=True, offer="exact", lost=[], fidelity="identical").describe()
        'exact and verified: identical to the original'
        """
        quality = "incomplete" if self.lost or self.offer == "exact" else "lossy"
        quality = "exact" if self.exact else quality if self.offer == "exact" else f"{quality} ({self.offer})"
        likeness = {"identical": "identical to", "same content": "the same content as", "less": "less than"}
        lacks = "; ".join(filter(None, [self.part, f"not kept: {', '.join(self.dropped)}" if self.dropped else ""]))
        trust = "verified" if self.verified else "unverified"
        return f"{quality} and {trust}: {likeness[self.fidelity]} the original" + (f" ({lacks})" if lacks else "")
