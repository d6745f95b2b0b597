"""A task as a solver sees it: demonstrations and test inputs, never the test outputs."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from arc_tasks import markup
from arc_tasks.checks import MAX_EXAMPLES, Grid, any_list, filled_list, member, parse_grid
from arc_tasks.errors import InputError, describe

Attempts = tuple[Grid, Grid]
Submission = dict[str, tuple[Attempts, ...]]
Answer = tuple[Grid, ...]
"""A grid for each test input."""
Answers = dict[str, Answer]


@dataclass(frozen=True)
class Example:
    """One demonstration: a grid, and what the task's rule makes of it."""

    input: Grid
    output: Grid

    def __post_init__(self) -> None:
        for name in ("input", "output"):
            object.__setattr__(self, name, parse_grid(getattr(self, name), name))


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

    def __post_init__(self) -> None:
        if not isinstance(self.id, str):
            raise InputError(f"a task's id is {describe(self.id)}, not a string")
        shown = enumerate(any_list(self.demonstrations, "train", "examples"))
        asked = enumerate(any_list(self.test_inputs, "test", "grids"))
        object.__setattr__(self, "demonstrations", tuple(_example(each, f"train[{i}]") for i, each in shown))
        object.__setattr__(
            self, "test_inputs", tuple(parse_grid(each, f"test[{i}].input") for i, each in asked)
        )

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
        shown = tuple(_example(pair, f"train[{i}]") for i, pair in enumerate(train))
        return cls(id, shown, tuple(grid_at(pair, "input", f"test[{i}]") for i, pair in enumerate(test)))

    def demonstrations_html(self) -> str:
        pairs = (
            markup.row([markup.figure(e.input, f"Input {n}"), markup.figure(e.output, f"Output {n}")], 10)
            for n, e in enumerate(self.demonstrations, 1)
        )
        return markup.row(pairs, 56)

    def _repr_html_(self) -> str:
        tests = (markup.figure(grid, f"Test input {n}") for n, grid in enumerate(self.test_inputs, 1))
        return f"<p><b>{markup.text(self.id)}</b></p>{self.demonstrations_html()}{markup.row(tests)}"


def grid_at(data: object, key: str, place: str) -> Grid:
    return parse_grid(member(data, key, place), f"{place}.{key}")


def _example(data: object, place: str) -> Example:
    if isinstance(data, Example):
        return data
    grids = member(data, "input", place), member(data, "output", place)
    try:
        return Example(*grids)
    except InputError as error:
        raise InputError(f"{place}.{error}") from None


def _lists(grid: Grid) -> list[list[int]]:
    return [list(row) for row in grid]


def smallest(tasks: Iterable[Task], count: int | None = None) -> list[Task]:
    """The tasks with the fewest cells, smallest first. All of them by default."""
    if count is not None and count < 0:
        raise InputError(f"count must be at least 0, not {count}")
    return sorted(tasks, key=lambda task: task.cells)[:count]
