"""The program search: tasks solved against effort. Of the check set it writes only totals."""

from collections import Counter
from statistics import fmean
from typing import TYPE_CHECKING

import arc_tasks
from arc_diagnostics import wilson
from arclab.methods import SearchMethod
from pipelines.params.search import SearchParams
from pipelines.tables import Row, write_table
from program_search import PRIMITIVES

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab


def main(params: SearchParams, lab: "TrackedLab") -> None:
    answers, totals = arc_tasks.load_answers("arc1/train"), []
    for name in ("design", "check"):
        tasks = sorted(arc_tasks.load_all(f"arc1/{name}"), key=lambda task: task.cells)[: params.smallest]
        for effort in sorted(params.efforts):
            results = lab.compressing.solve(SearchMethod(effort=effort), tasks)
            rows = [judge(result.task, result.prediction, answers[result.task.id]) for result in results]
            totals.append({"set": name, "effort": effort, **total(rows)})
        if name == "design":
            write_table("search/design", rows)
            uses = Counter(used for row in rows if row["solved"] for used in row["primitives"].split())
            names = sorted({primitive.name for primitive in PRIMITIVES} | set(uses))
            write_table("search/primitives", [{"primitive": each, "tasks": uses[each]} for each in names])
    write_table("search/efforts", totals)


def judge(task: arc_tasks.Task, prediction: arc_tasks.Prediction, answer: arc_tasks.Answer) -> Row:
    """The program is that of the right attempt at the first test input, or else of the first attempt."""
    attempts = prediction.candidates[0][:2]
    shown = next((candidate for candidate in attempts if candidate.grid == answer[0]), attempts[0])
    return {
        "task": task.id,
        "solved": prediction.solves(answer),
        "first_attempt": prediction.solves(answer, within=1),
        "work": int(prediction.evidence["work"]) / 1e6,
        **{name: shown.evidence[name] for name in ("exact", "bits", "primitives")},
    }


def total(rows: list[Row]) -> Row:
    share = wilson([row["solved"] for row in rows])
    counts = {name: sum(row[name] for row in rows) for name in ("solved", "first_attempt", "exact")}
    work = fmean(row["work"] for row in rows)
    return {"tasks": len(rows), **counts, "low": share.low, "high": share.high, "work": work}
