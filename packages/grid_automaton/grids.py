"""Which tasks suit the automaton, and their grids as one padded tensor."""

from collections.abc import Sequence

import torch
from jaxtyping import Int64
from torch import Tensor

from arc_tasks import Grid, Task

COLOURS = 10
MAX_SIDE = 12
# The losses' default ignore_index.
PADDING = -100


def shape(grid: Grid) -> tuple[int, int]:
    return len(grid), len(grid[0])


def check_task(task: object) -> None:
    if not isinstance(task, Task):
        raise ValueError(f"task must be a Task, such as arc_tasks.load gives, not a {type(task).__name__}")


def is_eligible(task: Task) -> bool:
    """Whether every demonstration keeps its size, and no input, test inputs included, exceeds 12×12."""
    check_task(task)
    inputs = [*(example.input for example in task.demonstrations), *task.test_inputs]
    return all(max(shape(grid)) <= MAX_SIDE for grid in inputs) and all(
        shape(example.input) == shape(example.output) for example in task.demonstrations
    )


def pad(grids: Sequence[Grid]) -> Int64[Tensor, "grids height width"]:
    heights, widths = zip(*map(shape, grids), strict=True)
    padded = torch.full((len(grids), max(heights), max(widths)), PADDING)
    for canvas, grid, height, width in zip(padded, grids, heights, widths, strict=True):
        canvas[:height, :width] = torch.tensor(grid)
    return padded
