"""The ensemble, at its defaults, on the check set: tasks solved against effort, and how true its chances are.

Only totals are written.
"""

import io
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import TYPE_CHECKING

import arc_tasks
from arc_diagnostics import wilson
from arclab import Result
from arclab.methods import EnsembleMethod
from arclab.methods.ensemble.evidence import by_one_solver
from pipelines.params.ensemble import EnsembleCheckParams
from pipelines.tables import RESULTS, Row, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pipelines.tracked import TrackedLab

BANDS = (0, 0.05, 0.2, 0.5, 0.8, 1)


def main(params: EnsembleCheckParams, lab: "TrackedLab") -> None:
    tasks = arc_tasks.smallest(arc_tasks.load_all("arc1/check"), params.smallest)
    answers, efforts = arc_tasks.load_answers("arc1/check"), []
    for effort in sorted(params.efforts):
        results = lab.compressing.solve(EnsembleMethod(effort=effort), tasks)
        efforts.append({"effort": effort, **total(results, answers)})
    write_table("ensemble_check/efforts", efforts)
    write_table("ensemble_check/calibration", bands := calibration(results, answers))
    draw(efforts, bands).savefig(picture := io.BytesIO(), format="png")
    arc_tasks.write_atomically(RESULTS / "ensemble_check" / "check.png", picture.getvalue())


def total(results: Sequence[Result], answers: arc_tasks.Answers) -> Row:
    marked = [(result.prediction, answers[result.task.id]) for result in results]
    share = wilson(solved := [prediction.solves(answer) for prediction, answer in marked])
    return {
        "tasks": len(results),
        "solved": sum(solved),
        "low": share.low,
        "high": share.high,
        "expected": sum(float(prediction.evidence["chance"]) for prediction, _ in marked),
        "first_attempt": sum(prediction.solves(answer, within=1) for prediction, answer in marked),
        "search_alone": sum(
            by_one_solver(prediction, "search").solves(answer) for prediction, answer in marked
        ),
        "work": fmean(result.work for result in results),
        "search_work": fmean(float(prediction.evidence["search work"]) for prediction, _ in marked),
    }


def calibration(results: Sequence[Result], answers: arc_tasks.Answers) -> list[Row]:
    """The attempts, in bands of their chance."""
    bands = defaultdict(list)
    for result in results:
        for column, truth in zip(result.prediction.candidates, answers[result.task.id], strict=True):
            for attempt in column[:2]:
                bands[bisect(BANDS[1:-1], attempt.weight)].append((attempt.weight, attempt.grid == truth))
    rows: list[Row] = []
    for band, (least, most) in enumerate(pairwise(BANDS)):
        if bands[band]:
            chances, right = zip(*bands[band], strict=True)
            share = wilson(right)
            rows.append(
                {"least": least, "most": most, "attempts": len(right), "chance": fmean(chances)}
                | {"right": sum(right), "low": share.low, "high": share.high}
            )
    return rows


def draw(efforts: Sequence[Row], bands: Sequence[Row]) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    curve, chances = figure.subplots(1, 2)
    for label, work, solved, style in (
        ("ensemble", "work", "solved", "o-"),
        ("its search alone", "search_work", "search_alone", "s--"),
    ):
        curve.plot([row[work] for row in efforts], [row[solved] for row in efforts], style, label=label)
    for row in efforts:
        place = row["work"], row["solved"]
        curve.annotate(f"{row['effort']:g}", place, xytext=(0, -15), textcoords="offset points", ha="center")
    tasks = efforts[0]["tasks"]
    curve.set(title="Solved at each effort", xscale="log", ylim=(0, tasks))
    curve.set(xlabel="work for a task (about core-seconds)", ylabel=f"check tasks solved, of {tasks}")
    curve.legend(loc="lower right")

    chances.plot([0, 1], [0, 1], ":", color="grey")
    for row in bands:
        chances.plot([row["chance"]] * 2, [row["low"], row["high"]], color="C0")
        chances.plot(row["chance"], row["right"] / row["attempts"], "o", color="C0")
    chances.set(title=f"Attempts at effort {efforts[-1]['effort']:g}, with 95% intervals")
    chances.set(xlabel="stated chance", ylabel="share that is right")
    return figure
