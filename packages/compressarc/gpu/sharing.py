"""`layers.share_up` and `layers.share_down`. Each one's backward pass walks the other's forward path.

Going up, a row adds the few rows that it lies over, all in one launch. Going down takes one for each axis.
"""

from functools import partial

import numpy as np
import triton.language as tl
from torch import Tensor

from compressarc.architecture import AXES, TENSORS
from compressarc.gpu.fibres import FIBRES, Fibres, some_fibres
from compressarc.gpu.launching import Block, Chain, Kernel, Launch, Pointer, inline
from compressarc.gpu.matrices import Matrices
from compressarc.gpu.norm import moments_of, store_moments
from compressarc.gpu.plan import Plan, Tiles
from compressarc.gpu.products import add_gradient, normed_output, project_backward, projected
from compressarc.gpu.tiles import LANES, field, lanes, overwrite, read, tile, tile_rows

_WARPS = 8
"""With more threads than rows, each reads its own row's source, and none waits for another in the loop."""


@inline
def gathered(
    tiles: Pointer, sources: Pointer, weights: Pointer | None, rows: int, y: Pointer, width: tl.constexpr
) -> Block:
    """These tiles also give the number of smaller tensors that theirs takes from."""
    row, exists, _ = tile_rows(tiles)
    at, live, _ = tile(tiles, width)
    total = read(y, at, live)
    for smaller in tl.range(field(tiles, 3), loop_unroll_factor=4):
        values = read(y, read(sources, smaller * rows + row, exists) * width + lanes(), live)
        if weights is not None:
            values *= read(weights, smaller * rows + row, exists)
        total += values
    return total


@Kernel
def spread(tiles: Pointer, sources: Pointer, rows: int, own: Pointer, y: Pointer, sums: Pointer) -> None:
    at, live, _ = tile(tiles, LANES)
    total = gathered(tiles, sources, None, rows, own, LANES)
    tl.store(y + at, total, live)
    store_moments(tiles, sums, total, live)


@Kernel
def spread_gradient(
    tiles: Pointer,
    sources: Pointer,
    weights: Pointer,
    rows: int,
    dy: Pointer,
    saved: Pointer,
    into: Pointer,
    d_into: Pointer,
    g: Pointer,
    width: tl.constexpr,
) -> None:
    add_gradient(tiles, saved, into, d_into, gathered(tiles, sources, weights, rows, dy, width), g)


@Kernel
def collect(
    table: Pointer, count: int, length: int, weights: Pointer | None, y: Pointer, width: tl.constexpr
) -> None:
    row, stride, smaller, live = some_fibres(table, count)
    lane = tl.arange(0, width)[None, :]
    own, total = read(y, smaller * width + lane, live), tl.full((FIBRES, width), 0, tl.float32)
    for _place in tl.range(length, loop_unroll_factor=4):
        values = read(y, row * width + lane, live)
        if weights is not None:
            values *= read(weights, row, live)
        total, row = total + values, row + stride
    overwrite(y, smaller * width + lane, own + total, live)


def share_up(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    """A tensor that the last layer leaves out takes part with matrices of zeros."""
    (tiles, sources, _), y, scratch = plan.shared(_sources), plan.buffer(), plan.scratch[0]
    into, out = (matrices.add(tiles, plan.weights(stage, role)) for role in ("in", "out"))
    exchange = Chain(
        [spread(len(tiles), tiles.table, sources, plan.size, scratch, y, plan.sums, warps=_WARPS)],
        _descend(plan, scratch, average=False),
    )
    first = projected(plan, tiles, into, scratch, project_backward, scratch)
    return first + exchange + normed_output(plan, tiles, out, y, scratch)


def share_down(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    (tiles, sources, weights), y, dy = plan.shared(_sources), plan.buffer(8), plan.scratch[0]
    into, out = (matrices.add(tiles, plan.weights(stage, role)) for role in ("in", "out"))
    first = projected(
        plan, tiles, into, y, partial(spread_gradient, warps=_WARPS), sources, weights, plan.size, dy
    )
    exchange = Chain(_descend(plan, y, average=True)) + moments_of(plan, tiles, y, y.shape[1])
    return first + exchange + normed_output(plan, tiles, out, y, dy)


def _descend(plan: Plan, y: Tensor, *, average: bool) -> list[Launch]:
    launches = []
    for axis in AXES[::-1]:
        fibres, weights = plan.shared(_along, axis)
        launches.append(collect(*fibres.arguments, weights if average else None, y, width=y.shape[1]))
    return launches


def _along(plan: Plan, axis: str) -> tuple[Fibres, Tensor]:
    pairs = ((s, s.replace(axis, "")) for s in TENSORS if axis in s)
    ends = [(plan.numbered(s), plan.numbered(smaller)) for s, smaller in pairs if smaller in TENSORS]
    return Fibres(plan, axis, ends), plan.put(_weights(plan, axis))


def _sources(plan: Plan) -> tuple[Tiles, Tensor, Tensor]:
    """By smaller tensor and row: the row there that it lies over, and its share of that one's average."""
    paths = {s: [(plan.numbered(s), np.ones(1))] for s in TENSORS}
    for axis in AXES:
        shares = _weights(plan, axis)
        for s in (s for s in TENSORS if axis in s and s.replace(axis, "") in TENSORS):
            own = shares[plan.numbered(s)]
            paths[s] += [(rows, weight * own) for rows, weight in paths[s.replace(axis, "")]]
    shape = (len(TENSORS) - 1, plan.size)
    sources, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    for (own, _), *others in paths.values():
        for place, (rows, weight) in enumerate(others):
            sources[place, own], weights[place, own] = rows, weight
    tiles = plan.tiles_over(plan.rows, {s: [len(each) - 1] for s, each in paths.items()})
    return tiles, plan.put(sources), plan.put(weights)


def _weights(plan: Plan, axis: str) -> np.ndarray:
    """Each row's share of the average along the axis."""
    weights = np.full(plan.size, 1 / plan.puzzle.lengths[axis])
    if axis in "hw" and plan.puzzle.output_size_certain:
        for s in (s for s in TENSORS if axis in s):
            rows = plan.numbered(s)  # a tensor without rows reads the first row's mask
            mask = plan.puzzle.mask[:, None, None, : rows.shape[3], : rows.shape[4]]
            weights[rows] = mask / (mask.sum(AXES.index(axis), keepdims=True) + 1e-4)
    return weights
