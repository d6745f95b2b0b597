"""Expressions: primitives applied to a grid, to constants and to each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from program_search.language import Primitive
from program_search.values import COLOURS, Plane


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    bits: int = 0

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True, eq=False)
class Constant:
    value: Any
    bits: int
    text: str = ""

    def __str__(self) -> str:
        return self.text or str(self.value)


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    primitive: Primitive
    arguments: tuple["Expression", ...]
    bits: int
    """With the bits of its arguments."""

    def __str__(self) -> str:
        return f"{self.primitive.name}({', '.join(map(str, self.arguments))})"


Expression = Variable | Constant | Call

INPUT, GRID = Variable("input"), Variable("grid")
"""The task's input, and what the program has made of it so far."""
TRUE = Constant(True, 0)
COLOUR_CONSTANTS = tuple(Constant(colour, 3 if colour else 2, name) for colour, name in enumerate(COLOURS))


def call(primitive: Primitive, *arguments: Expression) -> Call:
    return Call(primitive, arguments, primitive.bits + sum(argument.bits for argument in arguments))


def number(value: int) -> Constant:
    """A whole number, which costs more bits the larger it is."""
    return Constant(value, min(1 + abs(value).bit_length(), 7))


class Scope(dict[Expression, Any]):
    """The values of expressions on one example, each worked out when it is first asked for.

    It starts with the variables. A value is None if a primitive on the way gave None.
    """

    def __init__(self, variables: dict[Expression, Plane]) -> None:
        super().__init__(variables)
        self._variables, self._turned = variables, dict[int, Scope]()
        self.work = 0

    def __missing__(self, expression: Call | Constant) -> Any:
        if isinstance(expression, Constant):
            return expression.value
        values = [self[argument] for argument in expression.arguments]
        failed = any(value is None for value in values)
        self[expression] = None if failed else expression.primitive(*values)
        self.work += (expression.primitive.work + 3) * (1 + self[INPUT].size // 512)
        return self[expression]

    def turned(self, quarters: int) -> "Scope":
        """Of the grids turned anticlockwise."""
        if quarters and quarters not in self._turned:
            self._turned[quarters] = Scope(
                {name: np.rot90(plane, quarters) for name, plane in self._variables.items()}
            )
        return self._turned[quarters] if quarters else self


def calls_in(expression: Expression) -> Iterator[Call]:
    """Innermost first."""
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from calls_in(argument)
        yield expression
