"""Decoding a block segment by segment, and measuring how long each segment's syndrome must be for that to work."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar import list_decoder
from blindpress.codes.polar.bits import Words, bit_at
from blindpress.codes.polar.code import Code
from blindpress.codes.polar.design import (
    LONGEST_SEGMENT,
    RATE_BITS,
    RAW,
    SHORTEST_SEGMENT,
    erasure_rate,
    grade_step,
    padded_size,
    places,
    segment_at,
    twist,
)
from blindpress.codes.polar.list_decoder import (
    LOST,
    PATHS,
    SUREST,
    Buffer,
    cost_of_zeros,
    enter_first_half,
    enter_second_half,
    join_halves,
    own_lanes,
)
from blindpress.codes.polar.syndrome import transform
from blindpress.native import simd
from blindpress.native.jit import kernel

Lengths = NDArray[np.int64]
_LLR_PER_BIT = 32
_PATIENCE = 32  # The search takes longer strides for each this many bits that it has gone past the cost.


@kernel
def measure(llrs: Buffer, bits: NDArray[np.uint8], ranking: Any, code: Code) -> tuple[int, Lengths]:
    """Return a block's grade, and for each of its segments a length of syndrome from which `decode` finds `bits`.

    The same lengths serve for the block under any keystream. A block that is not worth coding is graded `RAW`.
    """
    tree, padded = _plant(llrs, bits), padded_size(len(bits))
    cost = simd.total(cost_of_zeros(tree, padded, 2 * padded)) // _LLR_PER_BIT
    if cost + cost // 128 + 16 >= len(bits):
        return RAW, np.full(1, len(bits))
    grade, stride = 0, grade_step(len(bits), code)
    while grade + stride < RAW and erasure_rate(grade + (stride + 1) // 2) * padded <= cost << RATE_BITS:
        grade += stride

    zeros, lengths = np.zeros(padded, np.int16), np.empty(padded // SHORTEST_SEGMENT, np.int64)
    workspace, start, count = _new_workspace(padded), 0, 0
    while start < padded:
        size = segment_at(start, padded, grade, code.variance)[0]
        _reach_segment(tree, zeros, start, size)
        lengths[count] = _search(tree[size : 2 * size], ranking[1, size : 2 * size], code, workspace)
        start, count = start + size, count + 1
    return grade, lengths[:count]


@kernel
def decode(
    llrs: Buffer,
    mask: NDArray[np.uint8],
    grade: int,
    lengths: Lengths,
    syndrome: Words,
    at: int,
    ranking: Any,
    code: Code,
) -> NDArray[np.uint8]:
    """Return the likeliest bits which, added to `mask`, have the syndrome that begins at bit `at`.

    `lengths` begins with those of the block's segments, which must lie within their sizes and within the syndrome.
    """
    tree, padded = _plant(llrs, mask), padded_size(len(mask))
    found, workspace = np.empty(padded, np.int16), _new_workspace(padded)
    start = count = 0
    while start < padded:
        size = segment_at(start, padded, grade, code.variance)[0]
        _reach_segment(tree, found, start, size)
        _solve(tree[: 2 * size], lengths[count], syndrome, at, ranking, code, workspace, found[start:])
        start, at, count = start + size, at + lengths[count], count + 1
        while size < padded and not start & size:
            join_halves(found, start - 2 * size, size, own_lanes())
            size *= 2

    if len(mask) < padded:
        scattered, codeword = places(len(mask)), found.copy()
        for i in range(len(mask)):
            found[i] = codeword[scattered[i]]
    bits = np.empty_like(mask)
    for i in range(len(mask)):
        bits[i] = found[i] & 1 ^ mask[i]
    return bits


@kernel
def _plant(llrs: Buffer, flips: NDArray[np.uint8]) -> Buffer:
    """Return a tree of LLRs whose root is those of the padded block, once `flips` are added to its bits."""
    size, padded = len(llrs), padded_size(len(llrs))
    tree = np.empty(2 * padded, np.int16)
    root = tree[padded:] if size == padded else tree[:size]
    for i in range(size):
        llr = llrs[i] if llrs[i] else np.int16(1)
        root[i] = -llr if flips[i] else llr
    if size < padded:
        tree[padded:] = SUREST
        scattered = places(size)
        for i in range(size):
            tree[padded + scattered[i]] = root[i]
    return tree


@kernel
def _new_workspace(padded: int) -> Any:
    vectors = min(padded, LONGEST_SEGMENT) * PATHS
    room = np.empty(5 * vectors + PATHS, np.int16)
    room = room[-room.ctypes.data % 64 // 2 :]  # A vector that straddles cache lines takes twice as long to load.
    return room[: 2 * vectors], room[2 * vectors : 3 * vectors], room[3 * vectors :]


@kernel
def _reach_segment(tree: Buffer, found: Buffer, start: int, size: int) -> None:
    """Work the LLRs down to a segment, given the bits `found` for the segments before it."""
    half = start & -start if start else len(tree) // 2
    if start:
        enter_second_half(tree, half, found, start - half, own_lanes())
    while half > size:
        half //= 2
        enter_first_half(tree, half)


@kernel
def _search(llrs: Buffer, ranks: Any, code: Code, workspace: Any) -> int:
    """Try lengths from the segment's information upwards, until the all-zero word wins."""
    size, weakest = len(llrs), simd.load(llrs, 0, PATHS)
    for at in range(0, size, PATHS):
        weakest = simd.minimum(weakest, simd.load(llrs, at, PATHS))
    if simd.least(weakest) > 0:
        return 0
    cost = simd.total(cost_of_zeros(llrs, 0, size)) // _LLR_PER_BIT
    length, trunk = max(cost - code.head_start, code.step) // code.step * code.step, np.empty(2 * size, np.int16)
    while length < size:
        _twist(llrs, length, code, 1, trunk[size:])
        if list_decoder.decode(trunk, ranks, length, code.reach, np.bool_(True), *workspace) != LOST:
            return length
        length += code.step * (1 + max(length - cost, 0) // _PATIENCE)
    return size


@kernel
def _twist(source: Buffer, length: int, code: Code, direction: int, target: Buffer) -> None:
    for start in range(0, len(source), 64):
        turn = direction * twist(length, start // 64, code) & 63
        low, high = simd.load(source, start, PATHS), simd.load(source, start + PATHS, PATHS)
        for half in 0, PATHS:
            lanes = own_lanes() + (turn + half)
            rotated = simd.where(lanes & PATHS == 0, simd.permute(low, lanes), simd.permute(high, lanes))
            simd.store(target, start + half, rotated)


@kernel
def _solve(
    trunk: Buffer, length: int, syndrome: Words, at: int, ranking: Any, code: Code, workspace: Any, found: Buffer
) -> None:
    """Decode a segment as any word with its syndrome, plus the likeliest word whose syndrome is zero."""
    size = len(trunk) // 2
    llrs = trunk[size:]
    if not length:
        for i in range(size):
            found[i] = llrs[i] >> 15
        return
    leader = np.zeros(size // 64, np.uint64)
    for rank in range(length):
        output = ranking[0, size + rank]
        leader[output >> 6] |= bit_at(syndrome, at + rank) << np.uint64(output & 63)
    transform(leader)
    _twist(llrs, length, code, 1, llrs)
    for i in range(0, size, PATHS):
        word = simd.splat(np.int32(leader[i >> 6] >> np.uint64(i & 63)), PATHS)
        flip = -simd.convert(word >> simd.lane_numbers(word) & 1, np.int16)
        simd.store(found, i, flip)
        simd.store(llrs, i, (simd.load(llrs, i, PATHS) ^ flip) - flip)
    if length < size:
        lane = list_decoder.decode(trunk, ranking[1, size : 2 * size], length, code.reach, np.bool_(False), *workspace)
        for i in range(size):
            found[i] ^= workspace[1][i * PATHS + lane]
    _twist(found[:size], length, code, -1, found)
