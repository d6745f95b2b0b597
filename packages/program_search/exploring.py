"""One look at a problem, within a budget: list planes, choose canvases, and learn rules on those."""

from collections.abc import Iterable, Sequence

import numpy as np

from program_search import fitting, limits
from program_search.expressions import GRID, INPUT, Call, Expression, block, call
from program_search.findings import Finding, most_telling
from program_search.helper import Calls
from program_search.interpreter import Interpreter
from program_search.language import Primitive
from program_search.learning import Learner
from program_search.listing import Listing
from program_search.native_listing import new_listing
from program_search.nodes import Node, Nodes
from program_search.primitives.sizes import size_of
from program_search.primitives.steps import look_again, start_with
from program_search.problems import Problem
from program_search.programs import Program
from program_search.rearranging import fit_places
from program_search.settings import Settings
from program_search.sizes import likely_sizes
from program_search.statistics import Statistics
from program_search.tables import Table


class Explorer:
    """Gathers `findings`, and keeps the likely `sizes` and the most telling `planes` of its last look."""

    def __init__(
        self,
        problem: Problem,
        primitives: tuple[Primitive, ...],
        settings: Settings,
        statistics: Statistics,
        objects: Calls,
    ) -> None:
        """`objects` are calls to an `ObjectSearch`."""
        self.problem, self.primitives, self.settings = problem, primitives, settings
        self.statistics, self._objects = statistics, objects
        self.findings: list[Finding] = []
        self.sizes: list[Node] = []
        self.planes: list[Node] = []
        self._root = Node(INPUT, problem.inputs)
        self._found: Listing | None = None
        self._has_scenes = False

    def look(self, budget: int, limit: int) -> None:
        """Does about so much work. Programs of over `limit` bits are of no interest.

        The searches over cells and over objects don't hear from each other until the next look.
        """
        has_objects = budget >= limits.OBJECTS_FROM and (self._uses("objects") or self._uses("building"))
        rest = budget - (own := int(budget * limits.OBJECTS_SHARE) * has_objects)
        self.find_sizes(rest)
        limit = self._limit(limit)
        by_objects = self._objects("look", id(self), self.problem, self.sizes, own, limit) if own else None
        nodes = self._with_fitted(self.listed(rest), rest)

        def second_pass(findings: list[Finding]) -> None:
            if budget >= limits.SECOND_PASS and self._uses("second_pass"):
                for best in _most_promising(findings):
                    self.go_on(best.steps, nodes, limit, rest)

        second_pass(self._by_cells(nodes, rest, limit))
        if by_objects:
            (findings, statistics), self._has_scenes = by_objects(), True
            self.statistics.add(statistics)
            second_pass(self.add(findings))

    def _with_fitted(self, nodes: Nodes, budget: int) -> Nodes:
        if not self._uses("fitting"):
            return nodes
        fitted = fitting.whole_outputs(
            nodes, self.problem.outputs, budget // (limits.TILING * limits.MOSAIC_FIT)
        )
        self.statistics.ticks["fitting"] += limits.MOSAIC_FIT * len(fitted)
        return nodes + self._allowed(fitted)

    def _by_cells(self, nodes: Nodes, budget: int, limit: int) -> list[Finding]:
        is_first, problem, ticks = not self.findings, self.problem, self.statistics.ticks
        planes = most_telling(nodes, problem.outputs)
        ticks["scoring"] += len(planes) * (
            limits.PLANE_SCORE + sum(map(np.size, problem.outputs)) // limits.CELLS_SCORED
        )
        self.planes = list(planes[: limits.PLANES])
        plain = self.add([Finding.of(_start(node), problem, node.values) for node in self.planes])
        if is_first and self._uses("rearranging"):
            self.add(
                [
                    Finding.of(_start(node), problem, node.values)
                    for node in fit_places(self._root, problem.outputs)
                ]
            )
        if problem.keeps_size:
            first = plain + self._paint(
                _start(self._root), self._root, nodes, limit, 0, budget // limits.LEARNING
            )
        else:
            chosen = [*planes[: limits.WIDE_CANVASES if budget > limits.WIDE else limits.CANVASES]]
            chosen += planes.shortest_first()[: int(budget >= limits.SECOND_PASS)]
            canvases, first = {node.expression: node for node in chosen}.values(), []
            for node in canvases:
                share = budget // (limits.LEARNING * len(canvases))
                first += self._paint(_start(node), node, nodes, limit, share, share)
        return first

    def _limit(self, limit: int) -> int:
        return min([limit, *(each.bits + limits.SLACK for each in self.findings if not each.wrong_cells)])

    def go_on(self, steps: tuple[Expression, ...], nodes: Nodes, limit: int, budget: int) -> None:
        """Takes what the steps give as a canvas, for a new pass of rules."""
        interpreter, steps, problem = Interpreter(), steps or _start(self._root), self.problem
        results = (Program(block(*steps)).run(plane, interpreter) for plane in problem.inputs)
        canvas = Node(GRID, [plane for plane in results if plane is not None])
        if (
            len(canvas.values) == len(problem.inputs)
            and canvas.shapes[: len(problem.outputs)] == problem.shapes
        ):
            has_painted = getattr(steps[-1], "operation", None) is not start_with
            steps = (*steps, call(look_again)) if has_painted else steps
            self._paint(
                steps, canvas, nodes, limit, budget // limits.SECOND_LISTING, budget // limits.SECOND_LEARNING
            )

    def add(self, findings: list[Finding]) -> list[Finding]:
        """Keeps and gives those that use no operation that is left out."""
        if without := set(self.settings.without):
            findings = [each for each in findings if not each.program.operations & without]
        self.findings += findings
        return findings

    def forget(self) -> None:
        """Frees the expressions listed so far."""
        if self._has_scenes:
            self._objects("forget", id(self))()
        self._found, self._has_scenes = None, False

    def find_sizes(self, budget: int) -> None:
        """The last look's list of expressions goes on, unless it suggests other sizes."""
        problem, before = self.problem, [size.values for size in self.sizes]
        if problem.keeps_size:
            self.sizes = [Node(call(size_of, INPUT), self._root.shapes)]
        else:
            counted = self._run(
                self._found or new_listing(self.primitives, self._root, []), budget // limits.SIZING
            )
            self.sizes = likely_sizes(counted, problem.shapes)
            self.statistics.ticks["sizes"] += limits.SIZE_RULE * len(counted.of_kind("Count"))
            del counted
        if self._found is None or before != [size.values for size in self.sizes]:
            self._found = new_listing(self.primitives, self._root, self.sizes, problem.lost_colours)

    def listed(self, budget: int) -> Nodes:
        """The expressions on the inputs, once the sizes are found."""
        assert self._found
        return self._run(self._found, self._found.work + budget // limits.LISTING)

    def _run(self, listing: Listing, budget: int) -> Nodes:
        statistics, work, tried = self.statistics, listing.work, listing.tried
        listing.run(budget)
        statistics.ticks["listing"] += listing.work - work
        statistics.expressions += listing.tried - tried
        statistics.level = max(statistics.level, listing.level)
        return listing.nodes

    def _paint(
        self,
        steps: tuple[Expression, ...],
        canvas: Node,
        nodes: Nodes,
        limit: int,
        listing: int,
        learning: int,
    ) -> list[Finding]:
        """Learns rules to follow `steps`, which give `canvas`. `listing` and `learning` are budgets."""
        problem, statistics = self.problem, self.statistics
        limit = self._limit(limit) - problem.program(steps).bits
        if (
            limit < limits.LEAST_RULE_BITS
            or all(map(np.array_equal, canvas.values, problem.outputs))
            or not self._uses("rules")
        ):
            return []
        if listing:
            canvas = Node(GRID, canvas.values)
            own = new_listing(self.primitives, canvas, [Node(call(size_of, GRID), canvas.shapes)])
            nodes = (nodes + self._run(own, listing)).shortest_first()
        if self._uses("fitting"):
            fitted, work = fitting.changes(nodes, canvas, problem.outputs, learning // limits.FITTING)
            statistics.ticks["fitting"] += work
            nodes += self._allowed(fitted)
        table = Table(canvas, nodes, problem)
        learner = Learner(table, learning, turns=self._uses("turning"), polishes=self._uses("polishing"))
        findings = []
        for draft in learner.learn(limit):
            whole = (*steps, *draft.rules) if draft.rules or steps[-1:] != (call(look_again),) else steps[:-1]
            findings.append(
                Finding(whole, problem.program(whole), draft.wrong_cells, table.wrong_examples(draft.right))
            )
        statistics.ticks.update(conditions=table.work, rules=learner.work)
        statistics.conditions += len(table.masks)
        statistics.programs += learner.drafts
        return self.add(findings)

    def _allowed(self, fitted: Sequence[Node]) -> Nodes:
        calls = ((each, made) for each in fitted if isinstance(made := each.expression, Call))
        return Nodes.of([each for each, made in calls if made.operation.name not in self.settings.without])

    def _uses(self, strategy: str) -> bool:
        return strategy not in self.settings.skip


def _most_promising(findings: Iterable[Finding]) -> list[Finding]:
    """At most one, of those that do something, and aren't exact yet."""
    unfinished = (each for each in findings if each.wrong_cells and each.steps != (call(start_with, INPUT),))
    return sorted(unfinished, key=lambda each: each.outlook)[:1]


def _start(node: Node) -> tuple[Expression, ...]:
    return (call(start_with, node.expression),)
