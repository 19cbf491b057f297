"""An audit: encrypt a picture with each variant of a scheme, and measure what its relay can learn."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from blindpress.errors import ImageError
from blindpress.lab import samples
from blindpress.lab.audit.guessing import NEAR, OTHER, telling_clues
from blindpress.lab.audit.relays import Curious, Outside, relays_of
from blindpress.lab.audit.scoring import Score, grey, score
from blindpress.lab.pictures import Picture, as_8_bit, middle, read_pictures
from blindpress.lab.sheet import Panel, Strip

MIN_SIDE = 64
_REFERENCES = 8


@dataclass(frozen=True)
class Finding:
    """The score of each method that applies to a variant, and the clues that expose each wrong guess."""

    label: str
    admitted_leak: str | None
    scores: dict[str, Score]
    clues: dict[str, list[str]]
    panels: list[Panel]
    remark: str = ""

    @property
    def shows_picture(self) -> bool:
        return any(each.shows_picture for each in self.scores.values())

    @property
    def strip(self) -> Strip:
        return Strip(self.panels, self.label, self.verdict, alarming=self.shows_picture or bool(self.admitted_leak))

    @property
    def verdict(self) -> str:
        method, best = max(self.scores.items(), key=lambda item: item[1].psnr_db)
        if self.shows_picture:
            return f"SHOWS THE PICTURE: {method} gives {best.psnr_db - best.flat_db:.1f} dB more than a flat grey"
        if self.admitted_leak:
            return f"NOT CONFIDENTIAL: these methods assemble no picture, but {self.admitted_leak}"
        if clues := self.clues[NEAR]:
            return f"no picture found, but by the {' and '.join(clues)} a relay can confirm a guess down to one mark"
        if clues := self.clues[OTHER]:
            return f"no picture found, but by the {' and '.join(clues)} a relay can confirm a guess at the whole page"
        return "no picture found, and no guess confirmed"


def prepare(picture: Picture, side: int) -> Picture:
    """Return the middle of a picture, at most `side` pixels each way, in a form that every scheme takes."""
    height, width = picture.shape[:2]
    if min(height, width) < MIN_SIDE:
        raise ImageError(
            f"at {width} x {height} pixels, chance cannot be told from a leak", f"give {MIN_SIDE} or more each way"
        )
    if max(height, width) > side:
        logging.getLogger("blindpress").info("auditing the middle, %d pixels each way at most; --side sets that", side)
    part = next(read_pictures(as_8_bit(middle(picture, side))))
    if not np.ptp(grey(part)):
        raise ImageError("the audited part is one flat tone, which has nothing to show", "raise --side, or crop it")
    return part


def audit(
    picture: Picture,
    schemes: Sequence[str],
    threads: int | None = None,
    outsiders: Sequence[str] = (),
    jpeg: Path | None = None,
) -> Iterator[Finding]:
    """Examine each of the `outsiders`, then every variant of each scheme, on what `prepare` returned."""
    yield from (examine(Outside(address, threads), picture) for address in outsiders)
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(_REFERENCES if "deepnc" in schemes else 0):
            Image.fromarray(samples.photograph(256, 256, 2000 + seed, colour=True)).save(f"{folder}/{seed}.ppm")
        for scheme in schemes:
            relays = relays_of(scheme, threads, Path(folder), jpeg)
            yield from (examine(relay, picture) for relay in relays if relay.suits(picture))


def examine(relay: Curious, picture: Picture) -> Finding:
    page = relay.encrypt(picture)
    views = relay.views(page)
    scores = {method: score(view, as_8_bit(picture)) for method, view in views.items()}
    flat_db = next(iter(scores.values())).flat_db
    panels = [Panel("the original", f"a flat grey scores {flat_db:.1f} dB", picture)]
    for method, view in views.items():
        shown = scores[method].shows_picture
        note = f"{scores[method].psnr_db:.1f} dB: {'shows the picture' if shown else 'no better than chance'}"
        panels.append(Panel(method, note, view, grainy=not shown, alarming=shown))
    clues = telling_clues(relay, page, picture)
    return Finding(relay.label, relay.admitted_leak, scores, clues, panels, relay.remark(page))
