"""Expressions: primitives applied to a grid, to constants and to each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from program_search.language import Primitive
from program_search.values import COLOURS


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
COLOUR_CONSTANTS = tuple(Constant(colour, 3 if colour else 2, name) for colour, name in enumerate(COLOURS))


def call(primitive: Primitive, *arguments: Expression) -> Call:
    return Call(primitive, arguments, primitive.bits + sum(argument.bits for argument in arguments))


def number(value: int) -> Constant:
    """A whole number, which costs more bits the larger it is."""
    return Constant(value, min(1 + abs(value).bit_length(), 7))


def evaluate(expression: Expression, known: dict[Expression, Any]) -> Any:
    """`known` holds the variables, and gains every value on the way. None if a primitive gives None."""
    if isinstance(expression, Constant):
        return expression.value
    if isinstance(expression, Call) and expression not in known:
        values = [evaluate(argument, known) for argument in expression.arguments]
        failed = any(value is None for value in values)
        known[expression] = None if failed else expression.primitive(*values)
    return known[expression]


def calls_in(expression: Expression) -> Iterator[Call]:
    """Innermost first."""
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from calls_in(argument)
        yield expression
