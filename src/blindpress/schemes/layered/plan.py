"""All that the three roles know of a page before they touch its data."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic

from blindpress.container.page import Geometry, StoredPage
from blindpress.errors import DamagedError
from blindpress.native.workers import Workers
from blindpress.schemes.layered import generations
from blindpress.schemes.layered.layout import AnyLayout
from blindpress.schemes.layered.sections import Section
from blindpress.schemes.layered.settings import Generation


@dataclass(frozen=True)
class Plan(Generic[AnyLayout]):
    generation: Generation[AnyLayout, Any]
    layout: AnyLayout

    @staticmethod
    def of(page: StoredPage) -> "Plan[Any]":
        """Read a page's parameters, and check that it holds a section for each of its first few stages."""
        plan = _parse(generations.stored(page.model, next(iter(page.parameters), None)), page.geometry, page.parameters)
        if not 1 <= len(page.sections) <= len(plan.layout.stages):
            raise DamagedError(f"the page holds {len(page.sections)} of its {len(plan.layout.stages)} stages")
        return plan

    @property
    def parameters(self) -> bytes:
        return bytes([self.generation.number]) + self.layout.encode()

    def workers_among(self, workers: Workers) -> Workers:
        """Return those of the `workers` that this page gains from."""
        is_small = self.layout.geometry.samples * self.layout.geometry.depth < self.generation.speed.threads_from_bits
        return workers.for_short_steps() if is_small else workers

    def sections(self, page: StoredPage) -> list[Section]:
        sections = list(map(Section.parse, page.sections, self.layout.stages))
        if any(section.stage.truncated or section.stage.preview for section in sections[:-1]):
            raise DamagedError("a stage follows one that is truncated")
        return sections


@lru_cache(4)
def _parse(generation: Generation[AnyLayout, Any], geometry: Geometry, parameters: bytes) -> Plan[AnyLayout]:
    return Plan(generation, generation.layout.parse(geometry, parameters[1:]))
