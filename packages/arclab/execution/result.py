"""What is known of one task under one method: its runs, a seed each, and their pooled answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from arc_tasks import Prediction, Task, markup
from arclab.execution.job import Job
from arclab.execution.records import Progress

KEPT = 100
"""Candidates for each test input."""


@dataclass(eq=False)
class Result:
    task: Task
    jobs: Sequence[Job]
    runs: list[Progress]
    error: Exception | None = None
    cpu_seconds: float | None = None
    """What the steps took when they were made, if the store knows."""

    @property
    def prediction(self) -> Prediction:
        """Runs are pooled in order of seed, so that a tie doesn't depend on which finished first."""
        return Prediction.pool([run.prediction for run in self.runs]).best(KEPT)

    @property
    def started(self) -> bool:
        return any(run.status != "not started" for run in self.runs)

    @property
    def finished(self) -> bool:
        return all(run.finished for run in self.runs)

    @property
    def work(self) -> float:
        runs = zip(self.jobs, self.runs, strict=True)
        return sum(job.cost.work * run.steps if run.work is None else run.work for job, run in runs)

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        if not self.finished:
            return "stopped" if any(run.steps for run in self.runs) else "not started"
        diverged = sum(run.status == "diverged" for run in self.runs)
        return f"{diverged} diverged" if 0 < diverged < len(self.runs) else self.runs[0].status

    def _repr_html_(self) -> str:
        return self.task._repr_html_() + markup.candidates(self.prediction, self.jobs[0].method.weight_name)
