"""`layers.softmax`. Each of its two channels has a plane, and each subset of the axes has a lane there.

A lane's number has a bit for each axis of its subset. So one launch for each axis, which works on the lanes
with that bit, takes every subset's log-sum-exp.
"""

from itertools import combinations

import numpy as np
import triton.language as tl

from compressarc.gpu.fibres import Fibres, some_fibres
from compressarc.gpu.launching import Block, Chain, Kernel, Pointer, inline
from compressarc.gpu.matrices import NONE, Matrices
from compressarc.gpu.plan import Plan
from compressarc.gpu.products import project
from compressarc.gpu.tiles import LANES, dot, lanes, matrix, overwrite, product_backward, read, tile

_BITS = {"c": 1, "d": 2, "h": 4, "w": 8}


@Kernel
def total_along(
    table: Pointer,
    count: int,
    length: int,
    bit: int,
    y: Pointer,
    rows: int,
    logs: tl.constexpr,
) -> None:
    """Replaces each value by its fibre's sum, or log-sum-exp. The grid's second axis is the plane."""
    first, stride, _, live = some_fibres(table, count)
    at = (tl.program_id(1) * rows + first) * LANES + lanes()
    top = read(y, at, live)
    total = tl.exp(top - top) if logs else top
    for place in tl.range(1, length, loop_unroll_factor=4):
        value = read(y, at + place * stride * LANES, live)
        if logs:
            higher = tl.maximum(top, value)
            total, top = total * tl.exp(top - higher) + tl.exp(value - higher), higher
        else:
            total += value
    if logs:
        total = top + tl.log(total)
    tl.debug_barrier()
    for place in range(length):
        tl.store(y + at + place * stride * LANES, total, live & ((lanes() & bit) != 0))


@inline
def shares_of(
    x: Block, into: Pointer, totals: Pointer, at: Block, live: Block, tensor: Block, plane: Block
) -> Block:
    return tl.exp(dot(x, matrix(into, tensor, plane)) - read(totals, at, live))


@Kernel
def add_softmaxes(
    tiles: Pointer, into: Pointer, totals: Pointer, out: Pointer, x: Pointer, rows: int
) -> None:
    at, live, tensor = tile(tiles)
    values = read(x, at, live)
    updated = values
    for plane in range(2):
        p = shares_of(values, into, totals, at + plane * rows * LANES, live, tensor, plane)
        updated += dot(p, matrix(out, tensor, plane))
    overwrite(x, at, updated, live)


@Kernel
def weigh_gradients(
    tiles: Pointer,
    saved: Pointer,
    into: Pointer,
    totals: Pointer,
    out: Pointer,
    d_out: Pointer,
    g: Pointer,
    weighed: Pointer,
    rows: int,
) -> None:
    at, live, tensor = tile(tiles)
    plane = tl.program_id(1)
    p = shares_of(read(saved, at, live), into, totals, at + plane * rows * LANES, live, tensor, plane)
    dp = product_backward(p, read(g, at, live), out, d_out, tensor, plane)
    tl.store(weighed + at + plane * rows * LANES, p * dp, live)


@Kernel
def softmaxes_backward(
    tiles: Pointer,
    saved: Pointer,
    into: Pointer,
    d_into: Pointer,
    totals: Pointer,
    out: Pointer,
    weighed: Pointer,
    g: Pointer,
    rows: int,
) -> None:
    at, live, tensor = tile(tiles)
    values, gradient = read(saved, at, live), read(g, at, live)
    updated = gradient
    for plane in range(2):
        own = at + plane * rows * LANES
        dp = dot(gradient, tl.trans(matrix(out, tensor, plane)))
        dy = shares_of(values, into, totals, own, live, tensor, plane) * (dp - read(weighed, own, live))
        updated += product_backward(values, dy, into, d_into, tensor, plane)
    overwrite(g, at, updated, live)


def softmax(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    ins, outs = plan.weights(stage, "in"), plan.weights(stage, "out")
    tiles, saved, totals, weighed = plan.all_tiles, plan.buffer(), plan.buffer(2), plan.scratch[1]
    into = matrices.add(tiles, {s: _by_lane(s, each.T[:, None]).swapaxes(1, 2) for s, each in ins.items()})
    out = matrices.add(
        tiles, {s: _by_lane(s, np.stack([each[0::2], each[1::2]])) for s, each in outs.items()}
    )

    along = Chain()
    for axis, bit in _BITS.items():
        fibres = Fibres.along(plan, axis)
        common = ((fibres.programs, 2), fibres.table, len(fibres.table), fibres.length, bit)
        along += Chain(
            [total_along(*common, totals, plan.size, logs=True)],
            [total_along(*common, weighed, plan.size, logs=False)],
        )
    count, table, rows = len(tiles), tiles.table, plan.size
    first = Chain(
        [project((count, 2), table, plan.x, into.weights, saved, totals, rows)],
        [
            softmaxes_backward(
                count, table, saved, into.weights, into.shares, totals, out.weights, weighed, plan.g, rows
            )
        ],
    )
    last = Chain(
        [add_softmaxes(count, table, into.weights, totals, out.weights, plan.x, rows)],
        [
            weigh_gradients(
                (count, 2), table, saved, into.weights, totals, out.weights, out.shares, plan.g, weighed, rows
            )
        ],
    )
    return first + along + last


def _by_lane(tensor: str, places: np.ndarray) -> np.ndarray:
    """From (plane, subset, channel), with the subsets in the model's order, to (plane, lane, channel)."""
    bits = [_BITS[axis] for axis in tensor.lstrip("e")]
    used = [sum(subset) for size in range(len(bits)) for subset in combinations(bits, size + 1)]
    result = np.full((2, LANES.value, places.shape[2]), NONE)
    result[:, used] = places
    return result
