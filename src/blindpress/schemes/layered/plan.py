"""All that the three roles know of a page before they touch its data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from blindpress.container.page import Geometry, StoredPage
from blindpress.errors import DamagedError, FormatError
from blindpress.schemes.layered.efforts import EFFORTS, Effort
from blindpress.schemes.layered.layout import Stage, is_document, pyramid
from blindpress.schemes.layered.sections import Section


@dataclass(frozen=True)
class Plan:
    geometry: Geometry
    effort: Effort

    @classmethod
    def of(cls, page: StoredPage) -> Self:
        """Read a page's parameters, and check that it holds a section for each of its first few stages."""
        known = [
            plan for effort in EFFORTS.values() if (plan := cls(page.geometry, effort)).parameters == page.parameters
        ]
        if not known:
            raise FormatError("the page has parameters that this blindpress does not know", "upgrade blindpress")
        if not 1 <= len(page.sections) <= len(known[0].stages):
            raise DamagedError(f"the page holds {len(page.sections)} of its {len(known[0].stages)} stages")
        return known[0]

    @property
    def parameters(self) -> bytes:
        return bytes([list(EFFORTS).index(self.effort.name)])

    @property
    def model_name(self) -> str:
        return f"{'documents' if is_document(self.geometry) else 'photographs'}-{self.effort.name}"

    @cached_property
    def stages(self) -> list[Stage]:
        return pyramid(self.geometry)

    def sections(self, page: StoredPage) -> list[Section]:
        return list(map(Section.parse, page.sections, self.stages))
