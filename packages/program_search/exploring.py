"""One look at a problem, within a budget: list planes, choose canvases, and learn rules on those."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from program_search.conjunctions import count_cells
from program_search.enumeration import Enumeration, Language, Node
from program_search.expressions import GRID, INPUT, call
from program_search.findings import Finding, most_telling
from program_search.fitting import fit_displace, fit_look_up, fit_mosaic, fit_recall, fit_stamp
from program_search.learning import Learner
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

    def look(self, budget: int, limit: int) -> None:
        """Does about so much work. Programs of over `limit` bits are of no interest."""
        problem, found = self.problem, self._listed(budget)
        nodes = defaultdict(list, found.nodes)
        if not problem.keeps_size:
            nodes["Plane"] = nodes["Plane"] + self._fitted(nodes, budget // 20)
        self.planes = most_telling(nodes["Plane"], problem)
        self.work += len(self.planes) * (12 + sum(map(np.size, problem.outputs)) // 300)
        fresh = [
            Finding.of(Program(problem.views, node.expression), node.values, problem.outputs)
            for node in self.planes[:KEPT_PLANES]
        ]
        self.findings += fresh
        if problem.keeps_size:
            fresh += self._paint(Program(problem.views, INPUT), found.root, nodes, 0, budget // 7, limit)
        else:
            chosen = self.planes[: 2 + (budget > WIDE) * 2]
            for node in chosen:
                share = budget // (8 * len(chosen))
                fresh += self._paint(
                    Program(problem.views, node.expression), node, nodes, share, share, limit
                )
        unfinished = [
            each
            for each in fresh
            if each.wrong_cells and each.program.bits and (each.program.passes or problem.keeps_size)
        ]
        if unfinished and budget >= SECOND_PASS:
            program = min(unfinished, key=lambda each: each.outlook).program
            results = map(replace(program, views=()).run, problem.inputs)
            if len(planes := [plane for plane in results if plane is not None]) == len(problem.inputs):
                self._paint(program, Node.of_arrays(GRID, planes), nodes, budget // 10, budget // 14, limit)

    def forget(self) -> None:
        """Frees the expressions listed so far."""
        self._found, self.planes = None, self.planes[:KEPT_PLANES]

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

    def _fitted(self, nodes: Nodes, budget: int) -> list[Node]:
        outputs, fitted = self.problem.outputs, list[Node]()
        for node in nodes["Plane"]:
            if 300 * len(fitted) < budget:
                fitted += fit_mosaic(node, outputs)
        self.work += 300 * len(fitted)
        if len({(output.shape, output.tobytes()) for output in outputs}) < len(outputs):
            for node in nodes["Count"] + nodes["Colour"] + nodes["Mask"][:20]:
                fitted += fit_recall(node, outputs)
        return fitted

    def _paint(
        self, program: Program, canvas: Node, nodes: Nodes, listing: int, learning: int, limit: int
    ) -> list[Finding]:
        """Learns rules to follow `program`, which gives `canvas`. `listing` and `learning` are budgets."""
        limit = (
            min([limit, *(each.bits + 4 for each in self.findings if not each.wrong_cells)]) - program.bits
        )
        if limit < 6 or all(map(np.array_equal, canvas.values, self.problem.outputs)):
            return []
        nodes = defaultdict(list, nodes)
        if listing:
            size = Node(call(size_of, GRID), canvas.shapes)
            own = Enumeration(self.language, GRID, canvas.values, [size])
            self.work += own.run(listing)
            canvas = own.root
            for kind, more in own.nodes.items():
                nodes[kind] = sorted(nodes[kind] + more, key=lambda node: node.expression.bits)
        nodes["Plane"] = nodes["Plane"] + self._fitted_on(canvas, nodes, learning // 4)
        table = Table(canvas, nodes, self.problem)
        learner = Learner(table, 1 + (learning > 8000) + (learning > 40000) + (learning > 200000), learning)
        findings = [
            Finding(
                program.then(draft.rules),
                draft.wrong_cells,
                int(np.count_nonzero(count_cells(table.examples & ~draft.right))),
            )
            for draft in learner.learn(limit)
        ]
        self.work += table.work + learner.work
        self.findings += findings
        return findings

    def _fitted_on(self, canvas: Node, nodes: Nodes, budget: int) -> list[Node]:
        """Stamps, steps and tables of colours that say how the canvas changes."""
        planes, numbers = (
            [n for n in nodes[kind] if n.shapes == canvas.shapes] for kind in ("Plane", "Numbers")
        )
        parts = [node for node in planes if node.discount or not node.expression.bits]
        count, fitted = 8 + budget // (300 + 3 * canvas.load), list[Node]()
        for fit, seeds in (
            (
                fit_stamp,
                (parts[: count // 2] + [node for node in planes if node not in parts[: count // 2]])[:count],
            ),
            (fit_displace, parts[: count // 2]),
            (fit_look_up, planes[:count] + numbers[:count]),
        ):
            self.work += len(seeds) * (60 + canvas.load // 2)
            fitted += [each for node in seeds for each in fit(node, canvas.values, self.problem.outputs)]
        return fitted
