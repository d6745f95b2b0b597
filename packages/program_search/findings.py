"""How well a program, or a plane, explains the outputs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from program_search.enumeration import Node
from program_search.learning import bits_to_finish
from program_search.problems import Problem
from program_search.programs import Program
from program_search.values import Plane

CELL_BITS, EXAMPLE_BITS = 4, 16
"""What each wrong cell costs, and each demonstration that has one."""


@dataclass(frozen=True)
class Finding:
    program: Program
    wrong_cells: int
    wrong_examples: int

    @classmethod
    def of(cls, program: Program, results: Iterable[Plane | None], outputs: Sequence[Plane]) -> "Finding":
        """`results` are what the program gives, first for the demonstrations."""
        wrong = [int(np.sum(output != result)) for output, result in zip(outputs, results, strict=False)]
        return cls(program, sum(wrong), sum(map(bool, wrong)))

    @property
    def bits(self) -> int:
        """The description length: the program, and the corrections that it needs."""
        return self.program.bits + CELL_BITS * self.wrong_cells + EXAMPLE_BITS * self.wrong_examples

    @property
    def outlook(self) -> int:
        """A guess at the program's bits once it is made exact."""
        return self.program.bits + bits_to_finish(self.wrong_cells)


def most_telling(planes: Iterable[Node], problem: Problem) -> list[Node]:
    """The planes of the outputs' sizes. Those that are short and say most about the outputs come first."""
    target, shapes = np.concatenate(problem.outputs, None), problem.shapes

    def outlook(node: Node) -> int:
        cells = np.concatenate(node.values[: len(shapes)], None)
        pairs = np.bincount(cells * 10 + target, minlength=100).reshape(10, 10)
        wrong, unexplained = len(cells) - int(pairs.trace()), len(cells) - int(pairs.max(1).sum())
        # A change of colours is cheap, so a cell that it would mend counts as a quarter wrong.
        return node.expression.bits + bits_to_finish((wrong + 3 * unexplained + 3) // 4)

    return sorted((node for node in planes if node.shapes[: len(shapes)] == shapes), key=outlook)
