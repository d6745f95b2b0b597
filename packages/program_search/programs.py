"""A program: steps that turn an input into an output."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arc_tasks import Grid
from arc_tasks.checks import parse_grid
from program_search.expressions import Block, Call, Hole, length_of
from program_search.interpreter import Interpreter
from program_search.values import NoValue, Plane, State

FORMAT = 1
HEADER = "arclab program"
"""With the format, the first line of a program's file."""


@dataclass(frozen=True)
class Program:
    """Prints as text that `parse` reads back, and is called on a grid."""

    steps: Block

    def __str__(self) -> str:
        return str(self.steps)

    def __call__(self, grid: Grid) -> Grid | None:
        """None if the program makes no sense of this grid."""
        return self.attempt(grid)[0]

    def trace(self, grid: Grid) -> list[tuple[str, Grid]]:
        """Each line, and the canvas after it last ran. It ends early if a step makes no sense."""
        interpreter, lines, plane = Interpreter(), str(self).splitlines(), _as_plane(grid)
        try:
            interpreter.run(self.steps, State.of(plane))
        except NoValue as fault:
            lines = lines[: fault.line]
        return [(line, as_grid(plane := interpreter.canvases.get(n, plane))) for n, line in enumerate(lines)]

    def attempt(self, grid: Grid) -> tuple[Grid | None, str | None]:
        """Its output; or None, and why it makes no sense of this grid."""
        try:
            return as_grid(Interpreter().run(self.steps, State.of(_as_plane(grid)))), None
        except NoValue as fault:
            return None, str(fault)

    def run(self, plane: Plane, interpreter: Interpreter) -> Plane | None:
        with suppress(NoValue):
            return interpreter.run(self.steps, State.of(plane))
        return None

    @cached_property
    def bits(self) -> int:
        """The program's length."""
        return length_of(self.steps)

    @property
    def operations(self) -> frozenset[str]:
        return frozenset(each.operation.name for each in self.steps.walk() if isinstance(each, Call))

    @property
    def primitives(self) -> frozenset[str]:
        """The names of the operations that it calls, and of those with a block, such as views."""
        used = (each.operation for each in self.steps.walk() if isinstance(each, Call))
        return frozenset(each.name for each in used if not each.phrase or each.phrase.endswith(":"))

    @property
    def has_holes(self) -> bool:
        return any(isinstance(each, Hole) for each in self.steps.walk())


def file_text(program: object) -> str:
    return f"{HEADER} {FORMAT}\n{program}\n"


def _as_plane(grid: Grid) -> Plane:
    return np.array(parse_grid(grid, "the grid"), np.int8)


def as_grid(plane: Plane) -> Grid:
    return tuple(map(tuple, plane.tolist()))
