"""docs/spec/layered.md: a page, stage by stage."""

from typing import NamedTuple

import numpy as np

from .container import read_pages
from .documents import DocumentModel
from .gamut import GamutModel
from .parameters import read_generation, read_model
from .photographs import PhotographModel
from .pyramid import channel_order, list_codewords, list_parts, list_stages, shuffle
from .sections import GUESSED, Section
from .stripes import StripedModel, stripe


class Decoded(NamedTuple):
    samples: np.ndarray  # (rows, columns, channels) of the picture that the stage completes
    stage: str
    forms: list[int]  # of each section that verified


def decode(data, identity):
    """Decode each page of a file with an age secret key."""
    return [decode_page(page) for page in read_pages(data, identity)]


def decode_page(page):
    decoder, forms = Decoder(page), []
    for name, data in zip(decoder.stages, page.sections, strict=False):
        section = Section(page, name, decoder.stages[name], data, decoder.code)
        decoder.decode_stage(section, name)
        if section.verifies():
            forms.append(section.form)
        elif section.form == GUESSED and forms:
            return decode_page(page._replace(sections=page.sections[: len(forms)]))
        else:
            raise ValueError(f"the tag of {name} fails")
    if name in ("rough", "draft"):
        for passes in list(decoder.stages.values())[len(forms) :]:
            for step in passes:
                decoder.model.infer(step)
    return Decoded(np.moveaxis(decoder.model.picture()[channel_order(page)], 0, -1), name, forms)


class Decoder:
    def __init__(self, page):
        (number,) = page.parameters
        kind, self.settings = read_generation(page.model, number)
        model = {"Documents": DocumentModel, "Stripes": StripedModel}.get(kind)
        model = model or (GamutModel if self.settings.gamut else PhotographModel)
        self.page, self.deferred, self.code = page, [], self.settings
        self.stages = stripe(page, list_stages(page)) if kind == "Stripes" else list_stages(page)
        self.model = model(page, read_model(page.model), self.settings, self.stages["eighth"][0])

    def decode_stage(self, section, name):
        place = 0
        for number in range(len(self.stages[name])):
            self.decode_pass(section, place, step := self.stages[name][number])
            place += step.n * self.page.depth
            if (name, step.phase) == ("half", None):
                self.stages = stripe(self.page, list_stages(self.page), self.model.starts)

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
            (codeword,), members = list_codewords(step), np.arange(step.n)
            decode_codeword(codeword, members, lambda chosen, below, plane: 0 * below)
            self.model.place(step, members, samples)
            return
        self.model.begin(step)
        for part in list_parts(step, self.settings.parts):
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
