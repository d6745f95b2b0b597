"""The conditioned solver, at its defaults, on the check set. Only totals are written."""

from statistics import fmean

import pandas as pd

import arc_tasks
from arc_diagnostics import wilson
from arc_tasks.settings import Count
from arclab.methods import CompressARCMethod, ConditionedMethod
from pipelines.blocks import Block, Several
from pipelines.tables import Row, write_table
from pipelines.tracked import TrackedLab


class Params(Block):
    steps: Several[Count]
    """Each run is marked at these lengths."""
    smallest: Count | None
    """Only so many tasks of the check set."""


def main(params: Params, lab: TrackedLab) -> None:
    tasks = arc_tasks.smallest(arc_tasks.load_all("arc1/check"), params.smallest)
    answers, published = arc_tasks.load_answers("arc1/check"), CompressARCMethod()
    published_work = published.steps * fmean(published.cost(task).work for task in tasks)

    rows = []
    for steps in sorted(params.steps):
        results = lab.solve(ConditionedMethod(steps=steps), tasks)
        runs = pd.DataFrame(marks(result.prediction, answers[result.task.id]) for result in results)
        share, sums, work = wilson(runs.solved), runs.sum(), fmean(result.work for result in results)
        row = {"steps": steps, "tasks": len(tasks), "solved": sums.solved}
        row |= {"low": share.low, "high": share.high, **sums}
        rows.append(row | {"work": work, "share_of_published_work": work / published_work})
    write_table("conditioned/check", rows)


def marks(prediction: arc_tasks.Prediction, answer: arc_tasks.Answer) -> Row:
    solved, settled = prediction.solves(answer), bool(prediction.evidence.get("settled"))
    row = {"solved": solved, "first_attempt": prediction.solves(answer, within=1)}
    return row | {"settled": settled, "settled_and_solved": settled and solved}
