"""The tree of a program. Nodes are equal if they say the same, whatever they cost."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from program_search import prices
from program_search.language import CELLWISE, Primitive
from program_search.literals import LITERALS
from program_search.values import COLOURS

_INDENT = "    "


@dataclass(frozen=True)
class Expression:
    """Each kind of node has a `kind`, which is its type, and `bits`, which include its parts'."""

    kind: str = field(compare=False)
    bits: int = field(compare=False)

    @property
    def parts(self) -> tuple["Expression", ...]:
        return ()

    def with_parts(self, parts: tuple["Expression", ...]) -> "Expression":
        return self

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The variables that its value depends on."""
        return tuple(dict.fromkeys(name for part in self.parts for name in part.names))

    def walk(self) -> Iterator["Expression"]:
        yield self
        for part in self.parts:
            yield from part.walk()


@dataclass(frozen=True)
class Variable(Expression):
    name: str

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Constant(Expression):
    value: Any

    def __str__(self) -> str:
        return LITERALS[self.kind].write(self.value)


@dataclass(frozen=True)
class Hole(Expression):
    def __str__(self) -> str:
        return "?"


@dataclass(frozen=True)
class Compound(Expression):
    arguments: tuple[Expression, ...]

    @property
    def parts(self) -> tuple[Expression, ...]:
        return self.arguments

    def with_parts(self, parts: tuple[Expression, ...]) -> Expression:
        return replace(self, arguments=parts, bits=self.bits - _bits(self.arguments) + _bits(parts))


@dataclass(frozen=True)
class Block(Compound):
    """Steps, one after another."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.arguments))


@dataclass(frozen=True)
class Function(Compound):
    """Its one argument is its body."""

    variable: Variable

    def __str__(self) -> str:
        [body] = self.arguments
        if (
            self.variable == EACH
            and isinstance(body, Call)
            and body.arguments == (EACH,)
            and not body.operation.phrase
        ):
            return body.operation.name
        return f"{self.variable} -> {body}"


@dataclass(frozen=True, eq=False)
class Call(Compound):
    operation: Primitive

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Call)
            and (self.operation.name, self.arguments) == (other.operation.name, other.arguments)
        )

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Call, (
            self.kind,
            self.bits,
            self.arguments,
            self.operation,
        )  # another process hashes differently

    @cached_property
    def _hash(self) -> int:
        return hash((self.operation.name, self.arguments))

    def __str__(self) -> str:
        own, last = self.operation, len(self.arguments) - 1
        if not own.phrase:
            return f"{own.name}({', '.join(map(str, self.arguments))})"
        texts, name = [], ""
        for place, argument in enumerate(self.arguments):
            if isinstance(argument, Function):
                name, argument = argument.variable.name, argument.arguments[0]
            inner = argument.operation if isinstance(argument, Call) and argument.operation.phrase else None
            is_clear = not inner or inner.tightness > own.tightness or (inner is own and place == last)
            texts.append(str(argument) if is_clear else f"({argument})")
        line = own.phrase.format(*texts, name=name)
        return (
            "\n".join([line, *(_INDENT + each for each in texts[-1].splitlines()), "end"])
            if line.endswith(":")
            else line
        )


INPUT, GRID = Variable("Plane", 0, "input"), Variable("Plane", 0, "grid")
"""The task's input, and the canvas as it was at the start of the pass."""
PIECE, EACH = Variable("Object", 0, "piece"), Variable("Object", 0, "each")
"""A loop's object in the search, and a key's. The key `each -> cell_count(each)` is written `cell_count`."""
COLOUR_CONSTANTS = tuple(
    Constant("Colour", prices.COLOUR if n else prices.BLACK, n) for n in range(len(COLOURS))
)


def call(operation: Primitive, *arguments: Expression, bits: int | None = None) -> Call:
    """An operation that may give a Mask or a Truth gives a Mask if any argument differs from cell to cell."""
    kind = operation.results[0 if any(each.kind in CELLWISE for each in arguments) else -1]
    return Call(kind, operation.bits + _bits(arguments) if bits is None else bits, arguments, operation)


def block(*steps: Expression) -> Block:
    return Block("Step", _bits(steps), steps)


def function(variable: Variable, body: Expression) -> Function:
    return Function(body.kind, body.bits, (body,), variable)


def number(value: int) -> Constant:
    return Constant("Count", min(1 + abs(value).bit_length(), prices.MOST_FOR_A_NUMBER), value)


def choice(value: Any, choices: tuple[Any, ...]) -> Constant:
    return Constant("Choice", (len(choices) - 1).bit_length(), value)


def length_of(expression: Expression, seen: set[Expression] | None = None) -> int:
    """In bits. A call costs little after its first use, until a step with no arguments starts a new pass."""
    seen = set() if seen is None else seen
    if isinstance(expression, Call):
        if expression in seen:
            return min(prices.REUSE, expression.bits)
        if not expression.operation.phrase:
            seen.add(expression)
        elif not expression.arguments:
            seen.clear()
    bits = expression.bits
    for part in expression.parts:
        bits += length_of(part, seen) - part.bits if isinstance(part, Compound) else 0
    return bits


def _bits(parts: tuple[Expression, ...]) -> int:
    return sum(part.bits for part in parts)
