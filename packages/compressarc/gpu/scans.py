"""`scans.cummax` and `scans.shift`. Lanes 0 and 1 travel with their slice, and 2 and 3 against it."""

from collections.abc import Iterator

import numpy as np
import triton.language as tl
from torch import Tensor
from triton import cdiv

from compressarc.directions import DIRECTIONS, lines, predecessors
from compressarc.gpu.launching import Block, Chain, Kernel, Pointer, inline
from compressarc.gpu.matrices import Matrices
from compressarc.gpu.norm import moments_of, store_moments
from compressarc.gpu.plan import Plan, Tiles
from compressarc.gpu.products import normed_output, project_backward, projected
from compressarc.gpu.tiles import FAR, lanes, overwrite, read, tile, tile_rows

_TRAVELLING = ("edhw", "ecdhw")
_ORDER = [0, 2, 1, 3]
_WALKERS = tl.constexpr(128)
_WIDTH = tl.constexpr(4)


@Kernel
def shift_lanes(
    tiles: Pointer,
    behind: Pointer,
    mask: Pointer,
    sums: Pointer,
    y: Pointer,
    moved: Pointer,
    backward: tl.constexpr,
) -> None:
    row, exists, _ = tile_rows(tiles)
    at, live, _ = tile(tiles, _WIDTH)
    against = ((lanes() >> 1) & 1) ^ backward
    source = tl.load(behind + 2 * row + against, live, other=-1)
    kept = read(mask, row, exists) if backward else read(mask, source, source >= 0)
    values = read(y, source * _WIDTH + lanes(), source >= 0) * kept
    tl.store(moved + at, values, live)
    if not backward:
        store_moments(tiles, sums, values, live)


@inline
def some_walkers(rays: Pointer, count: int) -> tuple[Block, Block, Block, Block]:
    """A walker follows one lane along one line: its first place, stride and length, and if it is diagonal."""
    walker = tl.program_id(0) * _WALKERS + tl.arange(0, _WALKERS)
    ray, live = 4 * (walker // 2), walker < 2 * count
    first = read(rays, ray, live) + walker % 2
    return first, read(rays, ray + 1, live), read(rays, ray + 2, live), read(rays, ray + 3, live) != 0


@inline
def masked_cell(y: Pointer, mask: Pointer, at: Block, live: Block) -> tuple[Block, Block, Block]:
    kept = read(mask, at // _WIDTH, live)
    return read(y, at, live) * kept, kept, 1000 - 1000 * kept


@inline
def extremes(
    y: Pointer, mask: Pointer, first: Block, stride: Block, length: Block, longest: int
) -> tuple[Block, Block]:
    high, low = tl.full((_WALKERS,), -FAR, tl.float32), tl.full((_WALKERS,), FAR, tl.float32)
    for place in tl.range(0, longest, loop_unroll_factor=4):
        value, _, penalty = masked_cell(y, mask, first + place * stride, place < length)
        high = tl.where(place < length, tl.maximum(high, value - penalty), high)
        low = tl.where(place < length, tl.minimum(low, value + penalty), low)
    return high, low


@inline
def rise_and_range(
    run: Block, high: Block, low: Block, penalty: Block, diagonal: Block
) -> tuple[Block, Block]:
    """The result is 2 · rise / range − 1. The small constants go in last, so that a flat line's are exact."""
    floor = low - penalty
    rise, whole = (run + penalty) - floor, (high + penalty) - floor
    return rise + tl.where(diagonal, 0.0, 1e-3), whole + tl.where(diagonal, 1e-5, 2e-3)


@Kernel
def cummax_forward(
    rays: Pointer, count: int, longest: int, mask: Pointer, y: Pointer, runs: Pointer, result: Pointer
) -> None:
    first, stride, length, diagonal = some_walkers(rays, count)
    high, low = extremes(y, mask, first, stride, length, longest)
    run = tl.full((_WALKERS,), -FAR, tl.float32)
    for place in range(longest):
        at, live = first + place * stride, place < length
        value, kept, penalty = masked_cell(y, mask, at, live)
        run = tl.maximum(run, value - penalty)
        rise, whole = rise_and_range(run, high, low, penalty, diagonal)
        tl.store(runs + at, run, live)
        tl.store(result + at, (2 * (rise / whole) - 1) * tl.where(diagonal, kept, 1.0), live)


@Kernel
def cummax_backward(
    rays: Pointer, count: int, longest: int, mask: Pointer, y: Pointer, runs: Pointer, d: Pointer
) -> None:
    """A running maximum's gradient is carried back along the line, and dropped at the cell that set it.

    On a diagonal of one cell, that of the run and that of the minimum are huge, and cancel exactly.
    """
    first, stride, length, diagonal = some_walkers(rays, count)
    high, low = extremes(y, mask, first, stride, length, longest)
    carried = tl.full((_WALKERS,), 0, tl.float32)
    d_high, d_low, highest, lowest = carried, carried, first, first
    for back in range(longest):
        place = longest - 1 - back
        at, live = first + place * stride, place < length
        value, kept, penalty = masked_cell(y, mask, at, live)
        run = read(runs, at, live)
        rise, whole = rise_and_range(run, high, low, penalty, diagonal)
        d_rise = 2 * read(d, at, live) * tl.where(diagonal, kept, 1.0) / whole
        d_range = -d_rise * (rise / whole)
        d_high += tl.where(live, d_range, 0)
        d_low -= tl.where(live, d_rise + d_range, 0)
        carried += tl.where(live, d_rise, 0)
        sets_run = value - penalty == run
        overwrite(d, at, tl.where(sets_run, carried, 0) * kept, live)
        carried = tl.where(sets_run, 0, carried)
        highest = tl.where(live & (value - penalty == high), at, highest)
        lowest = tl.where(live & (value + penalty == low), at, lowest)
    add_at(d, mask, lowest, d_low, length > 0)
    add_at(d, mask, highest, d_high, length > 0)


@inline
def add_at(d: Pointer, mask: Pointer, at: Block, gradient: Block, live: Block) -> None:
    tl.debug_barrier()  # it reads what this program has just written
    overwrite(d, at, read(d, at, live) + gradient * read(mask, at // _WIDTH, live), live)


def cummax(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    y, runs, result = (plan.buffer(_WIDTH.value) for _ in range(3))
    d, tiles = plan.scratch[0], plan.tiles(_TRAVELLING)
    rays, _, mask = plan.shared(_geometry)
    longest = max(plan.puzzle.lengths[axis] for axis in "hw")
    common = (cdiv(2 * len(rays), _WALKERS.value), rays, len(rays), longest, mask, y, runs)
    move = Chain([cummax_forward(*common, result)], [cummax_backward(*common, d)])
    into, out = _around(plan, matrices, stage, tiles, (y, d), (result, d))
    return into + move + moments_of(plan, tiles, result, _WIDTH.value) + out


def shift(plan: Plan, matrices: Matrices, stage: str) -> Chain:
    (spare, y), result, tiles = plan.scratch, plan.buffer(_WIDTH.value), plan.tiles(_TRAVELLING)
    _, behind, mask = plan.shared(_geometry)
    common = (len(tiles), tiles.table, behind, mask, plan.sums)
    move = Chain([shift_lanes(*common, y, result, backward=0)], [shift_lanes(*common, spare, y, backward=1)])
    into, out = _around(plan, matrices, stage, tiles, (y, y), (result, spare))
    return into + move + out


def _around(
    plan: Plan,
    matrices: Matrices,
    stage: str,
    tiles: Tiles,
    y: tuple[Tensor, Tensor],
    result: tuple[Tensor, Tensor],
) -> tuple[Chain, Chain]:
    """What comes before a move and after it. Each buffer comes with that of its gradient."""
    into = matrices.add(tiles, {s: each[:, _ORDER] for s, each in plan.weights(stage, "in").items()})
    out = matrices.add(tiles, plan.weights(stage, "out"))
    first = projected(plan, tiles, into, y[0], project_backward, y[1])
    return first, normed_output(plan, tiles, out, *result)


def _geometry(plan: Plan) -> tuple[Tensor, Tensor, Tensor]:
    """The rays; for each row and heading, the row one step behind it or -1; and each row's mask."""
    _, height, width = plan.puzzle.mask.shape
    cells = height * width
    rays, behind, mask = [], np.full((plan.size, 2), -1), np.zeros(plan.size)
    for s in _TRAVELLING:
        mask[plan.numbered(s)] = plan.puzzle.mask[:, None, None]
    for slices, against, heading in _slices(plan):
        down, right = DIRECTIONS[heading]
        found = [line for padded in lines(height, width, heading) if len(line := padded[padded < cells])]
        first = slices[:, [line[0] for line in found]] * _WIDTH.value + 2 * against
        columns = (first, (down * width + right) * _WIDTH.value, list(map(len, found)), heading % 2)
        rays.append(np.stack(np.broadcast_arrays(*columns), -1).reshape(-1, 4))
        padded = np.pad(slices, ((0, 0), (0, 1)), constant_values=-1)
        behind[slices, against] = padded[:, predecessors(height, width, heading)]
    return plan.put(np.concatenate(rays)), plan.put(behind), plan.put(mask)


def _slices(plan: Plan) -> Iterator[tuple[np.ndarray, int, int]]:
    """The rows of the slices of one direction, by cell; whether lanes go against it; and where they head."""
    for direction in range(8):
        rows = [plan.numbered(s)[:, :, direction].reshape(-1, plan.puzzle.mask[0].size) for s in _TRAVELLING]
        for against in (0, 1):
            yield np.concatenate(rows), against, (direction + 4 * against) % 8
