"""A program: an expression that makes a grid, and rules that paint on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from arc_tasks import Grid
from arc_tasks.checks import parse_grid
from program_search.expressions import GRID, INPUT, Expression, Scope, calls_in
from program_search.rules import Rule, length_of
from program_search.values import Plane
from program_search.views import Change, View

PASS_BITS = 4


@dataclass(frozen=True)
class Program:
    """Prints as a line for each step, and is called on a grid."""

    views: tuple[View, ...]
    start: Expression
    passes: tuple[tuple[Rule, ...], ...] = ()
    """In its rules, `grid` is the grid as it was before the pass."""

    def __str__(self) -> str:
        lines = [view.text for view in self.views] + [f"start with {self.start}"]
        lines += [text for index, rules in enumerate(self.passes) for text in _texts(index, rules)]
        return "\n".join(lines + [f"undo: {view.text}" for view in reversed(self.views)])

    def __call__(self, grid: Grid) -> Grid | None:
        """None if the program makes no sense of this grid."""
        plane = self.run(_as_plane(grid))
        return None if plane is None else as_grid(plane)

    def trace(self, grid: Grid) -> list[tuple[str, Grid]]:
        """Each line of the program, and the grid after it. It ends early if a step makes no sense."""
        steps = self._steps(_as_plane(grid), {})
        return [(text, as_grid(plane)) for text, plane in zip(str(self).split("\n"), steps, strict=False)]

    def run(self, plane: Plane, memory: dict[Any, Scope] | None = None) -> Plane | None:
        """Programs that are given one `memory` for one input share the values that they have in common."""
        steps = list(self._steps(plane, {} if memory is None else memory))
        return steps[-1] if len(steps) == 2 * len(self.views) + 1 + sum(map(len, self.passes)) else None

    def then(self, rules: tuple[Rule, ...]) -> "Program":
        return replace(self, passes=(*self.passes, rules)) if rules else self

    @cached_property
    def bits(self) -> int:
        """The program's length."""
        first = sum(view.bits for view in self.views) + self.start.bits
        return first + sum(map(length_of, self.passes)) + PASS_BITS * max(len(self.passes) - 1, 0)

    @property
    def primitives(self) -> frozenset[str]:
        """The names of the primitives and views that it uses."""
        used = [self.start, *(each for rules in self.passes for rule in rules for each in rule.expressions)]
        names = {call.primitive.name for expression in used for call in calls_in(expression)}
        return frozenset(names | {view.name for view in self.views})

    def _steps(self, plane: Any, memory: dict[Any, Scope]) -> Iterator[Plane]:
        undo: list[Change] = []
        for view in self.views:
            if (changes := view.changes(plane)) is None:
                return
            undo.append(changes[1])
            plane = changes[0](plane)
            yield plane
        scope = memory.setdefault(self.views, Scope({INPUT: plane}))
        if (plane := scope[self.start]) is None:
            return
        yield plane
        for rules in self.passes:
            scope = memory.setdefault(
                (self.views, plane.shape, plane.tobytes()), Scope({INPUT: scope[INPUT], GRID: plane})
            )
            for rule in rules:
                if (plane := rule.paint(plane, scope)) is None:
                    return
                yield plane
        for back in reversed(undo):
            if (plane := back(plane)) is None:
                return
            yield plane


def _as_plane(grid: Grid) -> Plane:
    return np.array(parse_grid(grid, "the grid"), np.int8)


def as_grid(plane: Plane) -> Grid:
    return tuple(map(tuple, plane.tolist()))


def _texts(index: int, rules: tuple[Rule, ...]) -> list[str]:
    return [f"{'look again, and ' * (index > 0 and place == 0)}{rule}" for place, rule in enumerate(rules)]
