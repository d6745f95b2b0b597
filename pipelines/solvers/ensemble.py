"""One arm of the ensemble on the design sets: each task's candidates, with their evidence."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal

import arc_tasks
from arc_tasks.errors import located
from arc_tasks.settings import Count, Positive
from arclab import Method, Result
from arclab.methods import make_method
from arclab.methods.ensemble.evidence import EVIDENCE
from pipelines.blocks import Block, Named
from pipelines.tables import Row, write_table
from pipelines.tracked import TrackedLab


class Params(Block):
    smallest: Named[Literal["arc1/design", "arc2/design"], Count]
    """How many tasks of each set."""
    effort: Positive
    arms: Named[str, dict[str, Any]]
    """Each one's settings. The chances are fitted on the first, and the others are set against it."""

    def model_post_init(self, _: object) -> None:
        for name in self.arms:
            with located(f"arms.{name}"):
                self.method(name)

    def method(self, arm: str) -> Method:
        return make_method("ensemble", {"effort": self.effort} | self.arms[arm])


def main(params: Params, lab: TrackedLab, part: str) -> None:
    sets = (arc_tasks.smallest(arc_tasks.load_all(name), count) for name, count in params.smallest.items())
    results = lab.solve(params.method(part), chain(*sets))
    answers = arc_tasks.load_answers(list(params.smallest))
    rows = [row for result in results for row in candidate_rows(result, answers[result.task.id])]
    write_table("ensemble/candidates", rows, part=part, columns=("task", "test", "right", *EVIDENCE))
    searched = ((result, result.prediction.evidence["search work"]) for result in results)
    rows = [{"task": result.task.id, "work": result.work, "search_work": work} for result, work in searched]
    write_table("ensemble/tasks", rows, part=part)


def candidate_rows(result: Result, answer: arc_tasks.Answer) -> Iterator[Row]:
    """In an order that doesn't depend on the fitted weights."""
    for test, (column, truth) in enumerate(zip(result.prediction.candidates, answer, strict=True)):
        for each in sorted(column, key=lambda each: each.grid):
            figures = {name: round(float(v), 4) for name, v in each.evidence.items() if name in EVIDENCE}
            yield {"task": result.task.id, "test": test, "right": int(each.grid == truth), **figures}
