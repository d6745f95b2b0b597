"""The ways to cut a task's inputs into objects. Each is a scene, and gets a share of the work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from program_search import limits, prices
from program_search.arrays import colour_counts
from program_search.by_objects.building import Builder, Pictures
from program_search.by_objects.marks import Marks
from program_search.by_objects.reading import moves
from program_search.by_objects.rules import Learner
from program_search.by_objects.terms import Term, Terms, Values, role_of
from program_search.expressions import COLOUR_CONSTANTS, INPUT, Constant, Expression, call, choice, number
from program_search.language import Primitive
from program_search.nodes import Node
from program_search.primitives import ON_OBJECTS, layouts, paths, placing
from program_search.primitives.each_object import areas, single_cells
from program_search.primitives.selection import commonest_non_black, rarest_non_black
from program_search.problems import Problem
from program_search.settings import Settings
from program_search.statistics import Statistics
from program_search.twins import apply
from program_search.values import STEPS, Plane


@dataclass(eq=False)
class Scene:
    cut: Node
    share: float
    saved: float = 0
    """Work that is its due."""
    terms: Terms | None = None
    moves: list[Term] | None = None


class Scenes:
    """Keeps its terms from one look to the next."""

    def __init__(
        self, problem: Problem, primitives: Sequence[Primitive], sizes: Sequence[Node], settings: Settings
    ) -> None:
        self.problem, self.sizes, self.skip = problem, sizes, settings.skip
        inputs, outputs = problem.inputs, problem.outputs
        self.values = Values(max(map(np.size, inputs)))
        self.marks = Marks(inputs, outputs, self.values) if problem.keeps_size else None
        self.pictures = Pictures(inputs, outputs, self.values)
        self.operations = {each: bits for each, bits in _prices(problem) if each.name not in settings.without}
        self.scenes = list(_scenes([*primitives, areas, single_cells], problem))
        self._leader: Terms | None = None
        self._probe = 0
        if problem.keeps_size:
            changes = [len(np.unique((10 * a + b)[a != b])) for a, b in zip(inputs, outputs, strict=False)]
            self._probe = max(range(len(outputs)), key=lambda n: (changes[n], -np.count_nonzero(inputs[n])))

    def look(self, budget: int, limit: int, statistics: Statistics) -> Iterator[tuple[Expression, ...]]:
        """Gives the steps of programs. `budget` is in about microseconds."""
        marks, pictures, total = self.marks, self.pictures, sum(scene.share for scene in self.scenes)
        is_useful = pictures.__getitem__ if marks is None else lambda n: marks[n] or pictures[n]
        problem, started = self.problem, []
        for scene in self.scenes:
            share = scene.share / total + limits.LEADER * (scene.terms is self._leader is not None)
            scene.saved += budget * limits.TERMS_SHARE * share
            if scene.saved >= limits.LEAST_LOOK:
                terms = scene.terms = scene.terms or self._start(scene.cut)
                statistics.expressions -= terms.tried
                terms.run(self.operations, int(scene.saved), self._probe, is_useful)
                statistics.expressions += terms.tried
                scene.saved = 0
            if scene.terms:
                started.append((scene, scene.terms))
        for _, terms in started if "building" not in self.skip else ():
            most = limits.FORMS_TRIED + budget // limits.BUILDING_SHARE
            yield from ((step,) for step in Builder(terms, pictures, self.sizes, most).steps())
        if marks is None or "objects" in self.skip:
            return
        for scene, terms in started if "fitting" not in self.skip else ():
            if scene.moves is None and terms.level > limits.FITTED_AFTER:
                scene.moves = list(moves(terms, problem.inputs, problem.outputs))
        learner = Learner(
            [(terms, scene.moves or []) for scene, terms in started],
            marks,
            self.values,
            int(budget * (1 - limits.TERMS_SHARE)),
        )
        drafts = [draft for draft in learner.learn(limit) if draft.rules]
        yield from (tuple(rule.loop for rule in draft.rules) for draft in drafts)
        self._leader = drafts[0].rules[0].scene if drafts else None
        statistics.programs += learner.drafts

    def _start(self, cut: Node) -> Terms:
        inputs = self.problem.inputs
        terms = Terms(
            cut.expression, [each.pieces for each in cut.values], len(self.problem.outputs), self.values
        )
        self.values.work += limits.PIECE_CUT * len(terms.piece.rows)
        terms.offer(terms.leaf(replace(cut.expression, bits=0), terms.objects), "scene")
        for other in (each.cut for each in self.scenes if each.cut.expression.bits <= limits.POINTED_AT):
            source = replace(other.expression, bits=other.expression.bits + prices.OTHER_SCENE)
            terms.offer(terms.leaf(source, [each.pieces for each in other.values]), "List")
        for colour in _shared_colours(inputs):
            terms.offer(terms.constant(COLOUR_CONSTANTS[colour]), "named")
        for operation in (commonest_non_black, rarest_non_black):
            terms.offer(
                terms.leaf(call(operation, INPUT, bits=prices.COLOUR + 1), list(map(operation, inputs))),
                "named",
            )
        for step in STEPS.values():
            terms.offer(terms.constant(Constant("Offset", prices.PLAIN_WAY + all(step), step)), "way")
        for count in (2, 3):
            terms.offer(terms.constant(number(count)), "Count")
        for size in self.sizes[:1]:
            terms.offer(terms.leaf(size.expression, size.values), "Size")
        return terms


def _prices(problem: Problem) -> Iterator[tuple[Primitive, int]]:
    """The operations that may help, each dearer if it does what no demonstration shows."""
    if not problem.keeps_size:
        useful = (
            each
            for each in ON_OBJECTS
            if each.resizes or role_of(each.result) not in ("Object", "Offset", "way")
        )
        yield from ((each, each.bits) for each in useful)
        return
    before, after = (
        np.concatenate(each[: len(problem.outputs)], None) for each in (problem.inputs, problem.outputs)
    )
    leaves = bool(before[before != after].any())
    grows = bool((np.bincount(after, minlength=10) > np.bincount(before, minlength=10))[1:].any())
    spreads = bool(after[before == 0].any())
    unlikely = {
        placing.__name__: not spreads,
        paths.__name__: not (grows and spreads),
        layouts.__name__: not leaves,
    }
    for each in ON_OBJECTS:
        is_unlikely = role_of(each.result) == "Object" and unlikely.get(each.__module__, not spreads)
        yield each, each.bits + prices.UNLIKELY * is_unlikely


def _cuts(primitives: Sequence[Primitive], inputs: Sequence[Plane]) -> Iterator[Node]:
    """Shortest first."""
    colours = [COLOUR_CONSTANTS[each] for each in _shared_colours(inputs)]
    for operation in primitives:
        first, *rest = operation.slots
        if operation.results == ("Objects",) and first.takes("Plane"):
            options = (
                [choice(each, slot.choices) for each in slot.choices] or colours * slot.takes("Colour")
                for slot in rest
            )
            for constants in product(*options):
                values = [apply(operation, [plane, *(each.value for each in constants)]) for plane in inputs]
                if None not in values:
                    yield Node(call(operation, INPUT, *constants), values)


def _shared_colours(inputs: Sequence[Plane]) -> list[int]:
    return [n for n in np.flatnonzero(np.all(list(map(colour_counts, inputs)), 0)).tolist() if n]


def _scenes(primitives: Sequence[Primitive], problem: Problem) -> Iterator[Scene]:
    """The different ways to cut the inputs into a few objects each."""
    seen = set()
    for node in sorted(_cuts(primitives, problem.inputs), key=lambda each: each.expression.bits):
        counts, key = [each.count for each in node.values], node.row.tobytes()
        if all(counts[len(problem.outputs) - 1 :]) and max(counts) <= limits.MOST_OBJECTS and key not in seen:
            seen.add(key)
            yield Scene(node, limits.SCENE_ODDS**-node.expression.bits)
