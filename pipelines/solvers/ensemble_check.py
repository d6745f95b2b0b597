"""The ensemble's totals on the check set: tasks solved against effort, and how true its chances are."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import pandas as pd

import arc_tasks
from arc_diagnostics import wilson
from arc_tasks.drawing import new_figure
from arc_tasks.settings import Count, Positive
from arclab import Result
from arclab.methods import EnsembleMethod
from arclab.methods.ensemble.evidence import by_one_solver
from pipelines.blocks import Block, Several
from pipelines.tables import RESULTS, Row, write_picture, write_table
from pipelines.tracked import TrackedLab

BANDS = (0, 0.05, 0.2, 0.5, 0.8, 1)


class Params(Block):
    efforts: Several[Positive]
    smallest: Count | None
    """Only so many tasks of the check set."""


def main(params: Params, lab: TrackedLab) -> None:
    tasks = arc_tasks.smallest(arc_tasks.load_all("arc1/check"), params.smallest)
    answers, efforts = arc_tasks.load_answers("arc1/check"), []
    for effort in sorted(params.efforts):
        results = lab.solve(EnsembleMethod(effort=effort), tasks)
        efforts.append({"effort": effort, **total(results, answers)})
    write_table("ensemble_check/efforts", efforts)
    write_table("ensemble_check/calibration", bands := list(calibration(results, answers)))
    write_picture(RESULTS / "ensemble_check" / "check.png", draw(efforts, bands))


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
        "search_alone": sum(by_one_solver(each, "search").solves(answer) for each, answer in marked),
        "work": fmean(result.work for result in results),
        "search_work": fmean(float(prediction.evidence["search work"]) for prediction, _ in marked),
    }


def calibration(results: Sequence[Result], answers: arc_tasks.Answers) -> Iterator[Row]:
    """The attempts, in bands of their chance."""
    bands = defaultdict(list)
    for result in results:
        for column, truth in zip(result.prediction.candidates, answers[result.task.id], strict=True):
            for attempt in column[:2]:
                bands[bisect(BANDS[1:-1], attempt.weight)].append((attempt.weight, attempt.grid == truth))
    for band in sorted(bands):
        chances, right = zip(*bands[band], strict=True)
        row = {"least": BANDS[band], "most": BANDS[band + 1], "attempts": len(right)}
        share = wilson(right)
        yield row | {"chance": fmean(chances), "right": sum(right), "low": share.low, "high": share.high}


def draw(efforts: Sequence[Row], bands: Sequence[Row]) -> Any:
    figure = new_figure(figsize=(9, 3.8), layout="constrained")
    curve, chances = figure.subplots(1, 2)
    totals = pd.DataFrame(efforts)
    curve.plot(totals.work, totals.solved, "o-", label="ensemble")
    curve.plot(totals.search_work, totals.search_alone, "s--", label="its search alone")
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
