"""Rules: where these conditions hold, take this colour or that plane's."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from program_search.expressions import Call, Constant, Expression, Scope, calls_in
from program_search.values import STEPS, Plane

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

_DIRECTIONS = {*STEPS, "rows", "columns", "left-right", "up-down", "clockwise", "anticlockwise"}
RULE_BITS, CONDITION_BITS, REUSE_BITS, TURNING_BITS = 2, 2, 2, 2


@dataclass(frozen=True)
class Condition:
    subject: Expression
    relation: str
    operand: Expression
    negated: bool = False

    def __str__(self) -> str:
        if isinstance(self.operand, Constant) and self.operand.value is True:
            return f"{'not ' * self.negated}{self.subject}"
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
    turning: bool = False
    """Whether it also applies to the grid turned by one, two and three quarters."""

    def __str__(self) -> str:
        where = " and ".join(map(str, self.conditions))
        verb = "in all four directions, " * self.turning + ("paint" if self.opaque else "draw")
        return f"{verb} {self.source}{' where ' * bool(where)}{where}"

    @property
    def expressions(self) -> list[Expression]:
        return [self.source, *(part for each in self.conditions for part in (each.subject, each.operand))]

    @property
    def has_direction(self) -> bool:
        """Whether it names a direction, or a step or a pattern that may have one."""
        values = (
            argument.value
            for each in self.expressions
            for call in calls_in(each)
            for argument in call.arguments
            if isinstance(argument, Constant)
        )
        return any(
            isinstance(value, tuple | np.ndarray) or (isinstance(value, str) and value in _DIRECTIONS)
            for value in values
        )

    def paint(self, plane: Plane, scope: Scope) -> Plane | None:
        """A new plane, or None if the rule makes no sense of the scope's grids."""
        result = plane.copy()
        for quarters in range(4 if self.turning else 1):
            turned = np.rot90(result, quarters) if quarters else result
            source, *parts = values = [scope.turned(quarters)[each] for each in self.expressions]
            if any(
                value is None or getattr(value, "shape", ()) not in ((), turned.shape) for value in values
            ):
                return None
            where = self.opaque or source != 0
            for condition, subject, operand in zip(self.conditions, parts[::2], parts[1::2], strict=True):
                where = where & (RELATIONS[condition.relation][1](subject, operand) != condition.negated)
            np.copyto(turned, source, "unsafe", where)
        return result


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
        RULE_BITS
        + TURNING_BITS * rule.turning
        + CONDITION_BITS * len(rule.conditions)
        + sum(map(length, rule.expressions))
        for rule in rules
    )
