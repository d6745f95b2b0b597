"""The steps' ways into the state and out of it, and the two steps that are only products."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from torch import Tensor

from compressarc.gpu.launching import Block, Chain, Kernel, Launch, Pointer, inline
from compressarc.gpu.matrices import Matrices, Role
from compressarc.gpu.norm import Norm, normalised, store_gradient_sums
from compressarc.gpu.plan import Plan, Tiles
from compressarc.gpu.tiles import (
    LANES,
    STATE,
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
def project(
    tiles: Pointer, x: Pointer, weights: Pointer, saved: Pointer, y: Pointer, width: tl.constexpr
) -> None:
    at, live, tensor = tile(tiles, STATE)
    y_at, y_live, _ = tile(tiles, width)
    values, weight = read(x, at, live), matrix(weights, tensor, 0)
    tl.store(saved + at, values, live)
    tl.store(y + y_at, dot(values, weight), y_live)


@inline
def add_gradient(
    tiles: Pointer, saved: Pointer, weights: Pointer, shares: Pointer, dy: Block, g: Pointer
) -> None:
    """What `project` owes to the state and to its matrix."""
    at, live, tensor = tile(tiles, STATE)
    values, gradient, weight = read(saved, at, live), read(g, at, live), matrix(weights, tensor, 0)
    overwrite(g, at, gradient + product_backward(values, dy, weight, shares, 0), live)


@Kernel
def project_backward(
    tiles: Pointer,
    dy: Pointer,
    saved: Pointer,
    weights: Pointer,
    shares: Pointer,
    g: Pointer,
    width: tl.constexpr,
) -> None:
    at, live, _ = tile(tiles, width)
    add_gradient(tiles, saved, weights, shares, read(dy, at, live), g)


def projected(
    plan: Plan, tiles: Tiles, role: Role, y: Tensor, backward: Callable[..., Launch], *given: Any
) -> Chain:
    """`y = x @ role`. The kernel `backward` finds y's gradient from `given`, and calls `add_gradient`."""
    start, saved, width = (len(tiles), tiles.table), plan.buffer(), y.shape[1]
    return Chain(
        [project(*start, plan.x, role.weights, saved, y, width=width)],
        [backward(*start, *given, saved, role.weights, role.shares, plan.g, width=width)],
    )


@Kernel
def add_normed(
    tiles: Pointer, y: Pointer, moments: Pointer, weights: Pointer, x: Pointer, width: tl.constexpr
) -> None:
    at, live, tensor = tile(tiles, STATE)
    y_at, y_live, _ = tile(tiles, width)
    values, weight = read(x, at, live), matrix(weights, tensor, 0)
    n = normalised(read(y, y_at, y_live), moments, tensor, lanes())
    overwrite(y, y_at, n, y_live)
    overwrite(x, at, values + dot(n, weight), live)


@Kernel
def add_normed_backward(
    tiles: Pointer,
    n: Pointer,
    weights: Pointer,
    shares: Pointer,
    g: Pointer,
    dn: Pointer,
    sums: Pointer,
    width: tl.constexpr,
) -> None:
    at, live, tensor = tile(tiles, STATE)
    y_at, y_live, _ = tile(tiles, width)
    values = read(n, y_at, y_live)
    gradient = product_backward(values, read(g, at, live), matrix(weights, tensor, 0), shares, 0)
    tl.store(dn + y_at, gradient, y_live)
    store_gradient_sums(sums, gradient, values)


def normed_output(plan: Plan, tiles: Tiles, role: Role, y: Tensor, dy: Tensor) -> Chain:
    """`x += norm(y) @ role`, once `plan.sums` has y's moments. It leaves the norm in y."""
    norm, start, width = Norm(plan, tiles), (len(tiles), tiles.table, y), y.shape[1]
    first = add_normed_backward(*start, role.weights, role.shares, plan.g, dy, plan.sums, width=width)
    return Chain(
        [norm.merge, add_normed(*start, norm.moments, role.weights, plan.x, width=width)],
        [first, *norm.backward(dy, y, dy, width)],
    )


@Kernel
def nonlinear_forward(tiles: Pointer, x: Pointer, saved: Pointer, into: Pointer, out: Pointer) -> None:
    at, live, tensor = tile(tiles, STATE)
    values, first, second = read(x, at, live), matrix(into, tensor, 0), matrix(out, tensor, 0)
    tl.store(saved + at, values, live)
    hidden = dot(values, first)
    overwrite(x, at, values + dot(hidden / (1 + tl.exp(-hidden)), second), live)


@Kernel
def nonlinear_backward(
    tiles: Pointer, saved: Pointer, into: Pointer, d_into: Pointer, out: Pointer, d_out: Pointer, g: Pointer
) -> None:
    at, live, tensor = tile(tiles, STATE)
    values, gradient = read(saved, at, live), read(g, at, live)
    first, second = matrix(into, tensor, 0), matrix(out, tensor, 0)
    hidden = dot(values, first)
    sigmoid = 1 / (1 + tl.exp(-hidden))
    silu = hidden * sigmoid
    d_hidden = product_backward(silu, gradient, second, d_out, 0) * (sigmoid + silu * (1 - sigmoid))
    overwrite(g, at, gradient + product_backward(values, d_hidden, first, d_into, 0), live)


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
    at, live, tensor = tile(tiles, STATE)
    own, exists, _ = tile(tiles, LANES)
    overwrite(x, at, read(x, at, live) + dot(read(planes, own, exists), matrix(weights, tensor, 0)), live)


@Kernel
def read_planes_backward(tiles: Pointer, planes: Pointer, shares: Pointer, g: Pointer) -> None:
    at, live, _ = tile(tiles, STATE)
    own, exists, _ = tile(tiles, LANES)
    store_share(shares, 0, read(planes, own, exists), read(g, at, live))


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
