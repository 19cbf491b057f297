"""Between a Deflate stream and the choices that its encoder made: its blocks, their codes, and its matches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import inline, kernel

Matches = NDArray[np.int64]
"""Of shape (n, 3): the bytes between a match and the one before, its length, and its distance or `NEAREST`."""
NEAREST = 0

_STORED, _FIXED, _DYNAMIC = range(3)
_END_OF_BLOCK, _LONGEST_CODE, _LONGEST_HEADER_BYTES, _WINDOW = 256, 15, 600, 1 << 15
_MOST_CANDIDATES = 256
_BYTES_PER_BLOCK = 1024  # Blocks are slow to set up, so a stream may have only one for so many bytes, and a few more.
_LENGTHS_ORDER = 16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15
_REPEATS = {16: (2, 3), 17: (3, 3), 18: (7, 11)}
_FIXED_LENGTHS = [8] * 144 + [9] * 112 + [7] * 24 + [8] * 8, [5] * 32
# The extra bits of each symbol for a length or a distance, and the least value that it stands for.
_LENGTH_BITS, _DISTANCE_BITS = np.append(np.arange(-4, 24).clip(0) // 4, 0), np.arange(-2, 28).clip(0) // 2
_LENGTH_BASES = np.minimum(3 + np.cumsum(1 << _LENGTH_BITS) - (1 << _LENGTH_BITS), 258)
_DISTANCE_BASES = 1 + np.cumsum(1 << _DISTANCE_BITS) - (1 << _DISTANCE_BITS)


class _Code(NamedTuple):
    """A canonical Huffman code: each symbol's length and its bits as they are sent, and the symbol for any bits."""

    lengths: NDArray[np.int64]
    bits: NDArray[np.int64]
    symbols: NDArray[np.int16]


class _Header(NamedTuple):
    bits: int
    is_last: bool
    codes: tuple[_Code, ...]


def take_apart(stream: bytes, plain: bytes) -> tuple[list[tuple[bytes, int]], Matches]:
    """Return the header and the size of each block of a valid stream that inflates to `plain`, and the matches."""
    data, matches = np.frombuffer(stream + bytes(16), np.uint8), np.empty((len(plain) // 3 + 1, 3), np.int64)
    blocks, at, position, count = list[tuple[bytes, int]](), 0, 0, 0
    while True:
        _check_count(len(blocks) + 1, plain)
        ahead = int.from_bytes(stream[at // 8 : at // 8 + _LONGEST_HEADER_BYTES], "little") >> at % 8
        header, start = _header(ahead), position
        at += header.bits
        if header.codes:
            at, position, count = _read_symbols(data, at, header.codes, position, matches, count)
        else:
            size = int.from_bytes(stream[-(-at // 8) :][:2], "little")
            at, position = 8 * (-(-at // 8) + 4 + size), position + size
        blocks.append(((ahead % (1 << header.bits)).to_bytes(-(-header.bits // 8), "little"), position - start))
        if header.is_last:
            break
    (starts, lengths, distances), found = matches[:count].T, matches[:count]
    distances[distances == _nearest(np.frombuffer(plain, np.uint8), found)] = NEAREST
    starts -= np.append(0, starts + lengths)[:-1]
    return blocks, found


def put_together(blocks: Sequence[tuple[bytes, int]], matches: Matches, plain: bytes) -> bytes:
    """Undo `take_apart`. Raise a `ValueError` for choices that cannot be those for `plain`."""
    _check_count(len(blocks), plain)
    source, (gaps, lengths, distances) = np.frombuffer(plain, np.uint8), matches.T
    is_in_range = (gaps >= 0) & (lengths >= 3) & (lengths <= 258) & (distances >= 0) & (distances <= _WINDOW)
    if not is_in_range.all() or matches[:, :2].sum() > len(plain) or sum(size for _, size in blocks) != len(plain):
        raise ValueError
    matches = np.column_stack([np.cumsum(gaps + lengths) - lengths, lengths, distances])
    matches[:, 2] = np.where(distances == NEAREST, _nearest(source, matches), distances)
    out = np.zeros(2 * len(plain) + (_LONGEST_HEADER_BYTES + 16) * (len(blocks) + 1), np.uint8)
    at = position = count = 0
    for bits, size in blocks:
        header = _header(value := int.from_bytes(bits, "little"))
        out[at // 8 :][: len(bits) + 1] |= np.frombuffer((value << at % 8).to_bytes(len(bits) + 1, "little"), np.uint8)
        at, position = at + header.bits, position + size
        if header.codes:
            at, count = _write_symbols(out, at, header.codes, source[:position], position - size, matches, count)
        else:
            stored = np.array([size, ~size]).astype("<u2").tobytes() + plain[position - size : position]
            out[-(-at // 8) :][: len(stored)] = np.frombuffer(stored, np.uint8)
            at = 8 * (-(-at // 8) + len(stored))
    return out[: -(-at // 8)].tobytes()


def _check_count(blocks: int, plain: bytes) -> None:
    if blocks > 16 + len(plain) // _BYTES_PER_BLOCK:
        raise ValueError("its Deflate stream has too many blocks")


def _header(ahead: int) -> _Header:
    """Read the header with which some bits begin, from the lowest up."""
    at = 0

    def take(count: int) -> int:
        nonlocal at
        at += count
        return (ahead >> (at - count)) % (1 << count)

    is_last, kind = bool(take(1)), take(2)
    if kind != _DYNAMIC:
        return _Header(at, is_last, () if kind == _STORED else tuple(map(_code, _FIXED_LENGTHS)))
    literals, distances, given = 257 + take(5), 1 + take(5), np.zeros(len(_LENGTHS_ORDER), np.int64)
    for symbol in _LENGTHS_ORDER[: 4 + take(4)]:
        given[symbol] = take(3)
    code, lengths = _code(given), list[int]()
    while len(lengths) < literals + distances:
        take(int(code.lengths[symbol := int(code.symbols[(ahead >> at) % len(code.symbols)])]))
        extra_bits, least = _REPEATS.get(symbol, (0, 1))
        repeated = (lengths[-1:] or [0]) if symbol == 16 else [symbol * (symbol < 16)]
        lengths += repeated * (least + take(extra_bits))
    return _Header(at, is_last, (_code(lengths[:literals]), _code(lengths[literals:][:distances])))


def _code(lengths: Any) -> _Code:
    padded = np.zeros(len(_FIXED_LENGTHS[0]), np.int64)
    padded[: len(lengths)] = lengths
    return _Code(padded, *_assign(padded))


@kernel
def _assign(lengths: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int16]]:
    bits, symbols, code = np.zeros_like(lengths), np.zeros(1 << lengths.max(), np.int16), 0
    for length in range(1, _LONGEST_CODE + 1):
        for symbol in range(len(lengths)):
            if lengths[symbol] == length:
                for place in range(length):
                    bits[symbol] |= ((code >> place) & 1) << (length - 1 - place)
                symbols[bits[symbol] :: 1 << length] = symbol
                code += 1
        code <<= 1
    return bits, symbols


@inline
def _word(data: NDArray[np.uint8], at: int) -> Any:
    return simd.reinterpret(simd.load(data, at >> 3, 8), np.int64)


@inline
def _take(data: NDArray[np.uint8], at: int, count: int) -> Any:
    return (simd.lane(_word(data, at), 0) >> (at & 7)) & ((1 << count) - 1), at + count


@inline
def _take_symbol(data: NDArray[np.uint8], at: int, code: _Code) -> Any:
    symbol = code.symbols[_take(data, at, _LONGEST_CODE)[0] & (len(code.symbols) - 1)]
    return symbol, at + code.lengths[symbol]


@inline
def _put(out: NDArray[np.uint8], at: int, value: int, count: int) -> int:
    simd.store(out, at >> 3, simd.reinterpret(_word(out, at) | (value << (at & 7)), np.uint8))
    return at + count


@kernel
def _read_symbols(
    data: NDArray[np.uint8], at: int, codes: tuple[_Code, ...], position: int, matches: Matches, count: int
) -> tuple[int, int, int]:
    """Note the position, length and distance of each match of a block. Return the bit, position and count after it."""
    literals, distances = codes
    while at < 8 * len(data) - 128 and count < len(matches):
        symbol, at = _take_symbol(data, at, literals)
        if symbol == _END_OF_BLOCK:
            break
        length = 1
        if symbol > _END_OF_BLOCK:
            extra, at = _take(data, at, _LENGTH_BITS[symbol - 257])
            length = _LENGTH_BASES[symbol - 257] + extra
            symbol, at = _take_symbol(data, at, distances)
            extra, at = _take(data, at, _DISTANCE_BITS[symbol])
            matches[count, 0], matches[count, 1], matches[count, 2] = position, length, _DISTANCE_BASES[symbol] + extra
            count += 1
        position += length
    return at, position, count


@inline
def _put_number(
    out: NDArray[np.uint8], at: int, code: _Code, first: int, bases: Any, extra_bits: Any, value: int
) -> int:
    index = len(bases) - 1
    while index and bases[index] > value:
        index -= 1
    at = _put(out, at, code.bits[first + index], code.lengths[first + index])
    return _put(out, at, max(value - bases[index], 0), extra_bits[index])


@kernel
def _write_symbols(
    out: Any, at: int, codes: tuple[_Code, ...], plain: Any, position: int, matches: Matches, count: int
) -> tuple[int, int]:
    """Write a block that runs from `position` to the end of `plain`. Return the bit and the match that follow it."""
    literals, distances = codes
    while position < len(plain):
        if count < len(matches) and matches[count, 0] == position and position + matches[count, 1] <= len(plain):
            at = _put_number(out, at, literals, 257, _LENGTH_BASES, _LENGTH_BITS, matches[count, 1])
            at = _put_number(out, at, distances, 0, _DISTANCE_BASES, _DISTANCE_BITS, matches[count, 2])
            position, count = position + matches[count, 1], count + 1
        else:
            at = _put(out, at, literals.bits[plain[position]], literals.lengths[plain[position]])
            position += 1
    return _put(out, at, literals.bits[_END_OF_BLOCK], literals.lengths[_END_OF_BLOCK]), count


@kernel
def _nearest(plain: NDArray[np.uint8], matches: Matches) -> NDArray[np.int64]:
    """For matches at given positions, find the least distance among the latest places that begin with the same 2 bytes.

    It is 0 if none of `_MOST_CANDIDATES` within the window will do.
    """
    latest, earlier = np.full(1 << 16, -2 * _WINDOW), np.empty(_WINDOW, np.int64)
    nearest, listed = np.zeros(len(matches), np.int64), 0
    for number in range(len(matches)):
        start, length = matches[number, 0], matches[number, 1]
        while listed < start:
            pair = plain[listed] + 256 * plain[listed + 1]
            earlier[listed % _WINDOW], latest[pair] = latest[pair], listed
            listed += 1
        place = latest[plain[start] + 256 * plain[start + 1]]
        for _ in range(_MOST_CANDIDATES):
            if start - place > _WINDOW:
                break
            same = 2
            while same < length and plain[place + same] == plain[start + same]:
                same += 1
            if same == length:
                nearest[number] = start - place
                break
            place = earlier[place % _WINDOW]
    return nearest
