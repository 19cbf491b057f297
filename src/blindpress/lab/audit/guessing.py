"""Whether a relay can tell a right guess at a page from a wrong one."""

import numpy as np

from blindpress.container.page import StoredPage
from blindpress.lab import samples
from blindpress.lab.audit.relays import Curious
from blindpress.lab.pictures import Picture, kind_of

OTHER, NEAR = "another page", "one mark erased"

_TRIALS = 4
_MARGIN = 2
_MARK_SIDE = 16


def telling_clues(relay: Curious, page: StoredPage, picture: Picture) -> dict[str, list[str]]:
    """For each wrong guess, list the clues by which every trial puts it over twice as far off as any of the right one.

    A clue that is only Gaussian noise passes that test about once in a thousand tries.
    """
    guesses = {"": picture, OTHER: _another(picture), NEAR: _without_a_mark(picture)}
    trials = {name: [relay.distances(page, guess) for _ in range(_TRIALS)] for name, guess in guesses.items()}
    right = trials.pop("")
    return {
        name: [clue for clue in right[0] if min(t[clue] for t in wrong) > _MARGIN * max(t[clue] for t in right)]
        for name, wrong in trials.items()
    }


def _another(picture: Picture) -> Picture:
    """Return a stand-in of the same kind and size, with a seed that the user's own stand-in is unlikely to have."""
    height, width = picture.shape[:2]
    if kind_of(picture) == "document":
        return samples.document(height, width, seed=1009)
    return samples.photograph(height, width, seed=1009, colour=kind_of(picture) == "colour")


def _without_a_mark(picture: Picture) -> Picture:
    """Paint over the busiest square of about a character's size, in the colour of its corner."""
    corners = np.ndindex(picture.shape[0] // _MARK_SIDE, picture.shape[1] // _MARK_SIDE)
    changed = picture.copy()
    squares = (changed[_MARK_SIDE * row :, _MARK_SIDE * column :][:_MARK_SIDE, :_MARK_SIDE] for row, column in corners)
    busiest = max(squares, key=lambda square: square.var(axis=(0, 1)).sum())
    busiest[:] = busiest[0, 0].copy()
    return changed
