"""What decoding gives for a task. Nothing here imports torch."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from arc_tasks import Attempts, Grid


@dataclass(frozen=True)
class Candidate:
    grid: Grid
    score: float
    """Its mean log-probability over the views."""
    found: bool
    """Whether a view has it as its greedy grid or above the cutoff. If not, it only makes up the numbers."""


@dataclass(frozen=True)
class Prediction:
    candidates: tuple[tuple[Candidate, ...], ...]
    """For each test input, the best first."""

    @classmethod
    def pool(cls, predictions: "Sequence[Prediction]") -> "Prediction":
        """Of several runs on one task: a grid's probability is its mean, with 0 where a run lacks it."""
        pooled = []
        for lists in zip(*(prediction.candidates for prediction in predictions), strict=True):
            by_grid = defaultdict(list)
            for candidate in (candidate for ranked in lists for candidate in ranked):
                by_grid[candidate.grid].append(candidate)
            pooled.append(
                best_first(
                    Candidate(
                        grid,
                        float(np.logaddexp.reduce([each.score for each in same])) - math.log(len(lists)),
                        any(each.found for each in same),
                    )
                    for grid, same in by_grid.items()
                )
            )
        return cls(tuple(pooled))

    @property
    def attempts(self) -> tuple[Attempts, ...]:
        return tuple((ranked[0].grid, ranked[:2][-1].grid) for ranked in self.candidates)

    @property
    def probabilities(self) -> tuple[tuple[float, float], ...]:
        """The model's own, of each attempt: the geometric mean over the views. They aren't calibrated."""
        return tuple(
            (math.exp(best.score), math.exp(others[0].score) if others else 0.0)
            for best, *others in self.candidates
        )


def best_first(candidates: Iterable[Candidate]) -> tuple[Candidate, ...]:
    return tuple(sorted(candidates, key=lambda candidate: -candidate.score))
