"""Find out what a PDF page draws."""

from dataclasses import dataclass, field, replace
from typing import Any

import pikepdf
from pikepdf import Matrix, Rectangle

from blindpress.images.formats.contract import check_page_count
from blindpress.images.formats.pdf import streams

TEXT = {"Tj", "TJ", "'", '"'}
PAINT = {"S", "s", "f", "F", "f*", "B", "B*", "b", "b*", "sh"}
FILL_COLOURS = {"g", "rg", "k", "sc", "scn"}
MAX_NESTING, MAX_FORMS = 16, 1000
MAX_CONTENT_BYTES = 4 << 20  # On one page. A scan's text layer takes a hundredth of this.
UNIT_SQUARE = Rectangle(0, 0, 1, 1)
EVERYWHERE, NOWHERE = Rectangle(-1e12, -1e12, 1e12, 1e12), Rectangle(1e12, 1e12, 1e12, 1e12)
SLACK_POINTS = 0.5
PLACING = "q Q cm Do"  # The operators that say where pictures are. qpdf passes over the rest far faster than Python.


@dataclass(frozen=True)
class State:
    """As much of the graphics state as decides how a picture looks."""

    matrix: Matrix = field(default_factory=Matrix)
    clip: Rectangle = field(default_factory=lambda: EVERYWHERE)
    black: bool = True

    def clipped(self, shape: Rectangle | None) -> "State":
        """None is a shape other than an upright rectangle, which is taken to hide something."""
        return replace(self, clip=self.clip & shape if shape is not None else NOWHERE)


@dataclass
class Drawn:
    """The pictures on a page, each with its matrix, and in words what else the `operators` (by default all) draw."""

    visible: Rectangle
    operators: str = ""
    pictures: list[tuple[Any, Matrix]] = field(default_factory=list)
    extras: set[str] = field(default_factory=set)
    forms: int = 0
    bytes_left: int = MAX_CONTENT_BYTES

    def follow(self, stream: Any, resources: Any, state: State, nesting: int = 0) -> None:
        """Go through the instructions of a form, or the contents of a page."""
        stack: list[State] = []
        path: list[Rectangle | None] = []
        for instruction in self._instructions(stream):
            operands: Any = instruction.operands
            match str(instruction.operator):
                case "q":
                    stack.append(state)
                case "Q" if stack:
                    state = stack.pop()
                case "cm":
                    state = replace(state, matrix=Matrix(*map(float, operands)) @ state.matrix)
                case "re":
                    x, y, width, height = map(float, operands)
                    path.append(_upright(state.matrix, [x, y, x + width, y + height]))
                case "m":
                    path.append(None)
                case "W" | "W*":
                    state = state.clipped(path[0] if len(path) == 1 else None)
                case "n":
                    path = []
                case "gs" if _blends(resources.ExtGState[operands[0]]):
                    self.extras.add("transparency effects")
                case "Do":
                    self._draw(resources.XObject[operands[0]], resources, state, nesting)
                case "INLINE IMAGE":
                    self.extras.add("inline images")
                case name if name in FILL_COLOURS:
                    state = replace(state, black=list(operands) in ([0], [0, 0, 0], [0, 0, 0, 1]))
                case name if name in TEXT:
                    self.extras.add("text")
                case name if name in PAINT:
                    self.extras.add("drawings")

    def _instructions(self, stream: Any) -> list[Any]:
        pieces = []
        for piece in streams.listed(stream):
            pieces.append(streams.read(piece, max(self.bytes_left, 1)))
            self.bytes_left -= len(pieces[-1]) + 1
        with pikepdf.new() as scratch:
            return list(pikepdf.parse_content_stream(scratch.make_stream(b"\n".join(pieces)), self.operators))

    def _draw(self, item: Any, resources: Any, state: State, nesting: int) -> None:
        if item.get("/Subtype") == "/Form":
            self.forms += 1
            if nesting >= MAX_NESTING or self.forms > MAX_FORMS:
                self.extras.add("drawings")
                return
            matrix = Matrix(*map(float, item.get("/Matrix", (1, 0, 0, 1, 0, 0)))) @ state.matrix
            state = replace(state, matrix=matrix).clipped(_upright(matrix, item.BBox))
            self.follow(item, item.get("/Resources", resources), state, nesting + 1)
            return
        self.pictures.append((item, state.matrix))
        check_page_count(len(self.pictures))
        if not self._covers(state.clip, state.matrix):
            self.extras.add("a clipped picture")
        if "/Mask" in item or (item.get("/ImageMask") and not state.black):
            self.extras.add("a masked picture")
        if "/SMask" in item and not has_plain_alpha(item):
            self.extras.add("a masked picture")

    def _covers(self, clip: Rectangle, matrix: Matrix) -> bool:
        loose = Rectangle(
            clip.llx - SLACK_POINTS, clip.lly - SLACK_POINTS, clip.urx + SLACK_POINTS, clip.ury + SLACK_POINTS
        )
        return (matrix.transform(UNIT_SQUARE) & self.visible) <= loose


def has_plain_alpha(image: Any) -> bool:
    """Whether a picture's soft mask is simply one more channel."""
    mask, space = image.get("/SMask"), image.get("/ColorSpace")
    return (
        mask is not None
        and all(mask.get(key) == image.get(key) for key in ("/Width", "/Height"))
        and "/Matte" not in mask
        and space != "/DeviceCMYK"
    )


def box(corners: Any) -> Rectangle:
    """Return the rectangle between any two opposite corners."""
    left, bottom, right, top = map(float, corners)
    return Rectangle(min(left, right), min(bottom, top), max(left, right), max(bottom, top))


def _upright(matrix: Matrix, corners: Any) -> Rectangle | None:
    return matrix.transform(box(corners)) if matrix.b == matrix.c == 0 or matrix.a == matrix.d == 0 else None


def _blends(settings: Any) -> bool:
    plain = {"/ca": (1,), "/BM": ("/Normal", "/Compatible"), "/SMask": ("/None",), "/TR": ("/Identity",)}
    return any(key in settings and all(settings[key] != value for value in values) for key, values in plain.items())
