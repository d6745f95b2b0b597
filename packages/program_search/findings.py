"""How well a program, or a plane, explains the outputs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from program_search import prices
from program_search.expressions import Expression
from program_search.nodes import Nodes
from program_search.problems import Problem
from program_search.programs import Program
from program_search.values import Plane

_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Finding:
    steps: tuple[Expression, ...]
    """Inside the problem's views."""
    program: Program
    wrong_cells: int
    wrong_examples: int

    @classmethod
    def of(
        cls, steps: tuple[Expression, ...], problem: Problem, results: Iterable[Plane | None]
    ) -> "Finding":
        """`results` are what the steps give, first for the demonstrations."""
        wrong = [
            wrong_cells(result, output) for output, result in zip(problem.outputs, results, strict=False)
        ]
        return cls(steps, problem.program(steps), sum(wrong), sum(map(bool, wrong)))

    @property
    def bits(self) -> int:
        """The description length: the program, and the corrections that it needs."""
        return (
            self.program.bits
            + prices.WRONG_CELL * self.wrong_cells
            + prices.WRONG_EXAMPLE * self.wrong_examples
        )

    @property
    def outlook(self) -> int:
        """A guess at the program's bits once it is made exact."""
        return self.program.bits + bits_to_finish(self.wrong_cells)


def wrong_cells(result: Plane | None, output: Plane) -> int:
    fits = result is not None and result.shape == output.shape
    return int(np.count_nonzero(result != output)) if fits else output.size


def bits_to_finish(wrong: int) -> int:
    return prices.FIRST_MENDING + math.isqrt(prices.MENDING * wrong) if wrong else 0


def most_telling(nodes: Nodes, outputs: Sequence[Plane]) -> Nodes:
    """The planes of the outputs' sizes. Those that are short and say most about the outputs come first."""
    target, shapes = np.concatenate(outputs, None), tuple(each.shape for each in outputs)
    planes = nodes.of_kind("Plane").with_shapes(lambda each: each[: len(shapes)] == shapes)
    scores, batch = [], 1 + _CELLS_AT_ONCE // len(target)
    for first in range(0, len(planes), batch):
        cells = planes[first : first + batch].cells(len(target), np.int8)
        keys = 100 * np.arange(len(cells))[:, None] + (10 * cells + target)
        pairs = np.bincount(keys.ravel(), minlength=100 * len(cells)).reshape(-1, 10, 10)
        wrong, unexplained = len(target) - pairs.trace(0, 1, 2), len(target) - pairs.max(2).sum(1)
        scores += (unexplained - (unexplained - wrong) // prices.RECOLOURED).tolist()
    return planes.sorted_by(planes.rows["bits"] + list(map(bits_to_finish, scores)))
