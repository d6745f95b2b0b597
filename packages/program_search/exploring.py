"""One look at a problem, within a budget: list planes, choose canvases, and learn rules on those."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from program_search.enumeration import Enumeration, Language, Node
from program_search.expressions import GRID, INPUT, call
from program_search.findings import Finding, most_telling
from program_search.fitting import fit_displace, fit_look_up, fit_mosaic, fit_recall, fit_stamp
from program_search.learning import LEAST_RULE_BITS, SLACK, Learner
from program_search.problems import Problem
from program_search.programs import Program
from program_search.sizes import likely_sizes, size_of
from program_search.tables import Table

KEPT_PLANES = 8
SECOND_PASS = 50_000
"""The least budget at which a second pass of rules is tried."""
WIDE = 1_000_000
"""Above this budget, more canvases are tried."""

Nodes = dict[str, list[Node]]


class Explorer:
    """Gathers `findings`, and keeps the likely `sizes` and the most telling `planes` of its last look."""

    def __init__(self, problem: Problem, language: Language) -> None:
        self.problem, self.language = problem, language
        self.findings: list[Finding] = []
        self.sizes: list[Node] = []
        self.planes: list[Node] = []
        self.work = 0
        self._found: Enumeration | None = None
        self._nodes: Nodes = {}
        self._limit = 0

    def look(self, budget: int, limit: int) -> None:
        """Does about so much work. Programs of over `limit` bits are of no interest."""
        problem, found = self.problem, self._listed(budget)
        self._nodes, self._limit = defaultdict(list, found.nodes), limit
        if not problem.keeps_size:
            self._nodes["Plane"] = found.nodes["Plane"] + self._fitted(budget // 20)
        planes = most_telling(self._nodes["Plane"], problem)
        self.work += len(planes) * (12 + sum(map(np.size, problem.outputs)) // 300)
        self.planes = planes[:KEPT_PLANES]
        plain = [Finding.of(self._program(node), node.values, problem.outputs) for node in self.planes]
        self.findings += plain
        if problem.keeps_size:
            first = plain + self._paint(self._program(found.root), found.root, 0, budget // 7)
        else:
            shortest = sorted(planes, key=lambda node: node.expression.bits)[: int(budget >= SECOND_PASS)]
            canvases, first = dict.fromkeys(planes[: 4 if budget > WIDE else 2] + shortest), []
            for node in canvases:
                share = budget // (7 * len(canvases))
                first += self._paint(self._program(node), node, share, share)
        if budget >= SECOND_PASS:
            self._look_again(first, budget)
        self._nodes = {}

    def _program(self, node: Node) -> Program:
        return Program(self.problem.views, node.expression)

    def _look_again(self, findings: list[Finding], budget: int) -> None:
        """Takes the most promising inexact result as a canvas."""
        unfinished = [
            each
            for each in findings
            if each.wrong_cells and (each.program.passes or each.program.start != INPUT)
        ]
        if best := min(unfinished, key=lambda each: each.outlook, default=None):
            results = map(replace(best.program, views=()).run, self.problem.inputs)
            if len(planes := [plane for plane in results if plane is not None]) == len(self.problem.inputs):
                self._paint(best.program, Node.of_arrays(GRID, planes), budget // 10, budget // 14)

    def forget(self) -> None:
        """Frees the expressions listed so far."""
        self._found = None

    def _listed(self, budget: int) -> Enumeration:
        """The expressions on the inputs. The last look's list goes on, unless it suggests other sizes."""
        problem, before = self.problem, [size.values for size in self.sizes]
        if problem.keeps_size:
            self.sizes = [Node(call(size_of, INPUT), [plane.shape for plane in problem.inputs])]
        else:
            counted = self._found or Enumeration(self.language, INPUT, problem.inputs, [])
            self.work += counted.run(budget // 8)
            self.sizes = likely_sizes(counted, problem.shapes)
            self.work += 60 * len(counted.nodes["Count"])
        if self._found is None or before != [size.values for size in self.sizes]:
            self._found = Enumeration(self.language, INPUT, problem.inputs, self.sizes, problem.lost_colours)
        self.work += self._found.run(self._found.work + budget // 2)
        return self._found

    def _fitted(self, budget: int) -> list[Node]:
        """Mosaics, and tables of whole outputs."""
        nodes, outputs, fitted = self._nodes, self.problem.outputs, list[Node]()
        for node in nodes["Plane"]:
            if 300 * len(fitted) < budget:
                fitted += fit_mosaic(node, outputs)
        self.work += 300 * len(fitted)
        if len({(output.shape, output.tobytes()) for output in outputs}) < len(outputs):
            for node in nodes["Count"] + nodes["Colour"] + nodes["Mask"][:20]:
                fitted += fit_recall(node, outputs)
        return fitted

    def _paint(self, program: Program, canvas: Node, listing: int, learning: int) -> list[Finding]:
        """Learns rules to follow `program`, which gives `canvas`. `listing` and `learning` are budgets."""
        exact = (each.bits + SLACK for each in self.findings if not each.wrong_cells)
        limit = min([self._limit, *exact]) - program.bits
        if limit < LEAST_RULE_BITS or all(map(np.array_equal, canvas.values, self.problem.outputs)):
            return []
        nodes = defaultdict(list, self._nodes)
        if listing:
            own = Enumeration(self.language, GRID, canvas.values, [Node(call(size_of, GRID), canvas.shapes)])
            self.work += own.run(listing)
            canvas = own.root
            for kind, more in own.nodes.items():
                nodes[kind] = sorted(nodes[kind] + more, key=lambda node: node.expression.bits)
        nodes["Plane"] = nodes["Plane"] + self._fitted_on(canvas, nodes, learning // 4)
        table = Table(canvas, nodes, self.problem)
        learner = Learner(table, learning)
        findings = [
            Finding(program.then(draft.rules), draft.wrong_cells, table.wrong_examples(draft.right))
            for draft in learner.learn(limit)
        ]
        self.work += table.work + learner.work
        self.findings += findings
        return findings

    def _fitted_on(self, canvas: Node, nodes: Nodes, budget: int) -> list[Node]:
        """Stamps, steps and tables of colours that say how the canvas changes."""
        count, fitted = 8 + budget // (300 + 3 * canvas.load), list[Node]()
        planes = [node for node in nodes["Plane"] if node.shapes == canvas.shapes]
        numbers = [node for node in nodes["Numbers"] if node.shapes == canvas.shapes]
        selections = [node for node in planes if node.discount or not node.expression.bits][: count // 2]
        for fit, seeds in (
            (fit_stamp, list(dict.fromkeys(selections + planes))[:count]),
            (fit_displace, selections),
            (fit_look_up, planes[:count] + numbers[:count]),
        ):
            self.work += len(seeds) * (60 + canvas.load // 2)
            fitted += [each for node in seeds for each in fit(node, canvas.values, self.problem.outputs)]
        return fitted
