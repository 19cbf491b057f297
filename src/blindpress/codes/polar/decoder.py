"""Decoding a block segment by segment, and measuring how long each segment's syndrome must be for that to work."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.codes.polar import list_decoder
from blindpress.codes.polar.bits import Words
from blindpress.codes.polar.code import Code
from blindpress.codes.polar.coset import new_tree, new_workspace, search_coset, unpad
from blindpress.codes.polar.design import (
    LONGEST_SEGMENT,
    RATE_BITS,
    SHORTEST_SEGMENT,
    UNCODED,
    erasure_rate,
    grade_step,
    padded_size,
    segment_at,
    twist,
)
from blindpress.codes.polar.list_decoder import (
    LOST,
    PATHS,
    Buffer,
    cost_of_zeros,
    enter_first_half,
    enter_second_half,
    join_halves,
    own_lanes,
)
from blindpress.native import simd
from blindpress.native.jit import kernel

Lengths = NDArray[np.int64]
_LLR_PER_BIT = 32
_PATIENCE = 32  # The search takes longer strides for each this many bits that it has gone past the cost.


@kernel
def measure(llrs: Buffer, bits: NDArray[np.uint8], ranking: Any, code: Code, head_start: int) -> tuple[int, Lengths]:
    """Return a block's grade, and for each of its segments a length of syndrome from which `decode` finds `bits`.

    The same lengths serve for the block under any keystream. A block that is not worth coding is graded `UNCODED`.

    Parameters
    ----------
    llrs, bits : ndarray, shape (n,)
    ranking : ndarray of uint16, shape (2, 2 * LONGEST_SEGMENT)
        From `design.ranking`.
    head_start
        How many bits below a segment's information the search for its length begins. Decoding does not depend on it.
    """
    tree, padded = new_tree(llrs, bits), padded_size(len(bits))
    cost = simd.total(cost_of_zeros(tree, padded, 2 * padded)) // _LLR_PER_BIT
    if cost + cost // 128 + 16 >= len(bits):
        return UNCODED, np.full(1, len(bits))
    grade, stride = 0, grade_step(len(bits), code)
    while grade + stride < UNCODED and erasure_rate(grade + (stride + 1) // 2) * padded <= (cost << RATE_BITS):
        grade += stride

    zeros, lengths = np.zeros(padded, np.int16), np.empty(padded // SHORTEST_SEGMENT, np.int64)
    workspace, start, count = new_workspace(min(padded, LONGEST_SEGMENT)), 0, 0
    while start < padded:
        size = segment_at(start, padded, grade, code.variance)[0]
        _reach_segment(tree, zeros, start, size)
        lengths[count] = _search(tree[size : 2 * size], ranking[1, size : 2 * size], code, head_start, workspace)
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

    `llrs`, `mask` and the result have shape (n,).
    `lengths` begins with those of the block's segments, which must lie within their sizes and within the syndrome.
    """
    tree, padded = new_tree(llrs, mask), padded_size(len(mask))
    found, workspace = np.empty(padded, np.int16), new_workspace(min(padded, LONGEST_SEGMENT))
    start = count = 0
    while start < padded:
        size = segment_at(start, padded, grade, code.variance)[0]
        _reach_segment(tree, found, start, size)
        _solve(tree[: 2 * size], lengths[count], syndrome, at, ranking, code, workspace, found[start:])
        start, at, count = start + size, at + lengths[count], count + 1
        while size < padded and not start & size:
            join_halves(found, start - 2 * size, size, own_lanes())
            size *= 2
    return unpad(found, mask)


@kernel
def _reach_segment(tree: Buffer, found: Buffer, start: int, size: int) -> None:
    """Work the `tree` (2 n,) down to a segment, given the masks `found` (n,) for the segments before it."""
    half = start & -start if start else len(tree) // 2
    if start:
        enter_second_half(tree, half, found, start - half, own_lanes())
    while half > size:
        half //= 2
        enter_first_half(tree, half)


@kernel
def _search(llrs: Buffer, ranks: Any, code: Code, head_start: int, workspace: Any) -> int:
    """Try lengths from the segment's information upwards, until the all-zero word wins."""
    size, weakest = len(llrs), simd.load(llrs, 0, PATHS)
    for at in range(0, size, PATHS):
        weakest = simd.minimum(weakest, simd.load(llrs, at, PATHS))
    if simd.least(weakest) > 0:
        return 0
    cost = simd.total(cost_of_zeros(llrs, 0, size)) // _LLR_PER_BIT
    length, trunk = max(cost - head_start, code.step) // code.step * code.step, np.empty(2 * size, np.int16)
    while length < size:
        _twist(llrs, length, code, 1, trunk[size:])
        if list_decoder.decode(trunk, ranks, length, code.reach, np.bool_(True), *workspace) != LOST:
            return length
        length += code.step * (1 + max(length - cost, 0) // _PATIENCE)
    return size


@kernel
def _twist(source: Buffer, length: int, code: Code, direction: int, target: Buffer) -> None:
    """Rotate each run of 64 of `source` into `target`, both of shape (n,), forwards or back as `direction` says."""
    for start in range(0, len(source), 64):
        turn = (direction * twist(length, start // 64, code)) & 63
        low, high = simd.load(source, start, PATHS), simd.load(source, start + PATHS, PATHS)
        for half in 0, PATHS:
            lanes = own_lanes() + (turn + half)
            rotated = simd.where((lanes & PATHS) == 0, simd.permute(low, lanes), simd.permute(high, lanes))
            simd.store(target, start + half, rotated)


@kernel
def _solve(
    trunk: Buffer, length: int, syndrome: Words, at: int, ranking: Any, code: Code, workspace: Any, found: Buffer
) -> None:
    """Decode a segment, whose LLRs are the second half of `trunk`, into the start of `found`."""
    size = len(trunk) // 2
    llrs = trunk[size:]
    if not length:
        for i in range(size):
            found[i] = llrs[i] >> 15
        return
    _twist(llrs, length, code, 1, llrs)
    lane = search_coset(trunk, length, syndrome, at, ranking, code.reach, workspace, found)
    for i in range(size):
        found[i] ^= workspace[1][i * PATHS + lane]
    _twist(found[:size], length, code, -1, found)
