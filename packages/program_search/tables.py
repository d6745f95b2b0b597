"""Everything that rules may say about a canvas, as bit sets over the demonstrations' cells."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from program_search.enumeration import Node
from program_search.expressions import (
    COLOUR_CONSTANTS,
    GRID,
    INPUT,
    Call,
    Constant,
    Expression,
    Scope,
    number,
)
from program_search.primitives.selection import highest, lowest
from program_search.problems import Problem
from program_search.rules import CONDITION_BITS, RELATIONS, REUSE_BITS, Condition, Rule
from program_search.values import NONE

ROLES = 4
"""How many of the shortest colour expressions a plane is compared with."""
VALUES = 16
"""How many of its values a number is compared with."""
MAX_BYTES = 150 << 20
_STEPS = (Constant(2, 4), Constant(3, 6))

Tests = tuple[str, Sequence[Expression], np.ndarray]
"""A relation, some operands, and their values."""


class Table:
    """`masks` has a column for each condition. `hits` and `misses` have a row for each source of colour:
    the cells that it would paint rightly, and wrongly.
    """

    def __init__(self, canvas: Node, nodes: Mapping[str, list[Node]], problem: Problem) -> None:
        outputs = problem.outputs
        pairs = zip(problem.inputs[: len(outputs)], canvas.values, strict=False)
        self._scopes = [Scope({INPUT: plane, GRID: grid}) for plane, grid in pairs]
        self._lengths = [height * width for height, width in canvas.shapes]
        self._starts = np.cumsum([0, *self._lengths[:-1]])
        self._target = np.concatenate([output.ravel() for output in outputs])
        shown = len(self._target)
        self.everywhere = self._pack(np.ones(shown, bool))
        self._examples = self._pack(
            np.arange(len(outputs)).repeat(self._lengths[: len(outputs)]) == np.arange(len(outputs))[:, None]
        )
        self.right = self._pack(self._flat(canvas)[:shown] == self._target)
        self.work = 0
        counts = nodes["Count"][:ROLES]
        self._counts: Tests = (
            "is",
            [node.expression for node in counts],
            np.array([self._flat(node) for node in counts]),
        )
        self._subjects: dict[Expression, int] = {}
        self._conditions: list[tuple[Expression, str, Expression]] = []
        self._masks: dict[bytes, int] = {}
        self._sources: dict[bytes, tuple[Expression, bool]] = {}

        in_use = {0}.union(*(np.unique(plane).tolist() for plane in (*canvas.values, *outputs)))
        constants = [Node(COLOUR_CONSTANTS[c], [c] * len(self._lengths)) for c in sorted(in_use)]
        operands = [*constants, *nodes["Colour"][:ROLES], canvas]
        colours = (
            "is",
            [node.expression for node in operands],
            np.array([self._flat(node) for node in operands]),
        )
        erases = bool(((self._target == 0) & (self._flat(canvas)[:shown] != 0)).any())
        everything = [(node, "Colour") for node in constants] + [
            (node, kind)
            for kind in ("Plane", "Colour", "Mask", "Numbers", "Count")
            for node in nodes[kind]
            if node.shapes in ((), canvas.shapes)
        ]
        for node, kind in sorted(everything, key=lambda each: each[0].expression.bits):
            if (len(self._masks) + 2 * len(self._sources)) * (len(colours[2][0]) // 8 + 200) > MAX_BYTES:
                break
            row = self._flat(node)
            if kind in ("Plane", "Colour"):
                self._add_source(
                    node.expression, row[:shown], [True] if kind == "Colour" else [False, True][: 1 + erases]
                )
            for tests in [colours] if kind in ("Plane", "Colour") else self._tests(node, kind, row):
                self._add_conditions(node.expression, row, tests)
        self._finish()

    def rule(self, source: int, literals: Sequence[int]) -> Rule:
        conditions = (Condition(*self._conditions[literal // 2], bool(literal % 2)) for literal in literals)
        return Rule(*self.sources[source], tuple(conditions))

    def cells_of(self, rule: Rule) -> tuple[np.ndarray, np.ndarray] | None:
        """The cells that any rule paints, and those that it paints rightly. This runs the rule."""
        before = sum(scope.turned(quarters).work for scope in self._scopes for quarters in range(4))
        planes = [rule.paint(np.full_like(scope[GRID], NONE), scope) for scope in self._scopes]
        after = sum(scope.turned(quarters).work for scope in self._scopes for quarters in range(4))
        self.work += after - before + 100 * len(planes)
        if any(plane is None for plane in planes):
            return None
        cells = np.concatenate([plane for plane in planes if plane is not None], None)
        return self._pack(cells != NONE), self._pack(cells == self._target)

    def wrong_examples(self, right: np.ndarray) -> int:
        """How many demonstrations have a cell that isn't among these."""
        return int((self._examples & ~right).any(1).sum())

    def prices(self, used: Sequence[Expression]) -> tuple[np.ndarray, np.ndarray]:
        """The bits of each condition and of each source, beside rules that use these expressions."""
        bits = self._subject_bits.copy()
        again = [self._subjects[each] for each in used if isinstance(each, Call) and each in self._subjects]
        bits[again] = np.minimum(bits[again], REUSE_BITS)
        return self._operand_bits + bits[self._mask_subjects], bits[self._source_subjects]

    def _flat(self, node: Node) -> np.ndarray:
        return np.concatenate(node.values, None) if node.shapes else np.repeat(node.values, self._lengths)

    def _pack(self, cells: np.ndarray) -> np.ndarray:
        padded = np.zeros((*cells.shape[:-1], -(-cells.shape[-1] // 64) * 64), bool)
        padded[..., : cells.shape[-1]] = cells
        return np.packbits(padded, -1, "little").view("<u8")

    def _tests(self, node: Node, kind: str, row: np.ndarray) -> Iterator[Tests]:
        if kind == "Mask":
            yield "is", [Constant(True, 0, "true")], np.ones((1, 1), bool)
            return
        present = np.unique(row[: len(self._target)])
        values = present[present != NONE][:VALUES]
        constants = [number(value) for value in values.tolist()]
        if kind == "Numbers":
            ends = [Call(end, (node.expression,), node.expression.bits + 1) for end in (highest, lowest)]
            least = np.minimum.reduceat(row.astype(np.uint32), self._starts).astype(np.int32)
            yield (
                "is",
                ends,
                np.maximum([np.maximum.reduceat(row, self._starts), least], 0).repeat(self._lengths, 1),
            )
        yield "is", constants, values[:, None]
        if len(values) and values[-1] < 1000:
            yield "is at least", constants, values[:, None]
            if kind == "Numbers" and self._counts[1]:
                yield self._counts
            if len(values) > 2:
                yield "is a multiple of", _STEPS, np.array([[2], [3]], np.int32)
                yield "is just after a multiple of", _STEPS[1:], np.array([[3]], np.int32)

    def _add_conditions(self, subject: Expression, row: np.ndarray, tests: Tests) -> None:
        """A condition that is the same as an earlier one on the test inputs too is left out."""
        relation, operands, values = tests
        self._subjects.setdefault(subject, len(self._subjects))
        self.work += 8 + len(operands) * (1500 + len(row)) // 2000
        for operand, mask in zip(operands, self._pack(RELATIONS[relation][1](row, values)), strict=True):
            index = self._masks.setdefault(mask.tobytes(), len(self._masks))
            if index == len(self._conditions):
                self._conditions.append((subject, relation, operand))
            elif subject.bits + _own_bits(subject, operand) < (old := self._conditions[index])[
                0
            ].bits + _own_bits(old[0], old[2]):
                self._conditions[index] = subject, relation, operand

    def _add_source(self, source: Expression, row: np.ndarray, opacities: list[bool]) -> None:
        self.work += 12 + len(row) // 500
        for opaque in opacities:
            painted, right = opaque | (row != 0), row == self._target
            self._sources.setdefault(
                self._pack(np.array([painted & right, painted & ~right])).tobytes(), (source, opaque)
            )

    def _finish(self) -> None:
        words = len(self.everywhere)
        masks = np.frombuffer(b"".join(self._masks), "<u8").reshape(len(self._masks), -1)
        self.masks = np.ascontiguousarray(masks[:, :words].T)
        both = np.frombuffer(b"".join(self._sources), "<u8").reshape(-1, 2, words)
        self.hits, self.misses, self.sources = both[:, 0], both[:, 1], list(self._sources.values())
        self._subject_bits = np.array([subject.bits for subject in self._subjects])
        self._mask_subjects = np.array([self._subjects[subject] for subject, _, _ in self._conditions])
        self._source_subjects = np.array([self._subjects[source] for source, _ in self.sources])
        self._operand_bits = np.array(
            [CONDITION_BITS + _own_bits(s, operand) for s, _, operand in self._conditions]
        )
        self._masks, self._sources = {}, {}


def _own_bits(subject: Expression, operand: Expression) -> int:
    """An operand that is made from the subject doesn't pay for it again."""
    return (
        1 + REUSE_BITS
        if isinstance(operand, Call) and subject in operand.arguments and subject.bits
        else operand.bits
    )
