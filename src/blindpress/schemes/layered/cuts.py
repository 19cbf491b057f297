"""Cutting a stage that is measured down to its syndromes."""

from blindpress.codes.polar import bits
from blindpress.codes.polar.code import Code
from blindpress.errors import DamagedError
from blindpress.schemes.layered.blocks import Blocks
from blindpress.schemes.layered.sections import Form, Section


def shrink(section: Section, code: Code, point: int = 0) -> Section:
    """Cut a section that is measured. Given a truncation point, stop there; it may then be cut already."""
    lengths = whole = Blocks(section.stage, code).read_lengths(section.coded)
    tag, cut_bytes, points = section.tag, section.cut_bytes, section.points
    if point:
        lengths, (tag, cut_bytes), points = whole.until(point), points[point - 1], ()
    if lengths.cut_bytes != cut_bytes or (section.is_cut and whole.cut_bytes != len(section.coded)):
        raise DamagedError(f"the lengths of the stage {section.stage.offer!r} do not add up")
    if section.is_cut:
        coded = lengths.encoded + bits.prefix(section.coded[len(whole.encoded) :], lengths.syndrome_bits)
    else:
        coded = lengths.cut(section.ciphertext)
    return Section(lengths.blocks.stage, tag, Form.CUT, coded=coded, points=points)
