"""The cellular automaton as a method, whose runs the lab stores. An edit to this file makes new ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arc_tasks import Answer, Candidate, Prediction, Task
from arc_tasks.settings import Count, Positive, checked
from arclab.execution.method import Cost, Learner, Method
from arclab.execution.records import Records
from arclab.execution.store import Arrays, from_json_array, json_array


class AutomatonRecords(Records["AutomatonMethod"]):
    def curves(self) -> Mapping[str, np.ndarray]:
        return {"loss": record["losses"]} if (record := self.folder.read("fit")) else {}

    def fitted_demonstrations(self) -> Answer:
        grids = from_json_array(self.folder.expect("fit")["demonstrations"])
        return tuple(tuple(map(tuple, grid)) for grid in grids)


@checked
class AutomatonMethod(Method):
    """A run takes seconds, so it is stored only at its end."""

    steps: Count = 400
    arm: str = "one_hot"
    learning_rate: Positive = 0.02

    answers_early = False
    records = AutomatonRecords

    def start(self, task: Task, device: str) -> Learner:
        return _Learner(self, task)

    def cost(self, task: Task) -> Cost:
        return Cost(0.005 + 1e-5 * task.cells, 10**9)

    def place(self, workers: Any) -> tuple[dict[str, Any], str]:
        return {}, "cpu"


class _Learner(Learner):
    def __init__(self, method: AutomatonMethod, task: Task) -> None:
        self.method, self.task = method, task

    def advance(self, steps: int, until: float) -> None:
        from grid_automaton import fit  # it imports torch, which only a worker should wait for

        self.fit, self.steps = fit(self.task, **self.method.settings()), self.method.steps

    def prediction(self) -> Prediction:
        return Prediction(tuple((Candidate(grid, 1.0),) for grid in self.fit.test_predictions))

    def records(self) -> Mapping[str, Arrays]:
        grids = json_array(self.fit.demonstration_predictions)
        return {"fit": {"losses": np.array(self.fit.losses), "demonstrations": grids}, **super().records()}
