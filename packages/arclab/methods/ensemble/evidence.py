"""Joins the search's and the networks' candidates, and notes what speaks for each."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from arc_tasks import Candidate, Prediction, Task
from program_search.habits import Habits
from program_search.problems import Problem

EVIDENCE = (
    *("habits_broken", "search_vote", "exact", "bits", "programs", "wrong_cells"),
    *("network_vote", "demonstrations_right", "runs_led"),
)
"""The figures that a candidate may have. One from the search also has its `program`."""

_KEPT = 5
"""Candidates from each solver, for each test input."""


def joined(task: Task, searched: Prediction, trained: Sequence[Prediction]) -> list[list[Candidate]]:
    """For each test input, the search's candidates and then the networks' others. None has a weight yet."""
    plain = Problem.of(task)
    habits = Habits(plain.inputs, plain.outputs)
    pooled = Prediction.pool(trained) if trained else None
    columns = []
    for test, given in enumerate(plain.inputs[len(plain.outputs) :]):
        by_search = {each.grid: each for each in searched.candidates[test]}
        by_network = {each.grid: each for each in pooled.candidates[test]} if pooled else {}
        column = []
        for grid in dict.fromkeys([*list(by_search)[:_KEPT], *list(by_network)[:_KEPT]]):
            evidence: dict[str, Any] = {"habits_broken": habits.broken_by(given, np.array(grid, np.int8))}
            if (found := by_search.get(grid)) and found.evidence["programs"]:
                evidence["search_vote"] = found.weight
                evidence |= {
                    key: found.evidence[key]
                    for key in ("program", "programs", "bits", "exact", "wrong_cells")
                }
            if guessed := by_network.get(grid):
                evidence["network_vote"] = guessed.weight
                evidence["demonstrations_right"] = guessed.evidence.get("demonstrations_right", 0.0)
                evidence["runs_led"] = sum(run.candidates[test][0].grid == grid for run in trained)
            column.append(Candidate(grid, 0.0, evidence))
        columns.append(column)
    return columns


def by_one_solver(prediction: Prediction, solver: Literal["search", "network"]) -> Prediction:
    """The candidates that this solver gave, in the order of its own vote."""
    vote = f"{solver}_vote"
    columns = ([each for each in column if vote in each.evidence] for column in prediction.candidates)
    return Prediction([sorted(column, key=lambda each: -float(each.evidence[vote])) for column in columns])
