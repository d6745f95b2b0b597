"""The size of a test output, by the simplest rule that gives every demonstration's."""

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np

from arc_tasks import Grid, Task
from arc_tasks.checks import MAX_SIDE
from compressarc.conditioned import parts
from compressarc.puzzle import Size

Measure = Callable[[np.ndarray], tuple[int, int]]


def _times(count: Callable[[np.ndarray], int]) -> Measure:
    return lambda grid: (len(grid) * count(grid), len(grid[0]) * count(grid))


_MEASURES: tuple[Measure, ...] = (
    lambda grid: (len(grid), len(grid[0])),
    lambda grid: (len(grid[0]), len(grid)),
    lambda grid: parts.extent(grid).shape,
    lambda grid: (len(grid) ** 2, len(grid[0]) ** 2),
    _times(lambda grid: len(np.unique(grid[grid > 0]))),
    _times(lambda grid: int(np.count_nonzero(grid))),
    lambda grid: (len(np.unique(grid[grid > 0])),) * 2,
    lambda grid: (int(np.count_nonzero(grid)),) * 2,
)
"""What an output's height and width may follow, the likeliest first."""


def output_sizes(task: Task) -> tuple[Size, ...] | None:
    """For each test input, or None if no rule fits."""
    inputs: list[Grid] = [*(pair.input for pair in task.demonstrations), *task.test_inputs]
    measured = np.array([[measure(np.array(grid)) for grid in inputs] for measure in _MEASURES])
    shown = np.array([(len(pair.output), len(pair.output[0])) for pair in task.demonstrations])
    if (measured[0, : len(shown)] == shown).all():
        return tuple(map(tuple, measured[0, len(shown) :].tolist()))
    heights, widths = (next(_lengths(measured[..., axis], shown[:, axis]), None) for axis in (0, 1))
    if heights and widths:
        return tuple(zip(heights, widths, strict=True))
    for part in parts.boxes():
        shapes = [part(np.array(grid)).shape for grid in inputs]
        if np.array_equal(shapes[: len(shown)], shown):
            return tuple(shapes[len(shown) :])
    return None


def _lengths(measured: np.ndarray, shown: np.ndarray) -> Iterator[list[int]]:
    """The test outputs' lengths along one axis, under each rule that fits the demonstrations."""
    count, first = len(shown), int(shown[0])
    rules = [[first] * measured.shape[1]]
    for values in measured.tolist():
        if values[0]:
            scaled = [value * Fraction(first, values[0]) for value in values]
            rules += [scaled, [value + first - values[0] for value in values]]
    # A length that is the input's own in every demonstration is likelier to follow it than to be fixed.
    for lengths in (measured[0].tolist(), *rules):
        if lengths[:count] == shown.tolist() and all(n in range(1, MAX_SIDE + 1) for n in lengths):
            yield [int(n) for n in lengths[count:]]
