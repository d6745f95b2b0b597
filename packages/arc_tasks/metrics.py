"""The three scoring rules as torchmetrics metrics, which accumulate over batches and processes."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from arc_tasks import scoring
from arc_tasks.checks import MAX_EXAMPLES
from arc_tasks.submission import parse_submission

__all__ = ["AllOutputs", "PerOutput", "PerTask"]


class _Rule(Metric):
    """Keeps only counts, so the result doesn't depend on how tasks were batched."""

    is_differentiable = False
    higher_is_better = True
    full_state_update = False
    plot_lower_bound = 0.0
    plot_upper_bound = 1.0

    tally: Tensor

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # tally[n, k] counts the tasks that have n outputs with k right; processes can sum a fixed shape.
        self.add_state("tally", torch.zeros(MAX_EXAMPLES, MAX_EXAMPLES, dtype=torch.long), "sum")

    def update(self, submission: Mapping[str, Any], answers: Mapping[str, Any]) -> None:
        for marks in scoring.mark_all(parse_submission(submission), scoring.parse_answers(answers)):
            self.tally[len(marks), sum(marks)] += 1

    def _apply_rule(self, rule: Callable[[scoring.Marks], float]) -> Tensor:
        marks = [
            [True] * right + [False] * (outputs - right)
            for outputs, right in self.tally.nonzero().tolist()
            for _ in range(int(self.tally[outputs, right]))
        ]
        return torch.tensor(rule(marks) if marks else torch.nan, device=self.device)


class PerOutput(_Rule):
    """The share of all test outputs that are right."""

    def compute(self) -> Tensor:
        return self._apply_rule(scoring.per_output)


class PerTask(_Rule):
    """The mean over tasks of the share of a task's outputs that are right.

    >>> one, two = ((1,),), ((2,),)
    >>> PerTask()({"a": ((two, one), (one, one))}, {"a": (one, two)})
    tensor(0.5000)
    """

    def compute(self) -> Tensor:
        return self._apply_rule(scoring.per_task)


class AllOutputs(_Rule):
    """The share of tasks with every output right."""

    def compute(self) -> Tensor:
        return self._apply_rule(scoring.all_outputs)
