"""A task as a solver sees it: demonstrations and test inputs, never the test outputs."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from arc_tasks.checks import Grid, filled_list, member, parse_grid
from arc_tasks.errors import InputError

Attempts = tuple[Grid, Grid]
Submission = dict[str, tuple[Attempts, ...]]
Answer = tuple[Grid, ...]
"""A grid for each test input."""
Answers = dict[str, Answer]

MAX_EXAMPLES = 32


@dataclass(frozen=True)
class Example:
    """One demonstration: a grid, and what the task's rule makes of it."""

    input: Grid
    output: Grid


@dataclass(frozen=True)
class Task:
    """An ARC puzzle without its answers.

    >>> data = {"train": [{"input": [[1]], "output": [[2]]}], "test": [{"input": [[3]], "output": [[4]]}]}
    >>> Task.from_json("tiny", data).to_json()
    {'train': [{'input': [[1]], 'output': [[2]]}], 'test': [{'input': [[3]]}]}
    """

    id: str
    demonstrations: tuple[Example, ...]
    test_inputs: tuple[Grid, ...]

    @property
    def grids(self) -> tuple[Grid, ...]:
        """All that a solver is shown."""
        return (*(grid for e in self.demonstrations for grid in (e.input, e.output)), *self.test_inputs)

    @property
    def longest_side(self) -> int:
        return max(max(len(grid), len(grid[0])) for grid in self.grids)

    @property
    def cells(self) -> int:
        return sum(len(grid) * len(grid[0]) for grid in self.grids)

    @property
    def digest(self) -> str:
        """The SHA-256 of the grids, in hex. The id is no part of it."""
        text = json.dumps(self.to_json(), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()

    def to_json(self) -> dict[str, Any]:
        """The task in ARC's own layout, as plain lists and dicts."""
        return {
            "train": [{"input": _lists(e.input), "output": _lists(e.output)} for e in self.demonstrations],
            "test": [{"input": _lists(grid)} for grid in self.test_inputs],
        }

    @classmethod
    def from_json(cls, id: str, data: object) -> "Task":
        """Check parsed JSON in ARC's layout. Test outputs and unknown keys are not looked at."""
        train = filled_list(member(data, "train", "the task"), "train", "examples")
        test = filled_list(member(data, "test", "the task"), "test", "examples")
        if (examples := len(train) + len(test)) > MAX_EXAMPLES:
            raise InputError(
                f"train and test have {examples:,} examples together, the limit is {MAX_EXAMPLES}"
            )
        demonstrations = tuple(
            Example(grid_at(pair, "input", f"train[{i}]"), grid_at(pair, "output", f"train[{i}]"))
            for i, pair in enumerate(train)
        )
        test_inputs = tuple(grid_at(pair, "input", f"test[{i}]") for i, pair in enumerate(test))
        return cls(id, demonstrations, test_inputs)

    def _repr_html_(self) -> str:
        from arc_tasks import markup

        return (
            f"<p><b>{markup.text(self.id)}</b></p>{markup.demonstrations(self)}{markup.inputs_of_tests(self)}"
        )


def grid_at(data: object, key: str, place: str) -> Grid:
    return parse_grid(member(data, key, place), f"{place}.{key}")


def _lists(grid: Grid) -> list[list[int]]:
    return [list(row) for row in grid]


def smallest(tasks: Iterable[Task], count: int | None = None) -> list[Task]:
    """The tasks with the fewest cells, smallest first. All of them by default."""
    return sorted(tasks, key=lambda task: task.cells)[:count]
