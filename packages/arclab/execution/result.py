"""What is known of one task under one method: its runs, a seed each, and their pooled answer."""

from dataclasses import dataclass

from arc_tasks import Prediction, Task
from arclab.execution.records import Run

KEPT = 100
"""Candidates for each test input."""


@dataclass(eq=False)
class Result:
    task: Task
    runs: list[Run]
    error: BaseException | None = None

    @property
    def prediction(self) -> Prediction:
        """Runs are pooled in order of seed, so that a tie doesn't depend on which finished first."""
        return Prediction.pool([run.prediction for run in self.runs]).best(KEPT)

    @property
    def finished(self) -> bool:
        return all(run.finished for run in self.runs)

    @property
    def work(self) -> float:
        return sum(run.work for run in self.runs)

    @property
    def cpu_seconds(self) -> float | None:
        seconds = [run.cpu_seconds for run in self.runs]
        return None if None in seconds else sum(filter(None, seconds))

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        if not self.finished:
            return "stopped" if any(run.status != "not started" for run in self.runs) else "not started"
        diverged = sum(run.status == "diverged" for run in self.runs)
        return f"{diverged} diverged" if 0 < diverged < len(self.runs) else self.runs[0].status

    def _repr_html_(self) -> str:
        weight_name = self.runs[0].spec.settings.weight_name
        return self.task._repr_html_() + self.prediction._repr_html_(weight_name)
