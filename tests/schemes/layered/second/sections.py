"""docs/spec/layered.md: Sections, and the Encryption of a stage."""

import io
from types import SimpleNamespace

import numpy as np

from .blocks import Lengths, decode_block
from .container import pack, read_varint, unpack

UNMEASURED, MEASURED, CUT, RAW, GUESSED = range(5)
NESTED = SimpleNamespace(variance=2**20, step=8, reach=512, nested=True)


class Section:
    """A stage's section, and as much of its plaintext as has been decoded."""

    def __init__(self, page, name, passes, data, code):
        self.page, self.name, self.tag, self.form = page, name, data[:16], data[16]
        self.code = NESTED if self.form == GUESSED else code
        size = page.depth * sum(step.n for step in passes)
        self.keystream = unpack(page.keystream(name, -(-size // 8)))[:size]
        self.plaintext = np.zeros(size, np.uint8)
        body = io.BytesIO(data[17:])
        if self.form == MEASURED:
            read_varint(body)
        self.bits, self.blocks = unpack(body.read()), {}
        if self.form in (MEASURED, CUT, GUESSED):
            lengths = Lengths(self.bits, self.code)
            self.blocks = dict(lengths.read_blocks(passes, page.depth))
            self.bits = self.bits[lengths.position + -lengths.position % 8 :]
        self.syndromes, position = {}, 0
        for place, block in self.blocks.items():
            ends = np.cumsum(block.lengths)
            self.syndromes[place] = np.split(self.bits[position : position + ends[-1]], ends[:-1])
            position += ends[-1]

    def decode(self, place, llrs):
        """The plaintext of the block that starts at `place`, given the model's LLRs."""
        span = slice(place, place + len(llrs))
        if self.form in (CUT, GUESSED):
            llrs = np.where(llrs, llrs, 1) * np.where(self.keystream[span], -1, 1)
            ciphertext = decode_block(llrs, self.blocks[place].grade, self.syndromes[place], self.code)
        else:
            ciphertext = self.bits[span]
        self.plaintext[span] = ciphertext ^ self.keystream[span]
        return self.plaintext[span]

    def verifies(self):
        return self.page.tag(self.name, pack(self.plaintext)) == self.tag
