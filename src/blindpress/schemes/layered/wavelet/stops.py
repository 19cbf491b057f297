"""Cutting a stage short at one of its stops."""

from blindpress.codes.polar import bits
from blindpress.codes.polar.code import Code
from blindpress.errors import DamagedError
from blindpress.schemes.layered.blocks import Blocks, Lengths
from blindpress.schemes.layered.layout import Stage
from blindpress.schemes.layered.sections import Form, Section


def leading_lengths(blocks: Blocks, lengths: Lengths) -> Lengths:
    """Of a stage's `lengths`, return those of its first few `blocks`."""
    count = len(blocks.sizes)
    return blocks.write_lengths(lengths.grades[:count].tolist(), [lengths.segments[: lengths.firsts[count]]])


def cut_short(stage: Stage, section: Section, stop: int, code: Code) -> Section:
    """Keep the passes up to a stop, counting from 1, of a section that is measured or cut."""
    whole, blocks = Blocks(stage, code).read_lengths(section.coded), Blocks(stage.until(stop), code)
    lengths, (tag, cut_bytes) = leading_lengths(blocks, whole), section.stops[stop - 1]
    if lengths.cut_bytes != cut_bytes or (section.is_cut and whole.cut_bytes != len(section.coded)):
        raise DamagedError(f"the lengths of the stage {stage.offer!r} do not add up")
    if section.is_cut:
        syndromes = bits.as_bytes(bits.from_bytes(section.coded[len(whole.encoded) :]), lengths.syndrome_bits)
        syndromes[-1:] &= 0xFF >> -lengths.syndrome_bits % 8
        return Section(tag, Form.CUT, coded=lengths.encoded + syndromes.tobytes(), stop=stop)
    return Section(tag, Form.CUT, coded=lengths.encoded + blocks.syndromes(section.ciphertext, lengths), stop=stop)
