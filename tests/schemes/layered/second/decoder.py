"""docs/spec/layered.md: a page, stage by stage."""

from typing import NamedTuple

import numpy as np

from .container import read_pages
from .documents import DocumentModel
from .parameters import read_generation, read_model
from .photographs import PhotographModel
from .pyramid import channel_order, is_document, list_codewords, list_parts, list_stages, shuffle
from .sections import GUESSED, Section


class Decoded(NamedTuple):
    samples: np.ndarray  # (rows, columns, channels) of the picture that the stage completes
    stage: str
    forms: list[int]  # of each section that verified


def decode(data, identity):
    """Decode each page of a file with an age secret key."""
    return [decode_page(page) for page in read_pages(data, identity)]


def decode_page(page):
    decoder, stages, forms = Decoder(page), list_stages(page), []
    for (name, passes), data in zip(stages.items(), page.sections, strict=False):
        section = Section(page, name, passes, data, decoder.code)
        decoder.decode_stage(section, passes)
        if section.verifies():
            forms.append(section.form)
        elif section.form == GUESSED and forms:
            return decode_page(page._replace(sections=page.sections[: len(forms)]))
        else:
            raise ValueError(f"the tag of {name} fails")
    if name in ("rough", "draft"):
        for passes in list(stages.values())[len(forms) :]:
            for step in passes:
                decoder.model.infer(step)
    return Decoded(np.moveaxis(decoder.model.picture()[channel_order(page)], 0, -1), name, forms)


class Decoder:
    def __init__(self, page):
        (number,) = page.parameters
        kind, model = ("Documents", DocumentModel) if is_document(page) else ("Photographs", PhotographModel)
        self.page, self.deferred = page, []
        self.code = self.settings = read_generation(page.model, number, kind)
        self.model = model(page, read_model(page.model), self.settings, list_stages(page)["eighth"][0])

    def decode_stage(self, section, passes):
        place = 0
        for step in passes:
            self.decode_pass(section, place, step)
            place += step.n * self.page.depth

    def decode_pass(self, section, place, step):
        slots = shuffle(self.page, step.n)
        occupants, samples = np.argsort(slots), np.zeros(step.n, np.int64)

        def decode_codeword(codeword, members, llrs):
            chosen = occupants[codeword.start : codeword.stop]
            for plane in range(self.page.depth):
                ratios = llrs(np.searchsorted(members, chosen), samples[chosen], plane)
                bits = section.decode(place + plane * step.n + codeword.start, ratios)
                samples[chosen] += bits.astype(np.int64) << plane

        if step.phase is None:
            (codeword,), members = list_codewords(step.n), np.arange(step.n)
            decode_codeword(codeword, members, lambda chosen, below, plane: 0 * below)
            self.model.place(step, members, samples)
            return
        self.model.begin(step)
        for part in list_parts(step.n, self.settings.parts):
            members = np.sort(occupants[part[0].start : part[-1].stop])
            self.model.predict(members, 256 * part[0].start // step.n)
            for codeword in part:
                decode_codeword(codeword, members, self.model.llrs)
            for take in self.deferred:
                take()
            steps = self.model.learn(samples[members])
            prompt = len(steps) * self.settings.prompt_halves // 2
            for take in steps[:prompt]:
                take()
            self.deferred = steps[prompt:]
