"""One arm of the ensemble on the design sets: each task's candidates, with their evidence."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import arc_tasks
from arclab import Result
from arclab.methods.ensemble.evidence import EVIDENCE
from pipelines.params.ensemble import EnsembleParams
from pipelines.tables import Row, write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab


def main(params: EnsembleParams, lab: "TrackedLab", part: str) -> None:
    results = lab.compressing.solve(params.methods()[part], params.tasks())
    answers = arc_tasks.load_answers(list(params.smallest))
    rows = [row for result in results for row in candidate_rows(result, answers[result.task.id])]
    write_table("ensemble/candidates", rows, part=part, columns=("task", "test", "right", *EVIDENCE))
    rows = [
        {
            "task": result.task.id,
            "work": result.work,
            "search_work": result.prediction.evidence["search work"],
        }
        for result in results
    ]
    write_table("ensemble/tasks", rows, part=part)


def candidate_rows(result: Result, answer: arc_tasks.Answer) -> Iterator[Row]:
    """In an order that doesn't depend on the fitted weights."""
    for test, (column, truth) in enumerate(zip(result.prediction.candidates, answer, strict=True)):
        for each in sorted(column, key=lambda each: each.grid):
            figures = {
                name: round(float(each.evidence[name]), 4) for name in EVIDENCE if name in each.evidence
            }
            yield {"task": result.task.id, "test": test, "right": int(each.grid == truth), **figures}
