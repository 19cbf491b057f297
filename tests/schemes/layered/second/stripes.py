"""docs/spec/stripes.md: cohorts, and the model."""

import copy

import numpy as np

from .dictionary import Dictionary
from .documents import DocumentModel
from .network import Network
from .pyramid import Pass


def count_periods(page):
    return max((page.height + 256) // 512, 4)


def find_cohorts(page, starts):
    """The cohort of each row of the page."""
    whole, periods, ranks = page.height // 8, count_periods(page), []
    for k, s in enumerate(starts):
        m = (k + 1) * whole // periods - k * whole // periods
        ranks += [(i - (m * s >> 8)) % m for i in range(m)]
    e = page.height // (64 * periods)
    return np.digitize(np.repeat([*ranks, page.height], 8)[: page.height], [e, 2 * e, 4 * e])


def stripe(page, stages, starts=None):
    """The stages of a striped page, from those of its pyramid. The sizes of passes do not depend on the starts."""
    cohorts = find_cohorts(page, starts or [0] * count_periods(page))

    def of(passes, *chosen):
        held = (np.isin(cohorts[step.rows << step.level], chosen) for step in passes)
        return [
            s._replace(rows=s.rows[h], columns=s.columns[h], times=(1, 1, 2, 4, 8))
            for s, h in zip(passes, held, strict=True)
        ]

    half, fine = stages["half"], stages["rough"] + stages["draft"] + stages["exact"]
    first = Pass(0, None, 1, None, *np.zeros((2, 8 * count_periods(page)), int))
    return stages | {
        "half": [first, *of(half + fine, 0), *of(half + fine, 1), *of(half, 2, 3)],
        "rough": of(fine, 2) + of(stages["rough"], 3),
        "draft": of(stages["draft"], 3),
        "exact": of(stages["exact"], 3),
    }


class StripedModel(DocumentModel):
    def __init__(self, page, model, settings, top):
        super().__init__(page, model, settings, top)
        self.page, self.starts, self.kept = page, None, {}
        self.striped = [Network(model, f"stripes{phase}", settings.learning_rate) for phase in range(3)]

    def place(self, step, members, samples):
        if not step.channel:
            super().place(step, members, samples)
            return
        self.starts, self.canvases = np.packbits(samples).tolist(), [copy.copy(self.canvas) for _ in range(2)]
        for level, canvas in enumerate(self.canvases):
            canvas.descend(level, (-(-self.page.height >> level), -(-self.page.width >> level)))
        self.matcher = Dictionary(self.canvases[0].inside[0])

    def begin(self, step):
        if step.level > 1:
            super().begin(step)
            return
        if (self.step.level, self.step.phase) == (0, 2):
            self.matcher.finish(self.step.rows // 8)
        self.step, self.network, self.canvas = step, self.striped[step.phase], self.canvases[step.level]
        self.class_count, counts = self.kept.get((step.level, step.phase), (self.class_counts[step.phase] >> 2, None))
        expected = self.classify()
        self.counts = counts or self.new_counts(8 * expected)
        self.kept[step.level, step.phase] = self.class_count, self.counts
        self.matcher.draw(step, np.flatnonzero(self.is_blank), -1)
        self.matcher.search(step)
