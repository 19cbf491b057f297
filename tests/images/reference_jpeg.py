"""A slow JPEG encoder, written from T.81 apart from ours, that can make every choice which real encoders make."""

import itertools
import struct
from dataclasses import dataclass

import numpy as np

# Every symbol has a code of nine bits, which is its place in this list.
DC_SYMBOLS, AC_SYMBOLS = list(range(16)), list(range(255, -1, -1))[1:]


@dataclass
class Habits:
    interval: int = 0
    pad: object = lambda number: 0xFF
    ends_run: object = lambda block, run: False
    needless_zeros: object = lambda block: 0
    fill: bytes = b""
    late_height: int | None = None


def segment(marker, content):
    return struct.pack(">BBH", 255, marker, len(content) + 2) + content


def random_blocks(height, width, sampling, seed, busy=0.15):
    """Return the blocks of each component in zigzag order, with zeros where a scan of it alone would have none."""
    random, (most_down, most_across), found = np.random.default_rng(seed), np.max(sampling, 0), []
    for down, across in sampling:
        shape = -(-height // (8 * most_down)) * down, -(-width // (8 * most_across)) * across, 64
        blocks = np.rint(random.laplace(0, 4, shape)) * (random.random(shape) < busy * random.random((*shape[:2], 1)))
        blocks[..., 0] = random.integers(-30, 30, shape[:2])
        blocks[-(-height * down // (8 * most_down)) :] = blocks[:, -(-width * across // (8 * most_across)) :] = 0
        found.append(blocks.astype(int))
    return found


def encode(height, width, sampling, blocks, script=None, habits=None):
    """`script` lists the components, first and last coefficient, and high and low bit of each scan."""
    habits, script = habits or Habits(), script or [(range(len(sampling)), 0, 63, 0, 0)]
    stated = height if habits.late_height is None else habits.late_height
    components = b"".join(bytes([i + 1, 16 * across + down, 0]) for i, (down, across) in enumerate(sampling))
    out = b"\xff\xd8" + segment(0xDB, bytes([0, *range(2, 66)]))
    out += segment(0xC0 if script[0][2] else 0xC2, struct.pack(">BHHB", 8, stated, width, len(sampling)) + components)
    for kind, symbols in (0, DC_SYMBOLS), (16, AC_SYMBOLS):
        out += segment(0xC4, bytes([kind, *[0] * 8, len(symbols), *[0] * 7, *symbols]))
    out += segment(0xDD, struct.pack(">H", habits.interval))
    for number, (members, first, last, high, low) in enumerate(script):
        header = [len(members), *(each for i in members for each in (i + 1, 0)), first, last, 16 * high + low]
        out += habits.fill + segment(0xDA, bytes(header))
        mcus = list(_mcus(height, width, sampling, blocks, members))
        step = habits.interval or len(mcus)
        for index, start in enumerate(range(0, len(mcus), step)):
            bits = _interval(mcus[start : start + step], start * len(mcus[0]), first, last, high, low, habits)
            bits += _bits(habits.pad(index), -len(bits) % 8)
            out += bytes([255, 0xD0 + (index - 1) % 8]) if index else b""
            out += int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
        if not number and habits.late_height is not None:
            out += segment(0xDC, struct.pack(">H", height))
    return out + b"\xff\xd9"


def _mcus(height, width, sampling, blocks, members):
    most_down, most_across = np.max(sampling, 0)
    if len(members) == 1:
        down, across = sampling[members[0]]
        shown = blocks[members[0]][: -(-height * down // (8 * most_down)), : -(-width * across // (8 * most_across))]
        yield from ([(0, block)] for block in shown.reshape(-1, 64).tolist())
        return
    for row, column in np.ndindex(-(-height // (8 * most_down)), -(-width // (8 * most_across))):
        yield [
            (i, blocks[i][row * sampling[i][0] + down, column * sampling[i][1] + across].tolist())
            for i in members
            for down, across in np.ndindex(*sampling[i])
        ]


def _bits(number, count):
    return format(number % 2**count, f"0{count}b") if count else ""


def _code(symbols, zeros, number=0):
    size = abs(number).bit_length()
    return _bits(symbols.index(16 * zeros + size), 9) + _bits(number - (number < 0), size)


def _interval(mcus, start, first, last, high, low, habits):
    out, previous, run, owed = [], {}, 0, ""

    def end_run():
        nonlocal run, owed
        if run:
            out.append(_code(AC_SYMBOLS, run.bit_length() - 1) + _bits(run, run.bit_length() - 1) + owed)
        run, owed = 0, ""

    for number, (component, block) in enumerate(itertools.chain.from_iterable(mcus), start):
        if not first:
            dc = block[0] >> low
            out.append(_bits(dc, 1) if high else _code(DC_SYMBOLS, 0, dc - previous.get(component, 0)))
            previous[component] = dc
        values = [(abs(value) >> low) * (1 if value > 0 else -1) for value in block[max(first, 1) : last + 1]]
        is_new = [value and not (high and abs(value) > 1) for value in values]
        if any(is_new) or habits.ends_run(number, run):
            end_run()
        zeros, corrections = 0, ""
        for k, value in enumerate(values):
            zeros += not value
            while value and zeros > 15 and any(is_new[k:]):
                out.append(_code(AC_SYMBOLS, 15) + corrections)
                zeros, corrections = zeros - 16, ""
            if is_new[k]:
                out.append(_code(AC_SYMBOLS, zeros, value) + corrections)
                zeros, corrections = 0, ""
            elif value:
                corrections += _bits(abs(value), 1)
        if first:
            run, owed = run + bool(zeros or corrections), owed + corrections
        elif last:
            needless = min(habits.needless_zeros(number), zeros // 16)
            out.append(_code(AC_SYMBOLS, 15) * needless + _code(AC_SYMBOLS, 0) * (zeros > 16 * needless))
    end_run()
    return "".join(out)
