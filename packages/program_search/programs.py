"""A program: an expression that makes a grid, and rules that paint on it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from arc_tasks import Grid
from program_search.expressions import GRID, INPUT, Call, Expression, calls_in, evaluate
from program_search.values import Plane
from program_search.views import Change, View

RELATIONS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "is": ("is not", np.equal),
    "is at least": ("is below", np.greater_equal),
    "is a multiple of": ("is no multiple of", lambda numbers, step: numbers % step == 0),
    "is just after a multiple of": (
        "is not just after a multiple of",
        lambda numbers, step: numbers % step == 1,
    ),
}
"""The words for the opposite, and the test."""

RULE_BITS, CONDITION_BITS, REUSE_BITS, PASS_BITS = 2, 2, 2, 4


@dataclass(frozen=True)
class Condition:
    subject: Expression
    relation: str
    operand: Expression
    negated: bool = False

    def __str__(self) -> str:
        return (
            f"{self.subject} {RELATIONS[self.relation][0] if self.negated else self.relation} {self.operand}"
        )


@dataclass(frozen=True)
class Rule:
    """Where all the conditions hold, cells take the source's colour."""

    source: Expression
    opaque: bool
    """Whether the source's black cells are painted too."""
    conditions: tuple[Condition, ...] = ()

    def __str__(self) -> str:
        where = " and ".join(map(str, self.conditions))
        return f"{'paint' if self.opaque else 'draw'} {self.source}{' where ' * bool(where)}{where}"

    @property
    def expressions(self) -> list[Expression]:
        return [self.source, *(part for each in self.conditions for part in (each.subject, each.operand))]

    def paint(self, plane: Plane, known: dict[Expression, Any]) -> Plane | None:
        source, *parts = values = [evaluate(expression, known) for expression in self.expressions]
        if any(value is None or np.shape(value) not in ((), plane.shape) for value in values):
            return None
        where = True if self.opaque else source != 0
        for condition, subject, operand in zip(self.conditions, parts[::2], parts[1::2], strict=True):
            where = where & (RELATIONS[condition.relation][1](subject, operand) != condition.negated)
        return np.where(where, source, plane).astype(np.int8)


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
        plane = self.run(np.array(grid, np.int8))
        return None if plane is None else as_grid(plane)

    def trace(self, grid: Grid) -> list[tuple[str, Grid]]:
        """Each line of the program, and the grid after it. It ends early if a step makes no sense."""
        steps = self._steps(np.array(grid, np.int8), {})
        return [(text, as_grid(plane)) for text, plane in zip(str(self).split("\n"), steps, strict=False)]

    def run(self, plane: Plane, memory: dict[Any, dict[Expression, Any]] | None = None) -> Plane | None:
        """Programs that are given the same `memory` for one input share the values that they have in common."""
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

    def _steps(self, plane: Any, memory: dict[Any, dict[Expression, Any]]) -> Iterator[Plane]:
        undo: list[Change] = []
        for view in self.views:
            if (changes := view.changes(plane)) is None:
                return
            undo.append(changes[1])
            yield (plane := changes[0](plane))
        known = memory.setdefault(self.views, {INPUT: plane})
        if (plane := evaluate(self.start, known)) is None:
            return
        yield plane
        for rules in self.passes:
            known = memory.setdefault(
                (self.views, plane.shape, plane.tobytes()), {INPUT: known[INPUT], GRID: plane}
            )
            for rule in rules:
                if (plane := rule.paint(plane, known)) is None:
                    return
                yield plane
        for back in reversed(undo):
            if (plane := back(plane)) is None:
                return
            yield plane


def length_of(rules: Iterable[Rule]) -> int:
    """In bits. An expression costs little after its first use."""
    seen: set[Expression] = set()

    def length(expression: Expression) -> int:
        if not isinstance(expression, Call):
            return expression.bits
        if expression in seen:
            return min(REUSE_BITS, expression.bits)
        seen.add(expression)
        return expression.bits + sum(length(argument) - argument.bits for argument in expression.arguments)

    return sum(
        RULE_BITS + CONDITION_BITS * len(rule.conditions) + sum(map(length, rule.expressions))
        for rule in rules
    )


def as_grid(plane: Plane) -> Grid:
    return tuple(map(tuple, plane.tolist()))


def _texts(index: int, rules: tuple[Rule, ...]) -> list[str]:
    return [f"{'look again, and ' * (index > 0 and place == 0)}{rule}" for place, rule in enumerate(rules)]
