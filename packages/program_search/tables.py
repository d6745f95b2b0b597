"""Everything that rules may say about a canvas, as bit sets over the demonstrations' cells."""

from collections.abc import Mapping, Sequence

import numpy as np

from program_search.comparisons import Comparer, Comparison, operand_bits
from program_search.enumeration import Node
from program_search.expressions import COLOUR_CONSTANTS, GRID, INPUT, Call, Expression, Scope
from program_search.problems import Problem
from program_search.rules import CONDITION_BITS, RELATIONS, REUSE_BITS, Condition, Rule
from program_search.values import NONE

ROLES = 4
"""How many of the shortest colour expressions a plane is compared with, and how many counts a number."""
MAX_BYTES = 150 << 20


class Table:
    """`masks` has a column for each condition. `hits` and `misses` have a row for each source of colour:
    the cells that it would paint rightly, and wrongly. `right` has the cells that the canvas has right.
    """

    def __init__(self, canvas: Node, nodes: Mapping[str, list[Node]], problem: Problem) -> None:
        outputs = problem.outputs
        self._target = np.concatenate(outputs, None)
        pairs = zip(problem.inputs[: len(outputs)], canvas.values, strict=False)
        self._scopes = [Scope({INPUT: plane, GRID: grid}) for plane, grid in pairs]
        numbers = np.arange(len(outputs))
        self._examples = _pack(numbers.repeat(list(map(np.size, outputs))) == numbers[:, None])
        self.everywhere = np.bitwise_or.reduce(self._examples)
        before = np.concatenate(canvas.values[: len(outputs)], None)
        self.right = _pack(before == self._target)
        self._erases = bool(before[self._target == 0].any())
        self.work = 0
        self._subjects: dict[Expression, int] = {}
        self._masks: dict[bytes, tuple[int, Expression, str, Expression]] = {}
        self._sources: dict[bytes, tuple[Expression, bool]] = {}
        in_use = {0}.union(*(np.unique(plane).tolist() for plane in (*canvas.values, *outputs)))
        constants = [Node(COLOUR_CONSTANTS[each], [each] * len(canvas.values)) for each in sorted(in_use)]
        self._fill(canvas, nodes, constants)
        self._finish()

    def rule(self, source: int, literals: Sequence[int]) -> Rule:
        conditions = (Condition(*self._conditions[literal // 2], bool(literal % 2)) for literal in literals)
        return Rule(*self.sources[source], tuple(conditions))

    def cells_of(self, rule: Rule) -> tuple[tuple[np.ndarray, np.ndarray] | None, int]:
        """Runs any rule. Gives the cells that it paints and those that it paints rightly, and the work."""
        scopes = [scope.turned(quarters) for scope in self._scopes for quarters in range(4)]
        before = sum(scope.work for scope in scopes)
        results = [rule.paint(np.full_like(scope[GRID], NONE), scope) for scope in self._scopes]
        work = sum(scope.work for scope in scopes) - before + 100 * len(results)
        if len(planes := [plane for plane in results if plane is not None]) < len(results):
            return None, work
        cells = np.concatenate(planes, None)
        return (_pack(cells != NONE), _pack(cells == self._target)), work

    def wrong_examples(self, right: np.ndarray) -> int:
        """How many demonstrations have a cell that isn't among these."""
        return int((self._examples & ~right).any(1).sum())

    def prices(self, used: Sequence[Expression]) -> tuple[np.ndarray, np.ndarray]:
        """The bits of each condition and of each source, beside rules that use these expressions."""
        bits = self._subject_bits.copy()
        again = [self._subjects[each] for each in used if isinstance(each, Call) and each in self._subjects]
        bits[again] = np.minimum(bits[again], REUSE_BITS)
        return self._operand_bits + bits[self._mask_subjects], bits[self._source_subjects]

    def _fill(self, canvas: Node, nodes: Mapping[str, list[Node]], constants: list[Node]) -> None:
        """Adds the nodes that fit the canvas, shortest first, until the table is full."""
        shown = len(self._target)
        comparer = Comparer(canvas, shown, constants + nodes["Colour"][:ROLES], nodes["Count"][:ROLES])
        everything = [(node, "Colour") for node in constants] + [
            (node, kind)
            for kind in ("Plane", "Colour", "Mask", "Numbers", "Count")
            for node in nodes[kind]
            if node.shapes in ((), canvas.shapes)
        ]
        capacity = MAX_BYTES // (sum(comparer.lengths) // 8 + 200)
        for node, kind in sorted(everything, key=lambda each: each[0].expression.bits):
            if len(self._masks) + 2 * len(self._sources) > capacity:
                break
            subject, row = node.expression, comparer.row(node)
            self._subjects.setdefault(subject, len(self._subjects))
            if kind in ("Plane", "Colour"):
                self._add_source(subject, row[:shown], is_plane=kind == "Plane")
            for comparison in comparer.comparisons(subject, kind, row):
                self._add_conditions(subject, row, comparison)

    def _add_conditions(self, subject: Expression, row: np.ndarray, comparison: Comparison) -> None:
        """Of conditions that agree everywhere, on the test inputs too, the shortest is kept."""
        relation, operands, values = comparison
        self.work += 8 + len(operands) * (1500 + len(row)) // 2000
        for operand, mask in zip(operands, _pack(RELATIONS[relation][1](row, values)), strict=True):
            key, bits = mask.tobytes(), subject.bits + operand_bits(subject, operand)
            if key not in self._masks or bits < self._masks[key][0]:
                self._masks[key] = bits, subject, relation, operand

    def _add_source(self, source: Expression, row: np.ndarray, *, is_plane: bool) -> None:
        """A plane's black cells are worth painting only if some cell must turn black."""
        self.work += 12 + len(row) // 500
        for opaque in [False] * is_plane + [True] * (self._erases or not is_plane):
            painted, right = opaque | (row != 0), row == self._target
            key = _pack(np.array([painted & right, painted & ~right])).tobytes()
            self._sources.setdefault(key, (source, opaque))

    def _finish(self) -> None:
        """Turns what was gathered into arrays."""
        words = len(self.everywhere)
        masks = np.frombuffer(b"".join(self._masks), "<u8").reshape(len(self._masks), -1)
        self.masks = np.ascontiguousarray(masks[:, :words].T)
        self._conditions = [each[1:] for each in self._masks.values()]
        both = np.frombuffer(b"".join(self._sources), "<u8").reshape(-1, 2, words)
        self.hits, self.misses, self.sources = both[:, 0], both[:, 1], list(self._sources.values())
        self._subject_bits = np.array([subject.bits for subject in self._subjects])
        self._mask_subjects = np.array([self._subjects[subject] for subject, _, _ in self._conditions])
        self._source_subjects = np.array([self._subjects[source] for source, _ in self.sources])
        bits = np.array([each[0] for each in self._masks.values()])
        self._operand_bits = CONDITION_BITS + bits - self._subject_bits[self._mask_subjects]
        self._masks, self._sources = {}, {}


def _pack(cells: np.ndarray) -> np.ndarray:
    """Booleans as bit sets of 64-bit words, along the last axis."""
    padded = np.zeros((*cells.shape[:-1], -(-cells.shape[-1] // 64) * 64), bool)
    padded[..., : cells.shape[-1]] = cells
    return np.packbits(padded, -1, "little").view("<u8")
