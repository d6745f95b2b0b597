"""One look at a problem, within a budget: list planes, choose canvases, and learn rules on those."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from program_search.conjunctions import count_cells
from program_search.enumeration import Enumeration, Language, Node
from program_search.expressions import GRID, INPUT, call
from program_search.fitting import fit_displace, fit_look_up, fit_mosaic, fit_recall, fit_stamp
from program_search.learning import Learner, bits_to_finish
from program_search.problems import Problem
from program_search.programs import Program
from program_search.sizes import likely_sizes, size_of
from program_search.tables import Table

CELL_BITS, EXAMPLE_BITS = 4, 16
"""What each wrong cell costs, and each demonstration that has one."""
SECOND_PASS = 50_000
"""The least budget at which a second pass of rules is tried."""
WIDE = 1_000_000
"""Above this budget, more canvases are tried."""

Nodes = dict[str, list[Node]]


@dataclass(frozen=True)
class Finding:
    program: Program
    wrong_cells: int
    wrong_examples: int

    @property
    def bits(self) -> int:
        """The description length: the program, and the corrections that it needs."""
        return self.program.bits + CELL_BITS * self.wrong_cells + EXAMPLE_BITS * self.wrong_examples

    @property
    def outlook(self) -> int:
        return self.program.bits + bits_to_finish(self.wrong_cells)


class Explorer:
    """Gathers `findings`, and keeps the likely `sizes` and the most telling `planes` of its last look."""

    def __init__(self, problem: Problem, language: Language) -> None:
        self.problem, self.language = problem, language
        self.findings: list[Finding] = []
        self.sizes: list[Node] = []
        self.planes: list[Node] = []
        self.work = 0
        self._found: Enumeration | None = None
        self._target = np.concatenate(problem.outputs, None)
        self._starts = np.cumsum([0, *(output.size for output in problem.outputs[:-1])])

    def look(self, budget: int, limit: int) -> None:
        """Does about so much work. Programs of over `limit` bits are of no interest."""
        found = self._listed(budget)
        nodes = defaultdict(list, found.nodes)
        if not self.problem.keeps_size:
            nodes["Plane"] = nodes["Plane"] + self._fitted(nodes, budget // 20)
        self.planes = self._canvases(nodes["Plane"])
        fresh = [self._finding(node) for node in self.planes[:8]]
        self.findings += fresh
        if self.problem.keeps_size:
            fresh += self._paint(Program(self.problem.views, INPUT), found.root, nodes, 0, budget // 7, limit)
        else:
            chosen = self.planes[: 2 + (budget > WIDE) * 2]
            for node in chosen:
                share = budget // (8 * len(chosen))
                fresh += self._paint(
                    Program(self.problem.views, node.expression), node, nodes, share, share, limit
                )
        unfinished = [
            each
            for each in fresh
            if each.wrong_cells and each.program.bits and (each.program.passes or self.problem.keeps_size)
        ]
        if unfinished and budget >= SECOND_PASS:
            program = min(unfinished, key=lambda each: each.outlook).program
            results = map(replace(program, views=()).run, self.problem.inputs)
            if len(planes := [plane for plane in results if plane is not None]) == len(self.problem.inputs):
                self._paint(program, Node.of_arrays(GRID, planes), nodes, budget // 10, budget // 14, limit)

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

    def _canvases(self, planes: list[Node]) -> list[Node]:
        """The planes of the outputs' sizes that are short and say most about the outputs, the best first."""
        shapes, ranked = self.problem.shapes, list[tuple[int, int, Node]]()
        for node in planes:
            if node.shapes[: len(shapes)] == shapes:
                cells = np.concatenate(node.values[: len(shapes)], None)
                pairs = np.bincount(cells * 10 + self._target, minlength=100).reshape(10, 10)
                wrong = len(cells) - int(pairs.trace())
                # A change of colours is cheap, so a cell counts as half right if that would mend it.
                unexplained = len(cells) - int(pairs.max(1).sum())
                ranked.append(
                    (
                        node.expression.bits + bits_to_finish((wrong + 3 * unexplained + 3) // 4),
                        len(ranked),
                        node,
                    )
                )
                self.work += 12 + len(cells) // 300
        return [node for _, _, node in sorted(ranked)]

    def _finding(self, node: Node) -> Finding:
        wrong = np.concatenate(node.values[: len(self._starts)], None) != self._target
        examples = int(np.logical_or.reduceat(wrong, self._starts).sum())
        return Finding(Program(self.problem.views, node.expression), int(wrong.sum()), examples)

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
