"""What a format would lose of a picture."""

import logging
from dataclasses import dataclass, field

from blindpress.errors import ImageError

logger = logging.getLogger("blindpress")


@dataclass
class Losses:
    """Refuses what would change the picture, unless that is allowed, and collects what the user must be told."""

    format: str
    allowed: bool
    lost: list[str] = field(default_factory=list)

    def lose(self, what: str, instead: str) -> None:
        """Refuse or record the loss of something that a viewer shows."""
        if not self.allowed:
            raise ImageError(f"{self.format.upper()} would lose {what}", f"write {instead}, or pass --allow-loss")
        self.leave_out(what)

    def leave_out(self, what: str) -> None:
        """Record the loss of something that changes neither the pixels nor how they look."""
        if what not in self.lost:
            self.lost.append(what)

    def report(self) -> None:
        if self.lost:
            logger.info("%s does not keep %s", self.format.upper(), ", ".join(self.lost))
