"""How a stage is stored: its tag, a byte for its form, and a body."""

import enum
from dataclasses import dataclass
from typing import Any

from blindpress.container.page import TAG_BYTES
from blindpress.container.records import parse_varint, varint
from blindpress.errors import DamagedError
from blindpress.schemes.layered.layout import Stage

HEAD_BYTES = TAG_BYTES + 1


class Form(enum.IntEnum):
    UNMEASURED = 0
    """The ciphertext alone, with no offer."""
    MEASURED = 1
    """The size that a cut would leave, the lengths, and the ciphertext."""
    CUT = 2
    """The lengths and the syndromes."""
    RAW = 3
    """The ciphertext of a stage that would not shrink, which is its own offer."""
    GUESSED = 4
    """As `CUT`, with lengths that the relay guessed. It may not decode."""


@dataclass(frozen=True)
class Section:
    """A parsed section. `coded` holds the lengths, followed in a cut by the syndromes."""

    tag: bytes
    form: Form
    ciphertext: Any = b""
    coded: Any = b""
    cut_bytes: int = 0

    @classmethod
    def parse(cls, data: bytes, stage: Stage) -> "Section":
        if len(data) < HEAD_BYTES or data[TAG_BYTES] not in list(Form):
            raise DamagedError(f"the stage {stage.offer!r} is malformed")
        tag, form, body = data[:TAG_BYTES], Form(data[TAG_BYTES]), memoryview(data)[HEAD_BYTES:]
        if form in (Form.CUT, Form.GUESSED):
            return cls(tag, form, coded=body)
        cut_bytes, start = parse_varint(data, HEAD_BYTES) if form == Form.MEASURED else (0, HEAD_BYTES)
        split = len(data) - stage.bytes
        if split < start or (split > start) != (form == Form.MEASURED):
            raise DamagedError(f"the stage {stage.offer!r} has the wrong size")
        return cls(tag, form, memoryview(data)[split:], memoryview(data)[start:split], cut_bytes)

    def encode(self) -> bytes:
        size = varint(self.cut_bytes) if self.form == Form.MEASURED else b""
        return b"".join([self.tag, bytes([self.form]), size, self.coded, self.ciphertext])

    def measured(self, lengths: bytes, cut_bytes: int) -> "Section":
        """Attach lengths to the ciphertext, unless they would not shrink it."""
        if cut_bytes >= len(self.ciphertext):
            return Section(self.tag, Form.RAW, self.ciphertext)
        return Section(self.tag, Form.MEASURED, self.ciphertext, lengths, cut_bytes)

    @property
    def is_cut(self) -> bool:
        return self.form in (Form.CUT, Form.GUESSED)

    @property
    def is_offered(self) -> bool:
        return self.form not in (Form.UNMEASURED, Form.GUESSED)

    @property
    def offered_size(self) -> int:
        """The size of the section once it is cut."""
        return HEAD_BYTES + (self.cut_bytes if self.form == Form.MEASURED else len(self.coded) + len(self.ciphertext))
