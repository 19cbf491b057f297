"""All that the three roles know of a page before they touch its data."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from blindpress.codes.polar.code import Code
from blindpress.container.page import Geometry, StoredPage
from blindpress.errors import DamagedError, FormatError
from blindpress.native.workers import Workers
from blindpress.schemes.layered.efforts import EFFORTS, Effort
from blindpress.schemes.layered.layout import Stage, is_document, pyramid
from blindpress.schemes.layered.sections import Section
from blindpress.schemes.layered.wavelet.ladder import Ladder


@dataclass(frozen=True)
class Plan:
    """A page has the wavelet layout if it has a `ladder`, and otherwise the pixel layout.

    `ends_at` names the stop at which the relay has cut it short, if any.
    """

    geometry: Geometry
    effort: Effort
    ladder: Ladder | None = None
    ends_at: str | None = None

    @staticmethod
    def of(page: StoredPage) -> "Plan":
        """Read a page's parameters, and check that it holds a section for each of its first few stages."""
        plan = _parse(page.geometry, page.parameters)
        if not 1 <= len(page.sections) <= len(plan.stages):
            raise DamagedError(f"the page holds {len(page.sections)} of its {len(plan.stages)} stages")
        last, stop = plan.stages[len(page.sections) - 1], Section.stop_of(page.sections[-1])
        return replace(plan, ends_at=last.until(stop).offer) if 0 < stop <= len(last.stops) else plan

    @property
    def parameters(self) -> bytes:
        return bytes([list(EFFORTS).index(self.effort.name)]) + (self.ladder.encode() if self.ladder else b"")

    @property
    def code(self) -> Code:
        if self.ladder:
            return self.effort.wavelets.code
        return (self.effort.documents if is_document(self.geometry) else self.effort.photographs).code

    @property
    def model_name(self) -> str:
        if self.ladder:
            return "wavelet"
        return f"{'documents' if is_document(self.geometry) else 'photographs'}-{self.effort.name}"

    @cached_property
    def stages(self) -> list[Stage]:
        stages = self.ladder.stages if self.ladder else pyramid(self.geometry)
        if self.ends_at is None:
            return stages
        count, stop = _places(stages)[self.ends_at]
        return [*stages[: count - 1], stages[count - 1].until(stop)]

    @property
    def places(self) -> dict[str, tuple[int, int]]:
        """For each offer from the worst: how many stages it takes, and at which stop of the last it ends, or 0."""
        return _places(self.stages)

    def workers_among(self, workers: Workers) -> Workers:
        """Return those of the `workers` that this page gains from."""
        is_small = self.geometry.samples * self.geometry.depth < self.effort.shared_from_bits
        return workers.for_short_steps() if is_small else workers

    def sections(self, page: StoredPage) -> list[Section]:
        return list(map(Section.parse, page.sections, self.stages))


def _places(stages: list[Stage]) -> dict[str, tuple[int, int]]:
    places: dict[str, tuple[int, int]] = {}
    for count, stage in enumerate(stages, 1):
        places |= {offer: (count, stop) for stop, (offer, _) in enumerate(stage.stops, 1)} | {stage.offer: (count, 0)}
    return places


@lru_cache(4)
def _parse(geometry: Geometry, parameters: bytes) -> Plan:
    if not parameters or parameters[0] >= len(EFFORTS):
        raise FormatError("the page has parameters that this blindpress does not know", "upgrade blindpress")
    ladder = Ladder.parse(geometry, parameters[1:]) if parameters[1:] else None
    return Plan(geometry, list(EFFORTS.values())[parameters[0]], ladder)
