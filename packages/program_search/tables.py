"""Everything that rules may say about a canvas, and the rule that a choice among it stands for."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce

import numpy as np

from program_search import limits, prices
from program_search.expressions import COLOUR_CONSTANTS, Call, Constant, Expression, block, call, number
from program_search.gathering import MULTIPLES, Request, Test, gather, pack
from program_search.interpreter import Interpreter
from program_search.nodes import KINDS, Node, Nodes
from program_search.primitives import conditions, selection, steps
from program_search.problems import Problem
from program_search.values import NONE, NoValue, State

_ORDER = ("Plane", "Colour", "Mask", "Numbers", "Count")
"""Of subjects that are equally long."""
_RELATIONS = {
    Test.AT_LEAST: (conditions.at_least, conditions.below),
    Test.MULTIPLE: (conditions.multiple, conditions.no_multiple),
    Test.AFTER_MULTIPLE: (conditions.after_multiple, conditions.not_after_multiple),
}


class Table:
    """`masks` has a row for each condition. `hits` and `misses` have one for each source of colour: the cells
    that it would paint rightly, and wrongly. `right` has the cells that the canvas has right.
    """

    def __init__(self, canvas: Node, nodes: Nodes, problem: Problem) -> None:
        outputs, self._interpreter = problem.outputs, Interpreter()
        self._target = np.concatenate(outputs, None)
        self._states = [
            State(*pair, np.full_like(pair[1], NONE))
            for pair in zip(problem.inputs[: len(outputs)], canvas.values, strict=False)
        ]
        examples = np.arange(len(outputs))
        self._examples = pack(examples.repeat(list(map(np.size, outputs))) == examples[:, None])
        self.everywhere = np.bitwise_or.reduce(self._examples)
        before = canvas.row[: len(self._target)]
        self.right = pack(before == self._target)

        in_use = sorted({0, *np.flatnonzero(np.bincount(np.append(canvas.row, self._target))).tolist()})
        constants = Nodes.of([Node(COLOUR_CONSTANTS[each], [each] * len(canvas.values)) for each in in_use])
        fitting = nodes[nodes.rows["kind"] != KINDS["Objects"]].with_shapes(
            lambda each: each in ((), canvas.shapes)
        )
        ranks = np.array([_ORDER.index(kind) if kind in _ORDER else 0 for kind in KINDS])[
            fitting.rows["kind"]
        ]
        subjects = constants + fitting
        self._subjects = subjects.sorted_by(
            subjects.rows["bits"] * len(KINDS) + np.append([-1] * len(constants), ranks)
        )
        colours = constants + nodes.of_kind("Colour")[: limits.ROLES] + Nodes.of([canvas])
        self._roles = {Test.COLOUR: colours, Test.COUNT: nodes.of_kind("Count")[: limits.ROLES]}
        lengths, erases = (
            [rows * columns for rows, columns in canvas.shapes],
            bool(before[self._target == 0].any()),
        )
        found = gather(
            Request(self._subjects, colours, self._roles[Test.COUNT], lengths, self._target, erases)
        )

        self.masks, self.hits, self.misses, self._conditions, self._sources = found[:5]
        self._subject_bits = self._subjects.rows["bits"].copy()
        self._subject_of, self._source_of = (
            self._conditions[:, 0].astype(np.intp),
            self._sources.astype(np.intp) // 2,
        )
        self._operand_bits = (
            conditions.both.bits + self._conditions[:, 3] - self._subject_bits[self._subject_of]
        )
        self._places: dict[Expression, int] = {}
        self._expressions: dict[int, Expression] = {}
        painting = np.isin(
            self._subjects.rows["kind"][: found.subjects], [KINDS["Plane"], KINDS["Colour"]]
        ).sum()
        self.work = limits.COMPARISON * found.comparisons + int(painting) * (
            limits.SOURCE + len(before) // limits.CELLS_PAINTED
        )
        self.work += found.operands * (limits.OPERAND + sum(lengths)) // limits.CELLS_COMPARED

    def rule(self, source: int, literals: Sequence[int]) -> Call:
        subject, opaque = divmod(int(self._sources[source]), 2)
        if not literals:
            return call(steps.paint if opaque else steps.draw, self._subject(subject))
        where = reduce(
            lambda rest, first: call(conditions.both, first, rest), map(self._condition, reversed(literals))
        )
        return call(steps.paint_where if opaque else steps.draw_where, self._subject(subject), where)

    def cells_of(self, rule: Call, guarded: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray] | None, int]:
        """Runs any rule. Gives the cells that it paints and those that it paints rightly, and the work.

        It gives none if the rule makes no sense, or paints a guarded cell wrongly.
        """
        before, cells, first, found = self._interpreter.work, np.full_like(self._target, NONE), 0, None
        with suppress(NoValue):
            for state in self._states:
                cells[first : (first := first + state.canvas.size)] = self._interpreter.run(
                    block(rule), state
                ).ravel()
                painted, right = pack(cells != NONE), pack(cells == self._target)
                if (painted & ~right & guarded).any():
                    break
            else:
                found = painted, right
        work = self._interpreter.work - before + limits.TURNING * len(self._states)
        return found, work

    def wrong_examples(self, right: np.ndarray) -> int:
        """How many demonstrations have a cell that isn't among these."""
        return int((self._examples & ~right).any(1).sum())

    def prices(self, rules: Iterable[Call]) -> tuple[np.ndarray, np.ndarray]:
        """The bits of each condition and of each source, beside these rules."""
        bits = self._subject_bits.copy()
        again = [self._places[each] for rule in rules for each in _terms(rule) if each in self._places]
        bits[again] = np.minimum(bits[again], prices.REUSE)
        return self._operand_bits + bits[self._subject_of], bits[self._source_of]

    def _subject(self, place: int) -> Expression:
        if place not in self._expressions:
            self._expressions[place] = expression = self._subjects.node(place).expression
            self._places[expression] = place
        return self._expressions[place]

    def _condition(self, literal: int) -> Expression:
        (place, test, operand, _), negated = self._conditions[literal // 2].tolist(), literal % 2
        subject = self._subject(place)
        other: Expression
        if test == Test.TRUE:
            return call(conditions.opposite, subject) if negated else subject
        if test == Test.END:
            other = call(
                (selection.highest, selection.lowest)[operand], subject, bits=subject.bits + prices.EXTREME
            )
        elif test in self._roles:
            other = self._roles[test].node(operand).expression
        else:
            other = (
                number(operand)
                if test in (Test.NUMBER, Test.AT_LEAST)
                else Constant("Count", MULTIPLES[operand], operand)
            )
        return call(_RELATIONS.get(test, (conditions.equal, conditions.unequal))[negated], subject, other)


def _terms(expression: Expression) -> list[Expression]:
    """The outermost calls that aren't phrases."""
    if isinstance(expression, Call) and not expression.operation.phrase:
        return [expression]
    return [term for part in expression.parts for term in _terms(part)]
