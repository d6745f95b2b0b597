"""`layers.direction_share`. A cell's 64 numbers are four pairs of directions, so its matrix has 16 blocks."""

import numpy as np
import triton.language as tl

from compressarc.directions import COUPLING, orbits
from compressarc.gpu.launching import Block, Chain, Kernel, Pointer, inline
from compressarc.gpu.matrices import Matrices
from compressarc.gpu.norm import norm_of_state
from compressarc.gpu.plan import Plan
from compressarc.gpu.tiles import (
    LANES,
    ROWS,
    dot,
    field,
    lanes,
    matrix,
    overwrite,
    product_backward,
    read,
    tile_rows,
)


@inline
def pair_of_directions(tiles: Pointer, cell: Block, pair: Block) -> Block:
    """Where its numbers lie. These tiles count cells, and also give a tensor's first row and slice's size."""
    size = field(tiles, 4)
    row = (cell // size * 8 + 2 * pair + lanes() // 8) * size + cell % size
    return (field(tiles, 3) + row) * LANES - row % ROWS * 8 + lanes() % 8


@Kernel
def mix_directions(tiles: Pointer, n: Pointer, weights: Pointer, x: Pointer) -> None:
    cell, live, tensor = tile_rows(tiles)
    target, mixed = tl.program_id(1), tl.full((ROWS, LANES), 0, tl.float32)
    at = pair_of_directions(tiles, cell, target)
    own = read(x, at, live)
    for source in range(4):
        values = read(n, pair_of_directions(tiles, cell, source), live)
        mixed += dot(values, matrix(weights, tensor, 4 * source + target))
    overwrite(x, at, own + mixed, live)


@Kernel
def mix_directions_backward(
    tiles: Pointer, n: Pointer, weights: Pointer, shares: Pointer, g: Pointer, dn: Pointer
) -> None:
    cell, live, tensor = tile_rows(tiles)
    source, total = tl.program_id(1), tl.full((ROWS, LANES), 0, tl.float32)
    at = pair_of_directions(tiles, cell, source)
    values = read(n, at, live)
    for target in range(4):
        gradient, block = read(g, pair_of_directions(tiles, cell, target), live), 4 * source + target
        total += product_backward(values, gradient, matrix(weights, tensor, block), shares, block)
    tl.store(dn + at, total, live)


def direction_share(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    stacks, n, dn = plan.weights(stage, "weight"), plan.buffer(), plan.scratch[0]
    cells = plan.tiles_over(
        {s: range(len(plan.rows[s]) // 8) for s in stacks},
        {s: (plan.rows[s].start, plan.numbered(s)[0, 0, 0].size) for s in stacks},
    )
    coupling = _blocks(np.broadcast_to(COUPLING[..., None, None], (8, 8, 8, 8)))
    role = matrices.add(cells, {s: _blocks(stack[orbits(s)]) for s, stack in stacks.items()}, coupling)
    return norm_of_state(plan, plan.tiles(stacks), n, dn) + Chain(
        [mix_directions((len(cells), 4), cells.table, n, role.weights, plan.x)],
        [mix_directions_backward((len(cells), 4), cells.table, n, role.weights, role.shares, plan.g, dn)],
    )


def _blocks(mixing: np.ndarray) -> np.ndarray:
    """From (direction out, direction in, channel in, channel out) to a matrix for each two pairs."""
    return mixing.reshape(4, 2, 4, 2, 8, 8).transpose(2, 0, 3, 4, 1, 5).reshape(16, 16, 16)
