"""The conditioned solver at its defaults: its chances, fitted on design tasks, and its check set's totals."""

from statistics import fmean

import pandas as pd

import arc_tasks
from arc_diagnostics import wilson
from arc_tasks.settings import Count
from arclab.methods import CompressARCMethod, ConditionedMethod, choice
from arclab.methods.conditioned import chances, evidence_of, features
from pipelines.blocks import Block, Several
from pipelines.tables import Row, write_json, write_table
from pipelines.tracked import TrackedLab


class Params(Block):
    steps: Several[Count]
    """Each run is marked at these lengths."""
    smallest: Count | None
    """Only so many tasks of the check set."""
    fitted_on: Count
    """So many tasks of each design set, spread evenly over its smaller half."""


def main(params: Params, lab: TrackedLab) -> None:
    tasks = arc_tasks.smallest(arc_tasks.load_all("arc1/check"), params.smallest)
    answers, published = arc_tasks.load_answers("arc1/check"), CompressARCMethod()
    published_work = published.steps * fmean(published.cost(task).work for task in tasks)

    write_json("conditioned/weights.json", weights := fit(params.fitted_on, max(params.steps), lab))
    rows = []
    for steps in sorted(params.steps):
        results = lab.solve(ConditionedMethod(steps=steps), tasks)
        runs = pd.DataFrame(marks(each.prediction, answers[each.task.id], weights) for each in results)
        share, work = wilson(runs.solved), fmean(result.work for result in results)
        sums = {name: runs[name].sum() for name in runs}
        row = {"steps": steps, "tasks": len(tasks), "solved": sums["solved"]}
        row |= {"low": share.low, "high": share.high, **sums}
        rows.append(row | {"work": work, "share_of_published_work": work / published_work})
    write_table("conditioned/check", rows)


def fit(count: int, steps: int, lab: TrackedLab) -> choice.Weights:
    columns = []
    for name in ("arc1/design", "arc2/design"):
        by_size, answers = arc_tasks.smallest(arc_tasks.load_all(name)), arc_tasks.load_answers(name)
        tasks = {by_size[n * len(by_size) // (2 * count)]: None for n in range(count)}
        for result in lab.solve(ConditionedMethod(steps=steps), list(tasks)):
            ranks = result.prediction.ranks(answers[result.task.id])
            for column, rank in zip(evidence_of(result.prediction), ranks, strict=True):
                columns.append([{**each, "right": n == rank} for n, each in enumerate(column, 1)])
    return choice.fit(columns, features)


def marks(prediction: arc_tasks.Prediction, answer: arc_tasks.Answer, weights: choice.Weights) -> Row:
    solved, settled = prediction.solves(answer), bool(prediction.evidence.get("settled"))
    row = {"solved": solved, "first_attempt": prediction.solves(answer, within=1)}
    row |= {"settled": settled, "settled_and_solved": settled and solved}
    return row | {"expected": chances(prediction, weights)["chance"]}
