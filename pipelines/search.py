"""The program search: tasks solved against effort, and which primitives earn their place.

Of the check set it writes only totals.
"""

from collections import Counter
from statistics import fmean
from typing import TYPE_CHECKING

import arc_tasks
from arc_diagnostics import wilson
from arclab.methods.search import SearchMethod, SearchRecords
from pipelines.params.search import SearchParams
from pipelines.tables import Row, write_table
from program_search import PRIMITIVES

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab


def main(params: SearchParams, lab: "TrackedLab") -> None:
    totals: list[Row] = []
    design: dict[str, Row] = {}
    uses: set[tuple[str, str]] = set()
    for name, efforts in params.efforts.items():
        tasks = arc_tasks.smallest(arc_tasks.load_all(name), params.smallest)
        answers = arc_tasks.load_answers(name)
        for effort in sorted(efforts):
            results = lab.compressing.solve(SearchMethod(effort=effort), tasks)
            rows = [judge(result.task, result.prediction, answers[result.task.id]) for result in results]
            totals.append({"set": name, "effort": effort, **total(rows)})
            for [job], row in zip((result.jobs for result in results), rows, strict=True):
                if name != "arc1/check":
                    design[job.task.id] = {"set": name, "effort": effort, **row}
                    records = SearchRecords(job.method, job.task, lab.compressing.store.run(job.key))
                    uses |= {(job.task.id, used) for used in records.primitives(answers[job.task.id][0])}
    write_table("search/efforts", totals)
    write_table("search/design", list(design.values()))

    in_any = Counter(used for _, used in uses)
    in_best = Counter(used for row in design.values() if row["solved"] for used in row["primitives"].split())
    names = sorted(primitive.name for primitive in PRIMITIVES)
    write_table(
        "search/primitives", [{"primitive": n, "tasks": in_any[n], "in_best": in_best[n]} for n in names]
    )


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
