"""Successive-cancellation list decoding (Tal and Vardy, 2015), with one path in each lane of a vector.

The LLRs of a node of ``n`` bits lie at ``[n, 2n)`` of a buffer, and decided bits are masks, 0 or -1. Paths are never
copied: a node returns the lane that each path held when it was entered, and its parent permutes what it reads.

No LLR is ever zero and no tie depends on a sign, so adding a codeword to the source adds it to the result, exactly.
The owner relies on that to learn what the receiver will find by decoding the all-zero word.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress.native import simd
from blindpress.native.jit import compiler, inline

PATHS = 32
SUREST = 32767
LOST = -1

_WORST = 1023  # A path's key has ten bits for how far it trails the best, one for a flip and five for its lane.
Buffer = NDArray[np.int16]


@inline
def _fine_softplus(sizes: Any) -> Any:
    """Approximate ``log2(1 + 2**-x)`` by a quartic, in 2048ths of an LLR's unit, for lanes that are not negative."""
    near = simd.subtract_saturating(255, simd.reinterpret(sizes, np.uint16))
    square = simd.convert(near * near, np.uint32)
    return simd.convert((square * square) >> 16, np.uint16)


@inline
def softplus(sizes: Any) -> Any:
    """Return the code length of the likelier bit, given the size of its LLR and in the same units."""
    return simd.reinterpret((_fine_softplus(sizes) + 1000) >> 11, np.int16)


@inline
def cost_of_zeros(llrs: Buffer, start: int, stop: int) -> Any:
    """Sum, lane by lane, the code length of the bits being zeros."""
    costs = simd.splat(np.int32(0), PATHS)
    for at in range(start, stop, PATHS):
        llr = simd.load(llrs, at, PATHS)
        costs += simd.convert(softplus(abs(llr)) - simd.minimum(llr, 0), np.int32)
    return costs


@inline
def enter_first_half(llrs: Buffer, half: int) -> None:
    """Find the LLRs of the sums of the two halves of a node."""
    for at in range(half, 2 * half, PATHS):
        first, second = simd.load(llrs, at + half, PATHS), simd.load(llrs, at + 2 * half, PATHS)
        low, high = simd.minimum(abs(first), abs(second)), simd.maximum(abs(first), abs(second))
        doubt = (_fine_softplus(high - low) - _fine_softplus(high + low) + 1000) >> 11
        size = simd.maximum(low - simd.reinterpret(doubt, np.int16), 1)
        simd.store(llrs, at, simd.where((first ^ second) < 0, -size, size))


@inline
def _given_sum(first: Any, second: Any, sums: Any) -> Any:
    """Return the LLRs of bits of a second half, given those of both halves and the masks of their decided `sums`."""
    llr = simd.maximum(simd.add_saturating((first ^ sums) - sums, second), -SUREST)
    return simd.where(llr == 0, (second >> 15) | 1, llr)


@inline
def enter_second_half(llrs: Buffer, half: int, bits: Buffer, sums_at: int, origin: Any) -> None:
    """Find the LLRs of the second half of a node, given the sums at `sums_at` and the paths' `origin`."""
    for at in range(half, 2 * half, PATHS):
        first = simd.permute(simd.load(llrs, at + half, PATHS), origin)
        second = simd.permute(simd.load(llrs, at + 2 * half, PATHS), origin)
        simd.store(llrs, at, _given_sum(first, second, simd.load(bits, sums_at + at - half, PATHS)))


@inline
def _leave_trunk(trunk: Buffer, llrs: Buffer, half: int, bits: Buffer, sums_at: int) -> None:
    """Enter the second half of a node of the trunk, whose own LLRs are the same for every path."""
    for i in range(half):
        first = simd.splat(trunk[np.uint64(2 * half + i)], PATHS)
        second = simd.splat(trunk[np.uint64(3 * half + i)], PATHS)
        simd.store(llrs, (half + i) * PATHS, _given_sum(first, second, simd.load(bits, (sums_at + i) * PATHS, PATHS)))


@inline
def _clear(bits: Buffer, start: int, size: int) -> None:
    for at in range(start * PATHS, (start + size) * PATHS, PATHS):
        simd.store(bits, at, simd.splat(np.int16(0), PATHS))


@inline
def _is_mixed(ranks: Any, length: int, start: int, size: int) -> Any:
    """Say whether a node has outputs both known and not. Its first has the lowest rank, and its last the highest."""
    return ranks[np.uint64(start)] < length <= ranks[np.uint64(start + size - 1)]


@inline
def join_halves(bits: Buffer, start: int, half: int, origin: Any) -> None:
    """Turn a node's sums and second half into its bits."""
    for at in range(start, start + half, PATHS):
        sums = simd.permute(simd.load(bits, at, PATHS), origin)
        simd.store(bits, at, sums ^ simd.load(bits, at + half, PATHS))


@inline
def own_lanes() -> Any:
    return simd.lane_numbers(simd.splat(np.int16(0), PATHS))


@inline
def _trails(costs: Any) -> Any:
    return simd.convert(simd.minimum(costs - simd.least(costs), _WORST), np.int16)


@inline
def _keys(trails: Any, flipped: int) -> Any:
    return simd.reinterpret((trails << 6) | own_lanes() | flipped, np.uint16)


@inline
def _decide(llrs: Buffer, span: int, bits: Buffer, start: int, costs: Any, reach: int, forks: Buffer) -> Any:
    """Decide a node with no known output: take the likelier bits, and fork wherever the other could make the list."""
    weakest, cost = simd.splat(np.int16(SUREST), PATHS), simd.splat(np.int16(0), PATHS)
    for at in range(span, 2 * span, PATHS):
        llr = simd.load(llrs, at, PATHS)
        cost = simd.add_saturating(cost, softplus(abs(llr)))
        weakest = simd.minimum(weakest, abs(llr))
        simd.store(bits, start + at - span, llr >> 15)
    costs += simd.convert(cost, np.int32)
    trails, origin = _trails(costs), own_lanes()
    room = min(simd.greatest(trails), reach) - trails
    if not simd.bitmask(weakest < room):
        return costs, origin

    noted = 0
    for at in range(span, 2 * span, PATHS):
        sizes = simd.permute(abs(simd.load(llrs, at, PATHS)), origin)
        if simd.bitmask(sizes < room):
            flips = _keys(trails + simd.minimum(sizes, _WORST - trails), PATHS)
            # One list ascends and the other descends, so their lanewise minimum is the better half of both.
            keys = simd.minimum(simd.sort(_keys(trails, 0)), ~simd.sort(~flips))
            choices, trails = simd.reinterpret(keys, np.int16), simd.reinterpret(keys >> 6, np.int16)
            origin = simd.permute(origin, choices)
            room = min(simd.greatest(trails), reach) - trails
            simd.store(forks, noted, choices)
            forks[noted + PATHS] = (at - span) // PATHS
            noted += PATHS + 1
    for at in range(start, start + span, PATHS):
        simd.store(bits, at, simd.permute(simd.load(bits, at, PATHS), origin))
    lanes = own_lanes()
    while noted:
        noted -= PATHS + 1
        lanes = simd.permute(simd.load(forks, noted, PATHS), lanes)
        at = start + PATHS * forks[noted + PATHS]
        simd.store(bits, at, simd.load(bits, at, PATHS) ^ ((lanes << 10) >> 15))
    return simd.convert(trails, np.int32), origin


@compiler(_nrt=False)
def decode(
    trunk: Buffer,
    ranks: Any,
    length: int,
    reach: int,
    expect_zeros: np.bool_,
    llrs: Buffer,
    bits: Buffer,
    notes: Buffer,
) -> int:
    """Find the likeliest word whose `length` lowest-ranked outputs are zero, and return the lane that holds it.

    Parameters
    ----------
    trunk : ndarray of int16, shape (2 n,)
        The LLRs, none of them zero, after as much room. Until the first unknown output all paths are one, so the nodes
        that lead there are worked out here, a vector of bits at a time.
    ranks : ndarray of uint16, shape (n,)
        The rank of each output.
    reach
        No path is begun that trails the best by this much.
    expect_zeros
        Return `LOST` as soon as the result cannot be the all-zero word. A plain bool would be compiled in, twice.
    llrs, bits, notes : ndarray of int16
        Room for ``2 n``, ``n`` and ``2 n`` vectors. Bit ``i`` of the result is left in vector ``i`` of `bits`.
    """
    size, start, depth = len(ranks), 0, 0
    origins, forks = notes, notes[17 * PATHS :]
    while size > PATHS and _is_mixed(ranks, length, start, size):
        size, depth = size >> 1, depth + 1
        if ranks[np.uint64(start + size - 1)] < length:
            _clear(bits, start, size)
            enter_second_half(trunk, size, bits, start * PATHS, own_lanes())
            simd.store(origins, depth * PATHS, own_lanes())
            start += size
        else:
            enter_first_half(trunk, size)
    for i in range(size, 2 * size):
        simd.store(llrs, i * PATHS, simd.splat(trunk[np.uint64(i)], PATHS))

    costs = simd.convert(simd.where(own_lanes() == 0, own_lanes(), _WORST), np.int32)
    ones, trunk_depth = simd.splat(np.int16(0), PATHS), depth
    while True:
        while _is_mixed(ranks, length, start, size):
            size, depth = size >> 1, depth + 1
            enter_first_half(llrs, size * PATHS)
        origin = own_lanes()
        if ranks[np.uint64(start)] < length:
            costs += cost_of_zeros(llrs, size * PATHS, 2 * size * PATHS)
            _clear(bits, start, size)
        else:
            costs, origin = _decide(llrs, size * PATHS, bits, start * PATHS, costs, reach, forks)
            if expect_zeros:
                ones = simd.permute(ones, origin)
                for at in range(start * PATHS, (start + size) * PATHS, PATHS):
                    ones |= simd.load(bits, at, PATHS)
                if not simd.bitmask(ones == 0):
                    return LOST
        start += size
        while depth and not start & size:
            join_halves(bits, (start - 2 * size) * PATHS, size * PATHS, origin)
            origin = simd.permute(simd.load(origins, depth * PATHS, PATHS), origin)
            size, depth = 2 * size, depth - 1
        if not depth:
            best = simd.least(_keys(_trails(costs), 0)) % PATHS
            return LOST if expect_zeros and simd.lane(ones, best) else int(best)
        simd.store(origins, depth * PATHS, origin)
        if depth <= trunk_depth:
            _leave_trunk(trunk, llrs, size, bits, start - size)
            trunk_depth = depth - 1
        else:
            enter_second_half(llrs, size * PATHS, bits, (start - size) * PATHS, origin)
