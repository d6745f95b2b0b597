"""The steps' ways into the state and out of it, and the two steps that are only products."""

import numpy as np
import triton.language as tl
from torch import Tensor

from compressarc.gpu.launching import Chain, Kernel, Pointer
from compressarc.gpu.matrices import Matrices, Role
from compressarc.gpu.norm import Norm, normalised, store_gradient_sums
from compressarc.gpu.plan import Plan, Tiles
from compressarc.gpu.tiles import (
    LANES,
    add_to,
    dot,
    lanes,
    matrix,
    overwrite,
    product_backward,
    read,
    store_share,
    tile,
)


@Kernel
def project(tiles: Pointer, x: Pointer, weights: Pointer, saved: Pointer, y: Pointer, rows: int) -> None:
    """The grid's second axis is the block. Each has its own plane of y."""
    at, live, tensor = tile(tiles)
    block, values = tl.program_id(1), read(x, at, live)
    tl.store(saved + at, values, live & (block == 0))
    tl.store(y + block * rows * LANES + at, dot(values, matrix(weights, tensor, block)), live)


@Kernel
def project_backward(
    tiles: Pointer, saved: Pointer, weights: Pointer, shares: Pointer, dy: Pointer, g: Pointer
) -> None:
    at, live, tensor = tile(tiles)
    add_to(
        g, at, product_backward(read(saved, at, live), read(dy, at, live), weights, shares, tensor, 0), live
    )


def projected(plan: Plan, tiles: Tiles, role: Role, y: Tensor, dy: Tensor) -> Chain:
    """`y = x @ role`."""
    saved = plan.buffer()
    return Chain(
        [project(len(tiles), tiles.table, plan.x, role.weights, saved, y, plan.size)],
        [project_backward(len(tiles), tiles.table, saved, role.weights, role.shares, dy, plan.g)],
    )


@Kernel
def add_normed(tiles: Pointer, y: Pointer, moments: Pointer, weights: Pointer, x: Pointer) -> None:
    at, live, tensor = tile(tiles)
    n = normalised(read(y, at, live), moments, tensor, lanes())
    overwrite(y, at, n, live)
    add_to(x, at, dot(n, matrix(weights, tensor, 0)), live)


@Kernel
def add_normed_backward(
    tiles: Pointer, n: Pointer, weights: Pointer, shares: Pointer, g: Pointer, dn: Pointer, sums: Pointer
) -> None:
    at, live, tensor = tile(tiles)
    values = read(n, at, live)
    gradient = product_backward(values, read(g, at, live), weights, shares, tensor, 0)
    tl.store(dn + at, gradient, live)
    store_gradient_sums(sums, gradient, values)


def normed_output(plan: Plan, tiles: Tiles, role: Role, y: Tensor, dy: Tensor) -> Chain:
    """`x += norm(y) @ role`, once `plan.sums` has y's moments. It leaves the norm in y."""
    norm, count = Norm(plan, tiles), len(tiles)
    first = add_normed_backward(count, tiles.table, y, role.weights, role.shares, plan.g, dy, plan.sums)
    return Chain(
        [norm.merge, add_normed(count, tiles.table, y, norm.moments, role.weights, plan.x)],
        [first, *norm.backward(dy, y, dy)],
    )


@Kernel
def nonlinear_forward(tiles: Pointer, x: Pointer, saved: Pointer, into: Pointer, out: Pointer) -> None:
    at, live, tensor = tile(tiles)
    values = read(x, at, live)
    tl.store(saved + at, values, live)
    hidden = dot(values, matrix(into, tensor, 0))
    overwrite(x, at, values + dot(hidden / (1 + tl.exp(-hidden)), matrix(out, tensor, 0)), live)


@Kernel
def nonlinear_backward(
    tiles: Pointer, saved: Pointer, into: Pointer, d_into: Pointer, out: Pointer, d_out: Pointer, g: Pointer
) -> None:
    at, live, tensor = tile(tiles)
    values, gradient = read(saved, at, live), read(g, at, live)
    hidden = dot(values, matrix(into, tensor, 0))
    sigmoid = 1 / (1 + tl.exp(-hidden))
    silu = hidden * sigmoid
    d_hidden = product_backward(silu, gradient, out, d_out, tensor, 0) * (sigmoid + silu * (1 - sigmoid))
    overwrite(g, at, gradient + product_backward(values, d_hidden, into, d_into, tensor, 0), live)


def nonlinear(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    tiles, saved = plan.all_tiles, plan.buffer()
    into, out = (matrices.add(tiles, plan.weights(stage, role)) for role in ("in", "out"))
    roles = (into.weights, into.shares, out.weights, out.shares)
    return Chain(
        [nonlinear_forward(len(tiles), tiles.table, plan.x, saved, into.weights, out.weights)],
        [nonlinear_backward(len(tiles), tiles.table, saved, *roles, plan.g)],
    )


@Kernel
def read_planes_forward(tiles: Pointer, planes: Pointer, weights: Pointer, x: Pointer) -> None:
    at, live, tensor = tile(tiles)
    add_to(x, at, dot(read(planes, at, live), matrix(weights, tensor, 0)), live)


@Kernel
def read_planes_backward(tiles: Pointer, planes: Pointer, shares: Pointer, g: Pointer) -> None:
    at, live, _ = tile(tiles)
    store_share(shares, 0, read(planes, at, live), read(g, at, live))


def read_planes(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    """Sixteen planes at a time."""
    chain, weights, width = Chain(), plan.weights(stage, "weight"), LANES.value
    for first in range(0, max(map(len, weights.values())), width):
        some = {s: each[first : first + width] for s, each in weights.items() if len(each) > first}
        values = np.zeros((plan.size, width), np.float32)
        for s in some:
            values[plan.rows[s], : len(some[s])] = plan.puzzle.planes[s][:, first : first + width]
        tiles, planes = plan.tiles(some), plan.put(values)
        role = matrices.add(tiles, some)
        chain += Chain(
            [read_planes_forward(len(tiles), tiles.table, planes, role.weights, plan.x)],
            [read_planes_backward(len(tiles), tiles.table, planes, role.shares, plan.g)],
        )
    return chain
