"""`reconstruction.Reconstruction`. With copy gates, a grid's canvas is its own size, so it has one place."""

import math

import numpy as np
import triton.language as tl
from triton import cdiv

from arc_tasks.checks import MAX_SIDE
from compressarc.gpu.launching import Block, Chain, Kernel, Pointer, inline
from compressarc.gpu.plan import Plan
from compressarc.gpu.results import Results
from compressarc.gpu.tiles import FAR, FIELDS, LANES, ROWS, TENSOR_COUNT, field, lanes, read
from compressarc.reconstruction import ANNEALING_STEPS

_SIDE = tl.constexpr(MAX_SIDE)
_OFFSETS = tl.constexpr(16)
_CELLS = tl.constexpr(16)
_ANNEALING = tl.constexpr(ANNEALING_STEPS)
_LOG_ALPHA, _LOG_BETA = tl.constexpr(math.log(0.01)), tl.constexpr(math.log(0.1))

# A grid's fields, and those of each of its axes. A start is a place among the results.
_START, _UNCERTAIN, _HEIGHT, _WIDTH, _DOWN, _ACROSS = map(tl.constexpr, range(6))
_CANVAS, _LENGTH, _SHORTEST, _LONGEST = map(tl.constexpr, range(2, 6))


@inline
def softened(table: Pointer, step: Pointer, log_least: tl.constexpr) -> Block:
    return tl.exp(field(table, _UNCERTAIN) * log_least * tl.maximum(1 - tl.load(step) / _ANNEALING, 0.0))


@Kernel
def colour_logs(grids: Pointer, values: Pointer, log_p: Pointer, cells: int, colours: int) -> None:
    cell = tl.program_id(1) * ROWS + tl.arange(0, ROWS)[:, None]
    at = field(grids, _START) + 2 * (lanes() * cells + cell)
    logits = tl.load(values + at, (cell < cells) & (lanes() < colours), other=-FAR)
    shifted = logits - tl.max(logits, 1)[:, None]
    logs = shifted - tl.log(tl.sum(tl.exp(shifted), 1))[:, None]
    tl.store(log_p + (tl.program_id(0) * cells + cell) * LANES + lanes(), logs, cell < cells)


@inline
def scores_at(axes: Pointer, values: Pointer, place: Block) -> Block:
    return read(values, field(axes, _START) + 2 * place, (place >= 0) & (place < field(axes, _CANVAS)))


@inline
def is_rival(axes: Pointer, offset: Block, size: Block) -> Block:
    return (offset + size <= field(axes, _CANVAS)) & (size >= field(axes, _SHORTEST))


@Kernel
def place_logs(axes: Pointer, values: Pointer, step: Pointer, logs: Pointer, totals: Pointer) -> None:
    """How probable each offset is along one axis. Every offset's window grows by a cell at a time."""
    offset, scale = tl.arange(0, _SIDE), 2 * softened(axes, step, _LOG_ALPHA)
    window, tops = tl.full((_SIDE,), 0, tl.float32), tl.full((_SIDE,), -FAR, tl.float32)
    true, sums = window, window
    for size in range(1, field(axes, _LONGEST) + 1):
        window += scale * scores_at(axes, values, offset + size - 1)
        true = tl.where(size == field(axes, _LENGTH), window, true)
        rival = tl.where(is_rival(axes, offset, size), window, -FAR)
        higher = tl.maximum(tops, rival)
        sums, tops = sums * tl.exp(tops - higher) + tl.exp(rival - higher), higher
    top = tl.max(tops, 0)
    total = tl.sum(sums * tl.exp(tops - top), 0)
    tl.store(logs + tl.program_id(0) * _SIDE + offset, (true - top) - tl.log(total))
    tl.store(totals + 2 * tl.program_id(0), top)
    tl.store(totals + 2 * tl.program_id(0) + 1, total)


@Kernel
def offset_logs(
    grids: Pointer,
    truth: Pointer,
    log_p: Pointer,
    logs: Pointer,
    step: Pointer,
    scores: Pointer,
    cells: int,
    width: int,
) -> None:
    """The softened log-likelihood of a grid at some of its offsets."""
    grid, number = tl.program_id(0), tl.program_id(1) * _OFFSETS + tl.arange(0, _OFFSETS)
    across, own_width = field(grids, _ACROSS), field(grids, _WIDTH)
    live, count = number < field(grids, _DOWN) * across, field(grids, _HEIGHT) * own_width
    moved, total = (
        (number // across * width + number % across)[:, None],
        tl.full((_OFFSETS, ROWS), 0, tl.float32),
    )
    for done in range(0, count, ROWS):
        own = done + tl.arange(0, ROWS)[None, :]
        cell = grid * cells + own // own_width * width + own % own_width
        total += read(
            log_p, (cell + moved) * LANES + read(truth, cell, own < count), live[:, None] & (own < count)
        )
    placed = read(logs, 2 * grid * _SIDE + number // across, live) + read(
        logs, (2 * grid + 1) * _SIDE + number % across, live
    )
    tl.store(
        scores + grid * cells + number, softened(grids, step, _LOG_BETA) * (tl.sum(total, 1) + placed), live
    )


@Kernel
def posterior(
    grids: Pointer,
    scores: Pointer,
    step: Pointer,
    chances: Pointer,
    costs: Pointer,
    first_cost: int,
    cells: int,
) -> None:
    count, own = field(grids, _DOWN) * field(grids, _ACROSS), tl.program_id(0) * cells
    tops, sums = tl.full((ROWS,), -FAR, tl.float32), tl.full((ROWS,), 0, tl.float32)
    for done in range(0, count, ROWS):
        number = done + tl.arange(0, ROWS)
        score = tl.load(scores + own + number, number < count, other=-FAR)
        higher = tl.maximum(tops, score)
        sums, tops = sums * tl.exp(tops - higher) + tl.exp(score - higher), higher
    top = tl.max(tops, 0)
    total = tl.sum(sums * tl.exp(tops - top), 0)
    tl.store(costs + first_cost + tl.program_id(0), -(top + tl.log(total)) / softened(grids, step, _LOG_BETA))
    for done in range(0, count, ROWS):
        number = done + tl.arange(0, ROWS)
        tl.store(
            chances + own + number,
            tl.exp(read(scores, own + number, number < count) - top) / total,
            number < count,
        )


@Kernel
def colour_gradients(
    grids: Pointer,
    truth: Pointer,
    log_p: Pointer,
    chances: Pointer,
    upstream: Pointer,
    d_heads: Pointer,
    cells: int,
    width: int,
    colours: int,
) -> None:
    """For some cells of the canvas: the predicted colours, less those that the grid may put there."""
    own, cell = tl.program_id(0) * cells, tl.program_id(1) * _CELLS + tl.arange(0, _CELLS)[:, None]
    across = field(grids, _ACROSS)
    count, expected = field(grids, _DOWN) * across, tl.full((_CELLS, _OFFSETS, LANES), 0, tl.float32)
    for done in range(0, count, _OFFSETS):
        number = done + tl.arange(0, _OFFSETS)[None, :]
        row, column = cell // width - number // across, cell % width - number % across
        inside = (cell < cells) & (number < count) & (row >= 0) & (column >= 0)
        colour = tl.load(truth + own + row * width + column, inside, other=-1)
        chance = read(chances, own + number, number < count)
        expected += tl.where(colour[:, :, None] == tl.arange(0, LANES)[None, None, :], chance[:, :, None], 0)
    by_colour = tl.sum(expected, 1)
    p = tl.exp(read(log_p, (own + cell) * LANES + lanes(), cell < cells))
    gradient = tl.load(upstream + TENSOR_COUNT) * (tl.sum(by_colour, 1)[:, None] * p - by_colour)
    at = field(grids, _START) + 2 * (lanes() * cells + cell)
    tl.store(d_heads + at, gradient, (cell < cells) & (lanes() < colours))


@Kernel
def place_gradients(
    axes: Pointer,
    grids: Pointer,
    values: Pointer,
    step: Pointer,
    totals: Pointer,
    chances: Pointer,
    upstream: Pointer,
    d_heads: Pointer,
    cells: int,
) -> None:
    """A window's chance counts from the place where it starts until the place after its end."""
    place, scale = tl.arange(0, _SIDE), 2 * softened(axes, step, _LOG_ALPHA)
    top, total = tl.load(totals + 2 * tl.program_id(0)), tl.load(totals + 2 * tl.program_id(0) + 1)
    window = tl.full((_SIDE,), 0, tl.float32)
    change = window
    for size in range(1, field(axes, _LONGEST) + 1):
        window += scale * scores_at(axes, values, place + size - 1)
        starting = tl.where(is_rival(axes, place, size), tl.exp(window - top) / total, 0)
        change += starting - tl.where(place >= size, tl.gather(starting, tl.maximum(place - size, 0), 0), 0)

    grid, is_rows = tl.program_id(0) // 2, tl.program_id(0) % 2 == 0
    down, across = tl.load(grids + grid * FIELDS + _DOWN), tl.load(grids + grid * FIELDS + _ACROSS)
    count, stride, before = (
        tl.where(is_rows, down, across),
        tl.where(is_rows, across, 1),
        place - field(axes, _LENGTH),
    )
    for other in range(tl.where(is_rows, across, down)):
        line = grid * cells + other * tl.where(is_rows, 1, across)
        change -= read(chances, line + place * stride, place < count)
        change += read(chances, line + before * stride, (before >= 0) & (before < count))
    gradient = tl.load(upstream + TENSOR_COUNT) * scale * tl.cumsum(change, 0)
    tl.store(d_heads + field(axes, _START) + 2 * place, gradient, place < field(axes, _CANVAS))


def reconstruction(plan: Plan, results: Results) -> Chain:
    puzzle, (logits, *scores) = plan.puzzle, results.places[2:]
    _, colours, height, width, _ = logits.shape
    grid_rows, axis_rows = [], []
    for example, side in results.grids.tolist():
        uncertain, size = (
            not (puzzle.input_size_certain, puzzle.output_size_certain)[side],
            puzzle.sizes[example][side],
        )
        canvas = size if puzzle.gates else (height, width)
        grid_rows.append((logits[example, 0, 0, 0, side], uncertain, *size, *(np.subtract(canvas, size) + 1)))
        for places, room, length in zip(scores, canvas, size, strict=True):
            rivals = (1, room) if uncertain else (length, length)
            axis_rows.append((places[example, 0, side], uncertain, room, length, *rivals))

    count, cells, most = len(grid_rows), height * width, max(int(row[4] * row[5]) for row in grid_rows)
    grids, axes, truth = (
        plan.table(grid_rows),
        plan.table(axis_rows),
        plan.put(puzzle.cells[*results.grids.T]),
    )
    log_p, logs, totals = (
        plan.zeros(count, cells, LANES.value),
        plan.zeros(2 * count, MAX_SIDE),
        plan.zeros(2 * count, 2),
    )
    likelihoods, chances, values = plan.zeros(count, cells), plan.zeros(count, cells), results.values
    given = (chances, results.upstream, results.d_heads, cells)
    return Chain(
        [
            colour_logs((count, cdiv(cells, ROWS.value)), grids, values, log_p, cells, colours),
            place_logs(2 * count, axes, values, plan.step, logs, totals),
            offset_logs(
                (count, cdiv(most, _OFFSETS.value)),
                grids,
                truth,
                log_p,
                logs,
                plan.step,
                likelihoods,
                cells,
                width,
            ),
            posterior(
                count, grids, likelihoods, plan.step, chances, results.costs, len(plan.all_tiles), cells
            ),
        ],
        [
            colour_gradients((count, cdiv(cells, _CELLS.value)), grids, truth, log_p, *given, width, colours),
            place_gradients(2 * count, axes, grids, values, plan.step, totals, *given),
        ],
    )
