"""Progress as lines of text, which a log keeps and a progress bar would not."""

import logging
import time
from collections.abc import Collection, Iterator
from typing import TypeVar

Step = TypeVar("Step")

_QUIET_SECONDS = 10


def announced(steps: Collection[Step], label: str) -> Iterator[Step]:
    """Yield the steps. Say that they begin, and then every ten seconds how many are done."""
    said = -float("inf")
    for done, step in enumerate(steps):
        if time.monotonic() - said >= _QUIET_SECONDS:
            logging.getLogger("blindpress").info(f"{label}: {done} of {len(steps)} done")
            said = time.monotonic()
        yield step
