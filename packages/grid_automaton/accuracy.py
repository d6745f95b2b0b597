"""Accuracy on whole grids, on cells, and on the cells that the task changes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from arc_tasks import Grid
from arc_tasks.checks import parse_grid
from grid_automaton.grids import shape


@dataclass(frozen=True)
class Accuracies:
    """Shares from 0 to 1, with cells pooled over the grids. `changed_cells` is NaN if no cell changes."""

    grids: float
    cells: float
    changed_cells: float


def accuracies(*, inputs: Iterable[Grid], predictions: Iterable[Grid], answers: Iterable[Grid]) -> Accuracies:
    """Score predictions. Copying the input gets most cells of a typical task, but none that change.

    >>> accuracies(inputs=[((0, 0, 0, 0),)], predictions=[((0, 0, 1, 0),)], answers=[((0, 0, 1, 1),)])
    Accuracies(grids=0.0, cells=0.75, changed_cells=0.5)
    """
    inputs, predictions, answers = (
        [parse_grid(grid, f"{name}[{index}]") for index, grid in enumerate(grids)]
        for name, grids in (("inputs", inputs), ("predictions", predictions), ("answers", answers))
    )
    if not 0 < len(inputs) == len(predictions) == len(answers):
        raise ValueError(
            "inputs, predictions and answers need the same number of grids, at least one, "
            f"not {len(inputs)}, {len(predictions)} and {len(answers)}"
        )
    right, right_where_changed = [], []
    for index, (grid, prediction, answer) in enumerate(zip(inputs, predictions, answers, strict=True)):
        if not shape(grid) == shape(prediction) == shape(answer):
            raise ValueError(
                f"grid {index} must keep its size, but its input is {shape(grid)}, "
                f"its prediction {shape(prediction)} and its answer {shape(answer)}"
            )
        matches = np.equal(prediction, answer)
        right.append(matches.ravel())
        right_where_changed.append(matches[np.not_equal(grid, answer)])
    changed = np.concatenate(right_where_changed)
    return Accuracies(
        grids=float(np.mean([cells.all() for cells in right])),
        cells=float(np.concatenate(right).mean()),
        changed_cells=float(changed.mean()) if changed.size else math.nan,
    )
