"""What a reproduction of a paper found."""

from dataclasses import dataclass
from pathlib import Path

COLUMNS = "quantity", "paper", "ours", "verdict"


@dataclass(frozen=True)
class Figure:
    """A picture or an animation, and the CSV file of what it plots, if any."""

    caption: str
    picture: Path
    data: Path | None = None


@dataclass(frozen=True)
class Comparison:
    """One quantity as the paper gives it, and as we measured it. `holds` is None where the paper claims nothing."""

    quantity: str
    paper: str
    ours: str
    holds: bool | None = None

    @property
    def cells(self) -> tuple[str, str, str, str]:
        """The text under each of the `COLUMNS`."""
        verdict = {True: "reproduced", False: "not reproduced", None: "no claim"}[self.holds]
        return self.quantity, self.paper, self.ours, verdict


@dataclass(frozen=True)
class Report:
    """The outcome of ``reproduce``. `findings` are plain sentences, derived from the measurements.

    `primer` says what the paper does, and what the words of the report mean, to someone who has not read it.
    """

    title: str
    citation: str
    figures: list[Figure]
    comparisons: list[Comparison]
    findings: list[str]
    primer: str = ""
