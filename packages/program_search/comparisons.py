"""The comparisons that a rule's conditions may make, worked out on all cells at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from program_search.enumeration import Node
from program_search.expressions import TRUE, Call, Constant, Expression, number
from program_search.primitives.selection import highest, lowest
from program_search.rules import REUSE_BITS
from program_search.values import NONE

VALUES = 16
"""How many of its values a number is compared with."""
CODES = 1000
"""Numbers from here on are codes, which have no order."""
_MULTIPLES = (Constant(2, 4), Constant(3, 6))


class Comparison(NamedTuple):
    """A relation, some operands, and a row of values for each."""

    relation: str
    operands: Sequence[Expression]
    values: np.ndarray


class Comparer:
    """A row has the cells of every example, one example after another. The first `shown` have outputs."""

    def __init__(self, canvas: Node, shown: int, colours: list[Node], counts: list[Node]) -> None:
        self.lengths, self._shown = [height * width for height, width in canvas.shapes], shown
        self._starts = np.cumsum([0, *self.lengths[:-1]])
        self._colours, self._counts = self._equal_to([*colours, canvas]), self._equal_to(counts)

    def row(self, node: Node) -> np.ndarray:
        return np.concatenate(node.values, None) if node.shapes else np.repeat(node.values, self.lengths)

    def comparisons(self, subject: Expression, kind: str, row: np.ndarray) -> Iterator[Comparison]:
        if kind in ("Plane", "Colour"):
            yield self._colours
        elif kind == "Mask":
            yield Comparison("is", [TRUE], np.ones((1, 1), bool))
        else:
            yield from self._of_numbers(subject, row, varies=kind == "Numbers")

    def _of_numbers(self, subject: Expression, row: np.ndarray, *, varies: bool) -> Iterator[Comparison]:
        present = np.unique(row[: self._shown])
        values = present[present != NONE][:VALUES]
        constants = [number(value) for value in values.tolist()]
        if varies:
            ends = [Call(end, (subject,), subject.bits + 1) for end in (highest, lowest)]
            most = np.maximum.reduceat(row, self._starts)
            # Without a sign, NONE is above every number.
            least = np.minimum.reduceat(row.astype(np.uint32), self._starts).astype(np.int32)
            yield Comparison("is", ends, np.maximum([most, least], 0).repeat(self.lengths, 1))
        yield Comparison("is", constants, values[:, None])
        if len(values) and values[-1] < CODES:
            yield Comparison("is at least", constants, values[:, None])
            if varies and self._counts.operands:
                yield self._counts
            if len(values) > 2:
                yield Comparison("is a multiple of", _MULTIPLES, np.array([[2], [3]], np.int32))
                yield Comparison("is just after a multiple of", _MULTIPLES[1:], np.array([[3]], np.int32))

    def _equal_to(self, nodes: list[Node]) -> Comparison:
        return Comparison("is", [node.expression for node in nodes], np.array(list(map(self.row, nodes))))


def operand_bits(subject: Expression, operand: Expression) -> int:
    """An operand that is made from the subject doesn't pay for it again."""
    if isinstance(operand, Call) and subject in operand.arguments and subject.bits:
        return 1 + REUSE_BITS
    return operand.bits
