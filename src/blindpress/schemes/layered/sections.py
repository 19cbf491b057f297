"""How a stage is stored: its tag, a byte for its form, the tags of its stops if it keeps them, and a body."""

import enum
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from blindpress.container.page import TAG_BYTES
from blindpress.container.records import parse_varint, varint
from blindpress.errors import DamagedError
from blindpress.schemes.layered.layout import Stage

HEAD_BYTES = TAG_BYTES + 1
MOST_STOPS = 30

# Above the form, its byte holds a mark: 0, the stop at which the stage was cut short, or that its stops are listed.
_MARK_SHIFT, _LISTED = 3, MOST_STOPS + 1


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


class Stop(NamedTuple):
    """The tag of a stage's passes as far as a stop, and the size that a cut would leave of them."""

    tag: bytes
    cut_bytes: int


@dataclass(frozen=True)
class Section:
    """A parsed section. `coded` holds the lengths, followed in a cut by the syndromes.

    It lists either all the `stops` of its stage or none. If it was cut short at one, `stop` counts that from 1.
    """

    tag: bytes
    form: Form
    ciphertext: Any = b""
    coded: Any = b""
    cut_bytes: int = 0
    stops: tuple[Stop, ...] = ()
    stop: int = 0

    @classmethod
    def parse(cls, data: bytes, stage: Stage) -> "Section":
        mark, number = divmod(data[TAG_BYTES], 1 << _MARK_SHIFT) if len(data) >= HEAD_BYTES else (0, -1)
        stop = stage.cut_from[1] if stage.cut_from else 0
        is_listed = bool(stage.stops) and mark == _LISTED and number in (Form.MEASURED, Form.CUT)
        if number not in ([Form.CUT] if stop else list(Form)) or not (mark == stop or is_listed):
            raise DamagedError(f"the stage {stage.offer!r} is malformed")
        tag, form, stops, start = data[:TAG_BYTES], Form(number), [], HEAD_BYTES
        for _ in stage.stops if is_listed else ():
            cut_bytes, end = parse_varint(data, start + TAG_BYTES)
            stops.append(Stop(data[start : start + TAG_BYTES], cut_bytes))
            start = end
        if form in (Form.CUT, Form.GUESSED):
            return cls(tag, form, coded=memoryview(data)[start:], stops=tuple(stops), stop=stop)
        cut_bytes, start = parse_varint(data, start) if form == Form.MEASURED else (0, start)
        split = len(data) - stage.bytes
        if split < start or (split > start) != (form == Form.MEASURED):
            raise DamagedError(f"the stage {stage.offer!r} has the wrong size")
        return cls(tag, form, memoryview(data)[split:], memoryview(data)[start:split], cut_bytes, tuple(stops))

    @staticmethod
    def stop_of(data: bytes) -> int:
        """Return the stop at which an unparsed section says that it was cut short, or 0."""
        return (data[TAG_BYTES] >> _MARK_SHIFT) % _LISTED if len(data) >= HEAD_BYTES else 0

    def encode(self) -> bytes:
        size = varint(self.cut_bytes) if self.form == Form.MEASURED else b""
        head = bytes([(_LISTED if self.stops else self.stop) << _MARK_SHIFT | self.form])
        return b"".join([self.tag, head, self._listing, size, self.coded, self.ciphertext])

    def measured(self, lengths: bytes, cut_bytes: int, stops: tuple[Stop, ...] = ()) -> "Section":
        """Attach lengths to the ciphertext, unless they would not shrink it."""
        if cut_bytes >= len(self.ciphertext):
            return Section(self.tag, Form.RAW, self.ciphertext)
        return Section(self.tag, Form.MEASURED, self.ciphertext, lengths, cut_bytes, stops)

    def without_stops(self) -> "Section":
        return replace(self, stops=())

    @property
    def _listing(self) -> bytes:
        return b"".join(stop.tag + varint(stop.cut_bytes) for stop in self.stops)

    @property
    def is_cut(self) -> bool:
        return self.form in (Form.CUT, Form.GUESSED)

    @property
    def is_offered(self) -> bool:
        return self.form not in (Form.UNMEASURED, Form.GUESSED)

    @property
    def offered_size(self) -> int:
        """The size of the section once it is cut."""
        body = self.cut_bytes if self.form == Form.MEASURED else len(self.coded) + len(self.ciphertext)
        return HEAD_BYTES + len(self._listing) + body
