"""A task's outcome under a language model: its runs' candidates, pooled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from arc_tasks import Attempts
from arclab.adapting.batch import Report
from arclab.cli.outcome import Outcome
from arclab.execution.store import Shelf
from qwen_adapter import Prediction


@dataclass
class Decoded(Outcome):
    _predictions: dict[str, Prediction] = field(default_factory=dict)

    def take(self, report: Report, shelf: Shelf) -> Mapping[str, bytes]:
        key = report.plan.key
        self.steps[key] = report.updates
        if report.prediction:
            self._predictions[key] = report.prediction
        if report.finished:
            self.finished.add(key)
        return {}

    @property
    def prediction(self) -> Prediction | None:
        known = [self._predictions[plan.key] for plan in self.plans if plan.key in self._predictions]
        return Prediction.pool(known) if known else None

    @property
    def attempts(self) -> tuple[Attempts, ...]:
        if prediction := self.prediction:
            return prediction.attempts
        black = (((0,) * len(grid[0]),) * len(grid) for grid in self.task.test_inputs)
        return tuple((grid, grid) for grid in black)

    @property
    def captions(self) -> Sequence[tuple[str, str]]:
        if prediction := self.prediction:
            return [(f"probability {a:.2g}", f"probability {b:.2g}") for a, b in prediction.probabilities]
        return [("no answer", "no answer")] * len(self.task.test_inputs)

    @property
    def figures(self) -> Mapping[str, str]:
        cells = ["-"] * 3
        if prediction := self.prediction:
            cells = [f"{math.prod(each):.2g}" for each in zip(*prediction.probabilities, strict=True)]
            cells.append(str(sum(map(len, prediction.candidates))))
        return dict(
            zip(("attempt 1\nprobability", "attempt 2\nprobability", "candidates"), cells, strict=True)
        )
