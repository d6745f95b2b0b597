"""The program search: tasks solved against effort, and which primitives earn their place."""

from collections import Counter
from statistics import fmean
from typing import Literal

import arc_tasks
from arc_diagnostics import wilson
from arc_tasks.settings import Count, Positive
from arclab import Run, RunSpec
from arclab.methods import SearchMethod
from pipelines.blocks import Block, Named, Several
from pipelines.tables import Row, write_table
from pipelines.tracked import TrackedLab
from program_search import PRIMITIVES


class Params(Block):
    efforts: Named[Literal["arc1/design", "arc2/design", "arc1/check"], Several[Positive]]
    smallest: Count | None
    """Only so many tasks of each set."""


def main(params: Params, lab: TrackedLab) -> None:
    totals: list[Row] = []
    design: dict[str, Row] = {}
    uses: set[tuple[str, str]] = set()
    for name, efforts in params.efforts.items():
        tasks = arc_tasks.smallest(arc_tasks.load_all(name), params.smallest)
        answers = arc_tasks.load_answers(name)
        for effort in sorted(efforts):
            runs = lab.run_all([RunSpec(task, SearchMethod(effort=effort)) for task in tasks])
            rows = [judge(run, answers[run.spec.task.id]) for run in runs]
            totals.append({"set": name, "effort": effort, **total(rows)})
            if name != "arc1/check":  # of which only totals are written
                for run, row in zip(runs, rows, strict=True):
                    design[id := run.spec.task.id] = {"set": name, "effort": effort, **row}
                    uses |= {(id, used) for used in run.primitives(answers[id][0])}
    write_table("search/efforts", totals)
    write_table("search/design", list(design.values()))

    in_any = Counter(used for _, used in uses)
    in_best = Counter(used for row in design.values() if row["solved"] for used in row["primitives"].split())
    names = sorted(primitive.name for primitive in PRIMITIVES)
    rows = [{"primitive": name, "tasks": in_any[name], "in_best": in_best[name]} for name in names]
    write_table("search/primitives", rows)


def judge(run: Run, answer: arc_tasks.Answer) -> Row:
    """The program is that of the right attempt at the first test input, or else of the first attempt."""
    attempts = (prediction := run.prediction).candidates[0][:2]
    shown = next((candidate for candidate in attempts if candidate.grid == answer[0]), attempts[0])
    return {
        "task": run.spec.task.id,
        "solved": prediction.solves(answer),
        "first_attempt": prediction.solves(answer, within=1),
        "work": run.work,
        **{name: shown.evidence[name] for name in ("exact", "bits", "primitives")},
    }


def total(rows: list[Row]) -> Row:
    share = wilson([row["solved"] for row in rows])
    counts = {name: sum(row[name] for row in rows) for name in ("solved", "first_attempt", "exact")}
    work = fmean(row["work"] for row in rows)
    return {"tasks": len(rows), **counts, "low": share.low, "high": share.high, "work": work}
