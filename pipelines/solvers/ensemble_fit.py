"""Fits the ensemble's chances on its first arm, and sets the other arms against that one."""

from collections.abc import Callable, Mapping
from statistics import fmean

import numpy as np

from arc_diagnostics import paired_difference
from arclab.methods import choice
from arclab.methods.ensemble.chance import features
from pipelines.study import Study
from pipelines.tables import read_rows, write_json, write_table

COLUMNS = ("arm", "tasks", "solved", "work", "difference", "low", "high", "won", "lost")
Columns = Mapping[tuple[str, str], choice.Column]
"""By task and test input."""


def main(study: Study) -> None:
    first, *others = study.parts("ensemble")
    columns = read_columns(first)
    weights = choice.fit(list(columns.values()), features)
    write_json("ensemble_fit/weights.json", weights)

    def by_chance(column: choice.Column) -> np.ndarray:
        return choice.chances(column, weights, features)

    def by_search(column: choice.Column) -> np.ndarray:
        return np.array([each.get("search_vote", -1) for each in column])

    reference, rows = solved(columns, by_chance), []
    arms = [(arm, solved(read_columns(arm), by_chance), mean(arm, "work")) for arm in (first, *others)]
    for arm, marks, work in [*arms, ("search-alone", solved(columns, by_search), mean(first, "search_work"))]:
        gains = [ours - theirs for ours, theirs in zip(marks, reference, strict=True)]
        rows.append({"arm": arm, "tasks": len(marks), "solved": sum(marks), "work": round(work, 3)})
        if arm != first:
            gain, counts = paired_difference(gains), {"won": gains.count(1), "lost": gains.count(-1)}
            rows[-1] |= {"difference": gain.value, "low": gain.low, "high": gain.high, **counts}
    write_table("ensemble_fit/arms", rows, columns=COLUMNS)


def read_columns(arm: str) -> Columns:
    columns: dict[tuple[str, str], list[dict[str, float]]] = {}
    for row in read_rows("ensemble/candidates", arm):
        place = row.pop("task"), row.pop("test")
        columns.setdefault(place, []).append({name: float(cell) for name, cell in row.items() if cell})
    return columns


def solved(columns: Columns, score: Callable[[choice.Column], np.ndarray]) -> list[bool]:
    """For each task, whether the two best-scoring candidates hold every test output."""
    marks: dict[str, bool] = {}
    for (task, _), column in columns.items():
        attempts = np.argsort(-score(column), kind="stable")[:2]
        marks[task] = marks.get(task, True) and any(column[n]["right"] for n in attempts)
    return list(marks.values())


def mean(arm: str, column: str) -> float:
    return fmean(float(row[column]) for row in read_rows("ensemble/tasks", arm))
