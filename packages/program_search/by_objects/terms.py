"""Lists expressions about a scene's objects, shortest first. One is kept for each value on all the rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import Any

from program_search import limits, prices
from program_search.expressions import EACH, PIECE, Expression, call, choice, function
from program_search.language import Primitive, Slot
from program_search.pieces import Piece

_ALSO = {
    "own": ("found", "Object"),
    "way": ("Offset",),
    "order": ("parts",),
    "scene": ("List", "order", "parts"),
    "named": ("Colour",),
    "measure": ("trait",),
}
"""The further roles that a term of a role may play."""


class Values:
    """Gives each value a number, and remembers each call. Number 0 is no value."""

    def __init__(self, cells: int) -> None:
        """`cells` is the size of the largest grid."""
        self.of: list[Any] = [None]
        self.work = self.calls = 0
        """In about microseconds."""
        self.load = 1 + cells // limits.CELLS_PLACED
        self._numbers: dict[Any, int] = {None: 0}
        self._known: dict[Primitive, _Calls] = {}

    def number(self, value: Any) -> int:
        if (number := self._numbers.setdefault(value, len(self.of))) == len(self.of):
            self.of.append(value)
        return number

    def apply(self, operation: Primitive, arguments: Sequence[Sequence[int]]) -> tuple[int, ...]:
        if (known := self._known.get(operation)) is None:
            known = self._known[operation] = _Calls(operation, self)
        self.work += limits.TERM + len(arguments[0]) // limits.ROWS_LOOKED_UP
        return tuple(map(known.__getitem__, zip(*arguments, strict=False)))


class _Calls(dict[tuple[int, ...], int]):
    def __init__(self, operation: Primitive, values: Values) -> None:
        self.function, self._values, self.work = operation.function, values, operation.work * values.load
        self.list = next((n for n, slot in enumerate(operation.slots) if slot.kinds == ("List",)), None)

    def __missing__(self, key: tuple[int, ...]) -> int:
        values, number = self._values, 0
        if 0 not in key:
            arguments = [values.of[each] for each in key]
            number = values.number(self.function(*arguments))
            length = 0 if self.list is None else len(arguments[self.list])
            values.work += limits.NEW_CALL + self.work + self.work * length // limits.OBJECTS_PASSED
        values.calls += 1
        self[key] = number
        return number


@dataclass(eq=False)
class Term:
    rows: tuple[int, ...]
    """The number of its value on each row."""
    bits: int
    source: Expression | Primitive
    arguments: Sequence["Term"] = ()

    @cached_property
    def expression(self) -> Expression:
        if isinstance(self.source, Expression):
            return self.source
        return call(self.source, *(each.expression for each in self.arguments), bits=self.bits)


Plan = tuple[Primitive, Any, tuple[Term, ...], int]
"""A call to make: its operation, the role of its result, its arguments and its bits."""


def role_of(slot: Slot) -> Any:
    if slot.binds:
        return "trait" if "Colour" in slot.kinds else "measure"
    return slot.choices or slot.narrowed or slot.kinds[0]


def about_each(expression: Expression) -> Expression:
    """What it says of the loop's object, as a key for any object."""

    def renamed(part: Expression) -> Expression:
        return EACH if part == PIECE else part.with_parts(tuple(map(renamed, part.parts)))

    return function(EACH, renamed(expression))


class Terms:
    """The rows are the objects of the demonstrations, and then those of the test inputs."""

    def __init__(
        self, source: Expression, objects: Sequence[tuple[Piece, ...]], shown: int, values: Values
    ) -> None:
        """`objects` are what `source` gives on each input, of which the first `shown` have outputs."""
        self.source, self.objects, self.values = source, objects, values
        self.spans = [slice(*pair) for pair in pairwise([0, *accumulate(map(len, objects))])]
        self.shown = self.spans[:shown]
        self.count = self.shown[-1].stop
        """The rows of the demonstrations."""
        self.by_role: dict[Any, list[Term]] = defaultdict(list)
        self.level = self.tried = 0
        self._shelves: dict[tuple[Any, int, bool], list[Term]] = defaultdict(list)
        self._seen: dict[Any, set[tuple[int, ...]]] = defaultdict(set)
        self._calls: Iterator[Plan] | None = None
        self._later: dict[int, list[Plan]] = defaultdict(list)
        self.piece = Term(tuple(values.number(each) for some in objects for each in some), 0, PIECE)
        self._add(self.piece, "own")

    def leaf(self, expression: Expression, values: Sequence[Any]) -> Term:
        """`values` has one for each input."""
        pairs = zip(map(self.values.number, values), self.objects, strict=True)
        return Term(tuple(number for number, some in pairs for _ in some), expression.bits, expression)

    def constant(self, expression: Any) -> Term:
        return self.leaf(expression, [expression.value] * len(self.objects))

    def offer(self, leaf: Term, role: Any) -> None:
        if not isinstance(role, str) or leaf.rows not in self._seen[role]:
            self._add(leaf, role)

    def made(self, operation: Primitive, *arguments: Term) -> Term:
        rows = self.values.apply(operation, [each.rows for each in arguments])
        return Term(rows, operation.bits + sum(each.bits for each in arguments), operation, arguments)

    def values_of(self, term: Term) -> list[Any]:
        return list(map(self.values.of.__getitem__, term.rows))

    def shown_values(self, term: Term) -> list[Any]:
        return list(map(self.values.of.__getitem__, term.rows[: self.count]))

    def run(
        self, operations: Mapping[Primitive, int], budget: int, probe: int, is_useful: Callable[[int], Any]
    ) -> None:
        """Goes on for so much more work. `operations` have their prices.

        An object that is of no use on the `probe` demonstration is made only when others are made from it.
        """
        values, span = self.values, self.spans[probe]
        self._calls, end = self._calls or self._every_call(operations), values.work + budget
        while values.work < end and values.calls < limits.MOST_CALLS and (found := next(self._calls, None)):
            operation, role, arguments, bits = found
            self.tried += 1
            if role == "Object" and bits == self.level:
                tried = values.apply(operation, [each.rows[span] for each in arguments])
                if not any(map(is_useful, tried)):
                    if bits <= limits.BUILT_ON and any(tried):
                        self._later[bits + limits.LATER].append(found)
                    continue
            rows = values.apply(operation, [each.rows for each in arguments])
            if rows not in self._seen[role] and self._is_often_there(rows, role):
                self._add(term := Term(rows, bits, operation, arguments), role)
                if role == "List" and all(len(set(rows[span])) < 2 for span in self.spans):
                    self.offer(term, "order")
                if role in ("Count", "Colour", "code") and arguments[0] is self.piece:
                    self._add_key(term, operation, role)

    def _is_often_there(self, rows: tuple[int, ...], role: Any) -> bool:
        """On every test input and half of the demonstrations, some row must have a value."""
        lacking = {0, self.values.number(())}
        there = [not lacking.issuperset(rows[span]) for span in self.spans]
        return all(there[len(self.shown) :]) and 2 * sum(there[: len(self.shown)]) >= len(self.shown)

    def _add(self, term: Term, role: Any) -> None:
        self.by_role[role].append(term)
        is_made = bool(term.arguments)
        for each in (role, *_ALSO.get(role, ())):
            self._seen[each].add(term.rows)
            if each != "Object" or term.bits <= limits.BUILT_ON:
                self._shelves[each, term.bits, is_made].append(term)

    def _add_key(self, term: Term, operation: Primitive, role: str) -> None:
        rest = term.arguments[1:]
        is_fixed = all(len(set(each.rows)) == 1 and not each.expression.names for each in rest)
        if is_fixed and (
            role == "Count" or not rest
        ):  # a colour that needs more than the object may be missing
            constants = [self.values.of[each.rows[0]] for each in rest]
            key = cache(lambda piece: operation.function(piece, *constants))
            leaf = self.leaf(about_each(term.expression), [key] * len(self.objects))
            self._add(leaf, "measure" if role == "Count" else "trait")

    def _every_call(self, operations: Mapping[Primitive, int]) -> Iterator[Plan]:
        plans = [(each, role_of(each.result), list(map(role_of, each.slots))) for each in operations]
        for words in dict.fromkeys(
            slot.choices for each in operations for slot in each.slots if slot.choices
        ):
            for word in words:
                self.offer(self.constant(choice(word, words)), words)
        for self.level in range(1, limits.LAST_LEVEL):
            yield from self._later.pop(self.level, ())
            for operation, result, roles in plans:
                for arguments in self._choices(roles, self.level - operations[operation], result):
                    yield operation, result, arguments, self.level

    def _choices(self, roles: Sequence[Any], bits: int, result: Any) -> Iterator[tuple[Term, ...]]:
        role, again = roles[0], prices.AGAIN.get(result, 0) * (roles[0] == result)
        for spent in range(0 if roles[1:] else max(bits, 0), bits + 1):
            leaves, made = (
                self._shelves.get((role, spent, False)),
                self._shelves.get((role, spent - again, True)),
            )
            if firsts := (leaves or []) + (made or []):
                for rest in self._choices(roles[1:], bits - spent, result) if roles[1:] else [()]:
                    for first in firsts:
                        yield first, *rest
