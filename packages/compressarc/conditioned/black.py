"""The answer to a task that has nothing to learn but its size."""

from arc_tasks import Candidate, Prediction, Task
from compressarc.conditioned.settings import Settings


def blank(task: Task, settings: Settings | None = None) -> Prediction:
    """Black grids of the sizes that the solver would give. They have the vote only if they are certain."""
    puzzle = (settings or Settings()).puzzle(task)
    weight = float(puzzle.is_surely_blank)
    return Prediction(tuple((Candidate(grid, weight),) for grid in puzzle.blank_outputs))
