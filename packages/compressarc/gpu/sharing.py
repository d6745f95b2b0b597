"""`layers.share_up` and `layers.share_down`. Each one's backward pass walks the other's forward path.

Going up, a row adds the few rows that it lies over, all in one launch. Going down takes one for each axis.
"""

import numpy as np
import triton.language as tl
from torch import Tensor

from compressarc.architecture import AXES, TENSORS
from compressarc.gpu.fibres import Fibres, some_fibres
from compressarc.gpu.launching import Block, Chain, Kernel, Launch, Pointer, inline
from compressarc.gpu.matrices import Matrices
from compressarc.gpu.norm import moments_of, store_moments
from compressarc.gpu.plan import Plan, Tiles
from compressarc.gpu.products import normed_output, project, projected
from compressarc.gpu.tiles import LANES, add_to, field, lanes, product_backward, read, tile, tile_rows


@inline
def gathered(tiles: Pointer, sources: Pointer, weights: Pointer | None, rows: int, y: Pointer) -> Block:
    """These tiles also give the number of smaller tensors that theirs takes from."""
    row, live, _ = tile_rows(tiles)
    total = read(y, row * LANES + lanes(), live)
    for smaller in range(field(tiles, 3)):
        values = read(y, read(sources, smaller * rows + row, live) * LANES + lanes(), live)
        if weights is not None:
            values *= read(weights, smaller * rows + row, live)
        total += values
    return total


@Kernel
def spread(tiles: Pointer, sources: Pointer, rows: int, own: Pointer, y: Pointer, sums: Pointer) -> None:
    at, live, _ = tile(tiles)
    total = gathered(tiles, sources, None, rows, own)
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
) -> None:
    at, live, tensor = tile(tiles)
    total = gathered(tiles, sources, weights, rows, dy)
    add_to(g, at, product_backward(read(saved, at, live), total, into, d_into, tensor, 0), live)


@Kernel
def collect(table: Pointer, count: int, length: int, weights: Pointer, y: Pointer) -> None:
    row, stride, smaller, _ = some_fibres(table, count)
    live = smaller >= 0
    total = read(y, row * LANES + lanes(), live) * read(weights, row, live)
    for _place in tl.range(1, length, loop_unroll_factor=4):
        row += stride
        total += read(y, row * LANES + lanes(), live) * read(weights, row, live)
    add_to(y, smaller * LANES + lanes(), total, live)


def share_up(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    """A tensor that the last layer leaves out takes part with matrices of zeros."""
    (tiles, sources, _), y, scratch = _sources(plan), plan.buffer(), plan.scratch[0]
    into, out = (matrices.add(tiles, plan.weights(stage, role)) for role in ("in", "out"))
    exchange = Chain(
        [spread(len(tiles), tiles.table, sources, plan.size, scratch, y, plan.sums)],
        _descend(plan, scratch, average=False),
    )
    first, last = projected(plan, tiles, into, scratch, scratch), normed_output(plan, tiles, out, y, scratch)
    return first + exchange + last


def share_down(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    (tiles, sources, weights), y, saved, dy = _sources(plan), plan.buffer(), plan.buffer(), plan.scratch[0]
    into, out = (matrices.add(tiles, plan.weights(stage, role)) for role in ("in", "out"))
    start, rows = (len(tiles), tiles.table), plan.size
    exchange = Chain(
        [project(*start, plan.x, into.weights, saved, y, rows), *_descend(plan, y, average=True)],
        [spread_gradient(*start, sources, weights, rows, dy, saved, into.weights, into.shares, plan.g)],
    )
    return exchange + moments_of(plan, tiles, y) + normed_output(plan, tiles, out, y, dy)


def _descend(plan: Plan, y: Tensor, *, average: bool) -> list[Launch]:
    launches = []
    for axis in AXES[::-1]:
        fibres, key = Fibres.along(plan, axis), (_weights, average and axis)
        if key not in plan.made:
            plan.made[key] = plan.put(_weights(plan, axis) if average else np.ones(plan.size))
        table = fibres.table
        launches.append(collect(fibres.programs, table, len(table), fibres.length, plan.made[key], y))
    return launches


def _sources(plan: Plan) -> tuple[Tiles, Tensor, Tensor]:
    """By smaller tensor and row: the row there that it lies over, and its share of that one's average."""
    if _sources not in plan.made:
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
        plan.made[_sources] = tiles, plan.put(sources), plan.put(weights)
    return plan.made[_sources]


def _weights(plan: Plan, axis: str) -> np.ndarray:
    """Each row's share of the average along the axis."""
    weights = np.full(plan.size, 1 / plan.puzzle.lengths[axis])
    if axis in "hw" and plan.puzzle.output_size_certain:
        for s in (s for s in TENSORS if axis in s):
            rows = plan.numbered(s)  # a tensor without rows reads the first row's mask
            mask = plan.puzzle.mask[:, None, None, : rows.shape[3], : rows.shape[4]]
            weights[rows] = mask / (mask.sum(AXES.index(axis), keepdims=True) + 1e-4)
    return weights
