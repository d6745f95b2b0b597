"""The conditioned solver, at its defaults, on the check set. Only totals are written."""

from typing import TYPE_CHECKING

import arc_tasks
from arc_diagnostics import wilson
from arclab.methods import METHODS, ConditionedMethod
from pipelines.params.conditioned import ConditionedParams
from pipelines.tables import write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab


def main(params: ConditionedParams, lab: "TrackedLab") -> None:
    tasks = arc_tasks.smallest(arc_tasks.load_all("arc1/check"), params.smallest)
    answers, published = arc_tasks.load_answers("arc1/check"), METHODS["compressarc"]()
    published_work = published.steps * sum(published.cost(task).work for task in tasks)

    rows = []
    for steps in sorted(params.steps):
        results = lab.compressing.solve(ConditionedMethod(steps=steps), tasks)
        marked = [(result.prediction, answers[result.task.id]) for result in results]
        solved = [prediction.solves(answer) for prediction, answer in marked]
        settled = [
            right for right, (each, _) in zip(solved, marked, strict=True) if each.evidence.get("settled")
        ]
        share, work = wilson(solved), sum(result.work for result in results)
        rows.append(
            {
                "steps": steps,
                "tasks": len(tasks),
                "solved": sum(solved),
                "low": share.low,
                "high": share.high,
                "first_attempt": sum(prediction.solves(answer, within=1) for prediction, answer in marked),
                "settled": len(settled),
                "settled_and_solved": sum(settled),
                "work": work / len(tasks),
                "share_of_published_work": work / published_work,
            }
        )
    write_table("conditioned/check", rows)
