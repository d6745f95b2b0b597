"""`TorchNetwork.heads`, and what `ConditionedModel` adds to the logits through its gates."""

from typing import Any

import numpy as np
import triton.language as tl
from torch import Tensor

from compressarc.conditioned.puzzle import GATE_SCALE
from compressarc.gpu.launching import Block, Chain, Kernel, Pointer, inline
from compressarc.gpu.matrices import NONE, Matrices, Role
from compressarc.gpu.plan import Plan, Tiles
from compressarc.gpu.results import Results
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
    tile_rows,
)


@inline
def both_sides(tiles: Pointer, places: Pointer) -> tuple[Block, Block, Block]:
    """Where a row's two values lie among the results, whether they do, and the features of a bias."""
    row, live, _ = tile_rows(tiles)
    place = tl.load(places + row, live, other=-1)
    return place + lanes(), (place >= 0) & (lanes() < 2), ((place >= 0) & (lanes() == 0)).to(tl.float32)


@Kernel
def heads_forward(
    tiles: Pointer, x: Pointer, places: Pointer, weights: Pointer, base: Pointer, values: Pointer
) -> None:
    own, live, tensor = tile(tiles, STATE)
    at, exists, ones = both_sides(tiles, places)
    raw = dot(read(x, own, live), matrix(weights, tensor, 0)) + dot(ones, matrix(weights, tensor, 1))
    overwrite(values, at, raw + read(base, at, exists), exists)


@Kernel
def heads_backward(
    tiles: Pointer,
    x: Pointer,
    places: Pointer,
    weights: Pointer,
    shares: Pointer,
    upstream: Pointer,
    d_heads: Pointer,
    g: Pointer,
) -> None:
    own, live, tensor = tile(tiles, STATE)
    at, exists, ones = both_sides(tiles, places)
    values, gradient = read(x, own, live), read(upstream, at, exists) + read(d_heads, at, exists)
    tl.store(g + own, product_backward(values, gradient, matrix(weights, tensor, 0), shares, 0), live)
    store_share(shares, 1, ones, gradient)


def heads(plan: Plan, matrices: Matrices, results: Results) -> Chain:
    """It runs on every tile, since its backward pass starts the gradient of the whole state."""
    puzzle, (logits, *scores) = plan.puzzle, results.places[2:]
    targets, base = {"echw": logits[:, 1:]}, np.zeros(len(results.values))
    if puzzle.gates:
        for places, fixed in zip(scores, puzzle.top_left, strict=True):  # type: ignore[attr-defined]
            base[places] = fixed
        results.values.copy_(plan.put(base))
    else:
        targets |= {"eh": scores[0], "ew": scores[1]}
        for places, longest in zip(scores, puzzle.extent.max(axis=1).T, strict=True):
            base[places[np.arange(places.shape[1]) >= longest[:, None]]] = -1000

    rows, weights, scale = np.full(plan.size, NONE), {}, np.ones((len(plan.rows), 2, 1, 1))
    for s, places in targets.items():
        head = "head" if s == "echw" else "size_head"
        rows[plan.rows[s]] = places[..., 0].ravel()
        weights[s] = _with_bias(plan.places(f"{head}.weight"), plan.places(f"{head}.bias"))
    scale[list(plan.rows).index("echw"), 1] = 100
    role = matrices.add(plan.all_tiles, weights, scale)
    start = results.values if puzzle.gates else plan.put(base)
    return _copies(plan, matrices, results) + _add(
        plan.all_tiles, plan.x, plan.put(rows), role, start, results, plan.g
    )


def _copies(plan: Plan, matrices: Matrices, results: Results) -> Chain:
    """Sixteen gates at a time. Their rows are the logits', black included."""
    chain, width = Chain(), LANES.value
    puzzle: Any = plan.puzzle
    for first in range(0, puzzle.gates, width):
        gates, rows = plan.places("input.gates")[first : first + width], results.places[2][..., 0].ravel()
        copies = np.zeros((len(rows), width), np.float32)
        copies[:, : len(gates)] = puzzle.copies.reshape(len(rows), -1)[:, first : first + width]
        tiles = plan.tiles_over({"echw": range(len(rows))})
        role = matrices.add(tiles, {"echw": _with_bias(np.stack([gates, gates], 1), NONE)}, GATE_SCALE)
        start = results.values if first else plan.zeros(len(results.values))
        chain += _add(tiles, plan.put(copies), plan.put(rows), role, start, results, plan.scratch[0])
    return chain


def _with_bias(weight: np.ndarray, bias: np.ndarray | int) -> np.ndarray:
    blocks = np.stack([weight, np.full_like(weight, NONE)])
    blocks[1, 0] = bias
    return blocks


def _add(
    tiles: Tiles, x: Tensor, places: Tensor, role: Role, base: Tensor, results: Results, g: Tensor
) -> Chain:
    given = (len(tiles), tiles.table, x, places, role.weights)
    return Chain(
        [heads_forward(*given, base, results.values)],
        [heads_backward(*given, role.shares, results.upstream, results.d_heads, g)],
    )
