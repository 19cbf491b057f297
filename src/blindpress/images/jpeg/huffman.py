"""Huffman tables. A table is the bytes that a DHT segment gives it: 16 counts of codes by length, then the symbols."""

import functools

import numpy as np
from numpy.typing import NDArray

from blindpress.errors import ImageError

LONGEST_CODE = 16

# The content of a DHT segment with the typical tables of T.81, Annex K, which Motion JPEG frames leave out.
_TYPICAL = bytes.fromhex(
    "0000010501010101010100000000000000000102030405060708090a0b100002010303020403050504040000017d01020300041105122131"
    "410613516107227114328191a1082342b1c11552d1f02433627282090a161718191a25262728292a3435363738393a434445464748494a53"
    "5455565758595a636465666768696a737475767778797a838485868788898a92939495969798999aa2a3a4a5a6a7a8a9aab2b3b4b5b6b7b8"
    "b9bac2c3c4c5c6c7c8c9cad2d3d4d5d6d7d8d9dae1e2e3e4e5e6e7e8e9eaf1f2f3f4f5f6f7f8f9fa01000301010101010101010100000000"
    "00000102030405060708090a0b1100020102040403040705040400010277000102031104052131061241510761711322328108144291a1b1"
    "c109233352f0156272d10a162434e125f11718191a262728292a35363738393a434445464748494a535455565758595a636465666768696a"
    "737475767778797a82838485868788898a92939495969798999aa2a3a4a5a6a7a8a9aab2b3b4b5b6b7b8b9bac2c3c4c5c6c7c8c9cad2d3d4"
    "d5d6d7d8d9dae2e3e4e5e6e7e8e9eaf2f3f4f5f6f7f8f9fa"
)


def split(content: bytes) -> dict[int, bytes]:
    """Split the content of a DHT segment. A table's key is its class times 16, plus its number."""
    found, at = {}, 0
    while at < len(content):
        end = at + 1 + LONGEST_CODE + sum(content[at + 1 : at + 1 + LONGEST_CODE])
        if end > len(content):
            raise ImageError("a Huffman table of the JPEG data is cut short")
        found[content[at]], at = content[at + 1 : end], end
    return found


TYPICAL = split(_TYPICAL)
EMPTY = bytes(LONGEST_CODE)


def _assign(table: bytes) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Return the symbols, the length of each one's code, and how many of the 16-bit words begin with that code."""
    numbers = np.frombuffer(table, np.uint8).astype(np.int64)
    lengths = np.repeat(np.arange(1, LONGEST_CODE + 1), numbers[:LONGEST_CODE])
    spans = 1 << (LONGEST_CODE - lengths)
    if spans.sum() > 1 << LONGEST_CODE:
        raise ImageError("a Huffman table of the JPEG data has more codes than fit")
    return numbers[LONGEST_CODE:], lengths, spans


@functools.lru_cache(8)
def for_decoding(chosen: tuple[bytes, ...]) -> NDArray[np.uint16]:
    """Map each table and the next 16 bits to ``256 * length + symbol``, or to 0 if they begin with no code."""
    lookup = np.zeros((len(chosen), 1 << LONGEST_CODE), np.uint16)
    for row, (symbols, lengths, spans) in zip(lookup, map(_assign, chosen), strict=True):
        row[: spans.sum()] = np.repeat((256 * lengths + symbols).astype(np.uint16), spans)
    return lookup


@functools.lru_cache(8)
def for_encoding(chosen: tuple[bytes, ...]) -> NDArray[np.int32]:
    """Map each table and symbol to ``256 * code + length`` of its first code, or to 0 if it has none.

    Examples
    --------
    >>> [divmod(int(entry), 256) for entry in for_encoding((TYPICAL[0],))[0, :3]]
    [(0, 2), (2, 3), (3, 3)]
    """
    lookup = np.zeros((len(chosen), 256), np.int32)
    for row, (symbols, lengths, spans) in zip(lookup, map(_assign, chosen), strict=True):
        distinct, firsts = np.unique(symbols, return_index=True)
        row[distinct] = (256 * ((spans.cumsum() - spans) // spans) + lengths)[firsts]
    return lookup
