"""The ways to cut a task's inputs into objects. Each is a scene, and gets a share of the work."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from program_search import limits, prices
from program_search.by_objects.building import Pictures, built
from program_search.by_objects.marks import Marks
from program_search.by_objects.reading import moves
from program_search.by_objects.rules import Learner
from program_search.by_objects.terms import Term, Terms, Values, role_of
from program_search.expressions import COLOUR_CONSTANTS, INPUT, Constant, Expression, call, number
from program_search.literals import price_of
from program_search.nodes import Node, Nodes
from program_search.primitives import ON_OBJECTS
from program_search.primitives.each_object import single_cells
from program_search.primitives.selection import commonest_non_black, rarest_non_black
from program_search.problems import Problem
from program_search.settings import Settings
from program_search.statistics import Statistics
from program_search.values import STEPS


class Scenes:
    """Keeps its terms from one look to the next."""

    def __init__(self, problem: Problem, nodes: Nodes, sizes: Sequence[Node], settings: Settings) -> None:
        self.problem, self.sizes, self.settings = problem, sizes, settings
        inputs, outputs = problem.inputs, problem.outputs
        self.values = Values(max(map(np.size, inputs)))
        self.marks = Marks(inputs, outputs, self.values) if problem.keeps_size else None
        self.pictures = Pictures(inputs, outputs, self.values)
        self.operations = [
            each
            for each in ON_OBJECTS
            if each.name not in settings.without
            and (problem.keeps_size or each.resizes or role_of(each.result) not in ("Object", "Offset", "way"))
        ]
        cuts = list(_cuts(problem, nodes))
        self.scenes = [self._scene(cut, cuts) for cut in cuts]
        self._fitted: dict[Terms, list[Term]] = {}
        self._leaders: list[Terms] = []
        changes = [np.count_nonzero(np.unique((10 * a + b)[a != b])) if problem.keeps_size else 0 for a, b in zip(inputs, outputs, strict=False)]
        self._probe = max(range(len(outputs)), key=lambda n: (changes[n], -np.count_nonzero(inputs[n])))

    def _scene(self, cut: Node, cuts: Sequence[Node]) -> Terms:
        inputs = self.problem.inputs
        terms = Terms(cut.expression, [each.pieces for each in cut.values], len(self.problem.outputs), self.values)
        self.values.work += limits.PIECE_CUT * len(terms.piece.rows)
        terms.offer(terms.leaf(replace(cut.expression, bits=0), terms.objects), "scene")
        for other in (each for each in cuts if each.expression.bits <= limits.POINTED_AT):
            source = replace(other.expression, bits=other.expression.bits + prices.OTHER_SCENE)
            terms.offer(terms.leaf(source, [each.pieces for each in other.values]), "List")
        for colour in set.intersection(*(set(np.unique(plane).tolist()) for plane in inputs)) - {0}:
            terms.offer(terms.constant(COLOUR_CONSTANTS[colour]), "named")
        for operation in (commonest_non_black, rarest_non_black):
            terms.offer(terms.leaf(call(operation, INPUT, bits=prices.COLOUR + 1), list(map(operation, inputs))), "named")
        for step in STEPS.values():
            terms.offer(terms.constant(Constant("Offset", price_of("Offset", step), step)), "way")
        for count in (2, 3):
            terms.offer(terms.constant(number(count)), "Count")
        for size in self.sizes[:1]:
            terms.offer(terms.leaf(size.expression, size.values), "Size")
        return terms

    def look(self, budget: int, limit: int, statistics: Statistics) -> Iterator[tuple[Expression, ...]]:
        """Gives the steps of programs. `budget` is in about microseconds."""
        values, marks, pictures, problem = self.values, self.marks, self.pictures, self.problem
        shares = [2.0**-each.source.bits + limits.LEADER * (each in self._leaders) for each in self.scenes]
        is_useful = pictures.__getitem__ if marks is None else lambda n: marks[n] or pictures[n]
        for terms, share in zip(self.scenes, shares, strict=True):
            tried = terms.tried
            terms.run(self.operations, int(budget * limits.TERMS_SHARE * share / sum(shares)), self._probe, is_useful)
            statistics.expressions += terms.tried - tried
        for terms in self.scenes if "building" not in self.settings.skip else ():
            yield from ((step,) for step in built(terms, pictures, self.sizes, limits.FORMS_TRIED + budget // limits.BUILDING_SHARE))
        if marks is not None and "objects" not in self.settings.skip:
            for terms in self.scenes:
                if terms not in self._fitted and terms.level > limits.FITTED_AFTER and "fitting" not in self.settings.skip:
                    self._fitted[terms] = list(moves(terms, problem.inputs, problem.outputs))
            scenes = [(terms, self._fitted.get(terms, [])) for terms in self.scenes]
            learner = Learner(scenes, marks, int(budget * (1 - limits.TERMS_SHARE)))
            yield from (tuple(rule.loop for rule in draft.rules) for draft in learner.learn(limit) if draft.rules)
            self._leaders = sorted(learner.outlooks, key=learner.outlooks.__getitem__)[: limits.LEADERS]
            statistics.programs += learner.drafts


def _cuts(problem: Problem, nodes: Nodes) -> Iterator[Node]:
    """The shortest ways to cut the inputs into a few objects each."""
    listed = nodes.of_kind("Objects").shortest_first()
    cells = Node(call(single_cells, INPUT), list(map(single_cells, problem.inputs)))
    seen = set()
    for node in (*listed[listed.rows["bits"] <= limits.LONGEST_SCENE], cells):
        counts = [each.count for each in node.values]
        if node.expression.parts[0] == INPUT and all(counts[len(problem.outputs) - 1 :]) and max(counts) <= limits.MOST_OBJECTS and (key := node.row.tobytes()) not in seen:
            seen.add(key)
            yield node
