"""The ensemble as a method. Beside its states and answers, a run keeps the search's best `programs`."""

import math
from collections.abc import Sequence
from dataclasses import field, replace
from typing import Any

from arc_tasks import Prediction, Task
from arc_tasks.settings import checked
from arclab.execution.details import Details
from arclab.execution.method import Cost, Learner
from arclab.execution.records import Records
from arclab.execution.scheduling import Entry, equal_shares
from arclab.execution.store import Arrays
from arclab.execution.workers import Workers
from arclab.methods.conditioned import ConditionedMethod
from arclab.methods.ensemble import chance
from arclab.methods.ensemble.run import ROUNDS, SEARCHES, EnsembleRun
from arclab.methods.ensemble.settings import Settings
from arclab.methods.search import SearchMethod, SearchRecords
from compressarc import is_all_black

NUMERICS = 3
"""Raised whenever the same solvers and settings come to give other candidates or evidence."""


class EnsembleRecords(Records["EnsembleMethod"]):
    def answer(self, record: Arrays) -> Prediction:
        return chance.ranked(super().answer(record))

    def work(self, steps: int, prediction: Prediction) -> float:
        return sum(float(prediction.evidence.get(part, 0)) for part in ("search work", "network work"))

    def details(self) -> Details:
        traced = SearchRecords(self.spec, self.folder).details(prediction := self.run().prediction)
        return (
            replace(traced, answers=super().details().answers)
            if prediction.evidence.get("network work")
            else traced
        )


def cheap_answers_first(waiting: Sequence[Entry], workers: int, seconds: float) -> tuple[Entry, float]:
    """Every task has each search before any has the next step.

    Under a time limit, each round of training then goes to the task with most to gain: a low chance so far,
    and few rounds behind it.
    """
    behind = min(waiting, key=lambda entry: (entry.latest.steps, entry.work))
    if behind.latest.steps < len(SEARCHES):
        return behind, 0
    if seconds == math.inf:
        return equal_shares(waiting, workers, seconds)

    def to_gain(entry: Entry) -> float:
        return (1 - entry.latest.prediction.evidence["chance"]) / (1 + entry.latest.steps - len(SEARCHES))

    return max(waiting, key=to_gain), 0


@checked
class EnsembleMethod(Settings):
    steps: int = field(default=len(SEARCHES) + ROUNDS, init=False)

    version = (NUMERICS, *SearchMethod.version, *ConditionedMethod.version)
    records = EnsembleRecords
    scheduler = staticmethod(cheap_answers_first)
    weight_name = "chance"

    def start(self, task: Task, device: str) -> Learner:
        return EnsembleRun(replace(self, network_work=0) if is_all_black(task) else self, task, device)

    def cost(self, task: Task) -> Cost:
        """With the networks' whole budget, which only the search can show to be needless."""
        search, step = self.search.cost(task), self.network.cost(task)
        steps = self.training_steps(step.work)
        memory = max(search.memory, step.memory if steps else 0)
        return Cost((search.work + steps * step.work) / self.steps, memory)

    def place(self, workers: Workers) -> tuple[dict[str, Any], str]:
        (search, _), (network, device) = self.search.place(workers), self.network.place(workers)
        return search | {"backend": network["backend"]}, device

    def identity(self) -> dict[str, Any]:
        parts = {"primitives": self.search.identity(), "network": self.network.identity()}
        return super().identity() | parts | {"weights": chance.fitted()}
