"""How a stage is stored: its tag, a byte for its form, its truncation points if it keeps them, and a body."""

import enum
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from blindpress.container.page import TAG_BYTES
from blindpress.container.records import parse_varint, varint
from blindpress.errors import DamagedError
from blindpress.schemes.layered.layout import PREVIEWS, Stage

HEAD_BYTES = TAG_BYTES + 1
MOST_POINTS = 30

# The byte is (mark << 3) | form. The mark is 0, the point at which the stage is truncated, or says that all are listed.
_MARK_SHIFT, _LISTED = 3, MOST_POINTS + 1
_PREVIEW_FORMS = dict(enumerate(PREVIEWS, 5))  # These are cuts too.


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


class TruncationPoint(NamedTuple):
    """The tag of a stage's passes as far as a point, and the size that a cut would leave of them."""

    tag: bytes
    cut_bytes: int


@dataclass(frozen=True)
class Section:
    """A parsed section. `coded` holds the lengths, and in a cut the syndromes. It lists all its `points`, or none."""

    stage: Stage[Any]
    tag: bytes
    form: Form
    ciphertext: Any = b""
    coded: Any = b""
    cut_bytes: int = 0
    points: tuple[TruncationPoint, ...] = ()

    @classmethod
    def parse(cls, data: bytes, stage: Stage[Any]) -> "Section":
        mark, number = divmod(data[TAG_BYTES], 1 << _MARK_SHIFT) if len(data) >= HEAD_BYTES else (0, -1)
        is_listed = bool(stage.points) and mark == _LISTED and number in (Form.MEASURED, Form.CUT)
        if not mark and _PREVIEW_FORMS.get(number) in stage.previews:
            stage, number = replace(stage, reduction=PREVIEWS[_PREVIEW_FORMS[number]]), Form.CUT
        elif number == Form.CUT and 0 < mark <= len(stage.points):
            stage = stage.until(mark)
        elif number not in list(Form) or (mark and not is_listed):
            raise DamagedError(f"the stage {stage.offer!r} is malformed")
        tag, form, points, start = data[:TAG_BYTES], Form(number), [], HEAD_BYTES
        for _ in stage.points if is_listed else ():
            cut_bytes, end = parse_varint(data, start + TAG_BYTES)
            points.append(TruncationPoint(data[start : start + TAG_BYTES], cut_bytes))
            start = end
        if form in (Form.CUT, Form.GUESSED):
            return cls(stage, tag, form, coded=memoryview(data)[start:], points=tuple(points))
        cut_bytes, start = parse_varint(data, start) if form == Form.MEASURED else (0, start)
        split = len(data) - stage.bytes
        if split < start or (split > start) != (form == Form.MEASURED):
            raise DamagedError(f"the stage {stage.offer!r} has the wrong size")
        return cls(stage, tag, form, memoryview(data)[split:], memoryview(data)[start:split], cut_bytes, tuple(points))

    def encode(self) -> bytes:
        size = varint(self.cut_bytes) if self.form == Form.MEASURED else b""
        mark = _LISTED if self.points else self.stage.truncated[1] if self.stage.truncated else 0
        form = next((number for number, name in _PREVIEW_FORMS.items() if name == self.stage.preview), self.form)
        head = bytes([(mark << _MARK_SHIFT) | form])
        return b"".join([self.tag, head, self._listing, size, self.coded, self.ciphertext])

    def measured(self, lengths: bytes, cut_bytes: int, points: tuple[TruncationPoint, ...] = ()) -> "Section":
        """Attach lengths to the ciphertext, unless they would not shrink it."""
        if cut_bytes >= len(self.ciphertext):
            return Section(self.stage, self.tag, Form.RAW, self.ciphertext)
        return Section(self.stage, self.tag, Form.MEASURED, self.ciphertext, lengths, cut_bytes, points)

    def ending(self, offer: str = "") -> "Section":
        """Drop the truncation points, and show the stage as the preview that `offer` names, or else as it is."""
        reduction = (
            PREVIEWS[offer] if offer in self.stage.previews else 1 if self.stage.previews else self.stage.reduction
        )
        return replace(self, stage=replace(self.stage, reduction=reduction), points=())

    @property
    def previews(self) -> tuple[str, ...]:
        return self.stage.previews if self.form in (Form.MEASURED, Form.CUT) else ()

    @property
    def _listing(self) -> bytes:
        return b"".join(point.tag + varint(point.cut_bytes) for point in self.points)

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
