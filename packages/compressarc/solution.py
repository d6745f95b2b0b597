"""What a vote gives: two attempts, with their shares."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from arc_tasks import Answer, Attempts, Candidate, Prediction, Task
from compressarc.puzzle import Puzzle


@dataclass(frozen=True)
class Solution:
    attempts: tuple[Attempts, ...]
    """Two grids for each test input, as in a submission."""
    shares: tuple[float, float]
    """Each attempt's share of the vote. The second has none if it only repeats the first."""
    distinct: int | None = None
    """How many different answers 100 samples of the trained model give. Fewer is a better sign."""

    @property
    def confidence(self) -> float:
        """The first attempt's share of the vote. It is evidence, not a calibrated chance of being right."""
        return self.shares[0]

    @property
    def prediction(self) -> Prediction:
        """The two attempts, weighted by their shares."""
        return Prediction(
            tuple(tuple(map(Candidate, pair, self.shares)) for pair in self.attempts), joint=True
        )

    def _repr_html_(self) -> str:
        return self.prediction._repr_html_("vote")

    @classmethod
    def blank(cls, task: Task) -> "Solution":
        """Black grids of the assumed sizes: the answer to an all-black task, or when nothing has voted."""
        puzzle = Puzzle.from_task(task)
        return cls(tuple((grid, grid) for grid in puzzle.blank_outputs), (float(puzzle.is_surely_blank), 0.0))


@dataclass(frozen=True)
class Samples:
    """What frozen weights give."""

    answers: tuple[Answer, ...]
    """One for each sample whose pass was finite."""
    loss: float
    """The samples' mean; infinite if a pass wasn't finite."""
    solution: Solution
    """The samples' own vote, with the count of distinct answers."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        distinct = list(dict.fromkeys(self.answers))
        grids = json.dumps([distinct, self.solution.attempts], separators=(",", ":"))
        return {
            "grids": np.frombuffer(grids.encode(), dtype=np.uint8),
            "choices": np.array([distinct.index(answer) for answer in self.answers], dtype=np.int32),
            "loss": np.array(self.loss),
            "shares": np.array(self.solution.shares),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Samples":
        distinct, attempts = _tuples(json.loads(arrays["grids"].tobytes()))
        solution = Solution(attempts, tuple(arrays["shares"].tolist()), len(distinct) or None)
        return cls(tuple(distinct[choice] for choice in arrays["choices"]), float(arrays["loss"]), solution)


def _tuples(value: list[Any]) -> Any:
    return tuple(map(_tuples, value)) if value and isinstance(value[0], list) else tuple(value)
