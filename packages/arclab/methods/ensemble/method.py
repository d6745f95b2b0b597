"""The ensemble as a method. Beside its states and answers, a run keeps the search's best `programs`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from arc_tasks import Prediction, Task
from arclab.execution.details import Details
from arclab.execution.method import Cost, Learner, Method
from arclab.execution.records import Progress, Records
from arclab.execution.scheduling import Entry, equal_shares
from arclab.execution.workers import Workers
from arclab.methods.conditioned import ConditionedMethod
from arclab.methods.ensemble.chance import ranked
from arclab.methods.ensemble.run import ROUNDS, SEARCHES, EnsembleRun
from arclab.methods.search import SearchMethod, SearchRecords
from compressarc import Backend, conditioned, is_all_black

NUMERICS = 1
"""Raised whenever the same solvers and settings come to give other candidates or evidence."""

_MOST_RUNS = 4
"""Full runs at effort 1. A small task could afford many more, which would add little."""


class EnsembleRecords(Records):
    """Chances are worked out on reading, so a new fit needs no new runs."""

    def progress(self) -> Progress:
        progress = super().progress()
        work = self.work(progress.steps, progress.prediction)
        return replace(progress, prediction=ranked(progress.prediction), work=work)

    def predictions(self) -> dict[int, Prediction]:
        return {steps: ranked(each) for steps, each in super().predictions().items()}

    def work(self, steps: int, prediction: Prediction) -> float:
        return sum(float(prediction.evidence.get(part, 0)) for part in ("search work", "network work"))

    def details(self) -> Details:
        searched = SearchRecords(self.method, self.task, self.folder).details()
        return replace(searched, answers=super().details().answers)


def cheap_answers_first(waiting: Sequence[Entry], workers: int, seconds: float) -> tuple[Entry, float]:
    """Every task has each search before any has the next step.

    Under a time limit, each round of training then goes to the task with most to gain: a low chance so far,
    and few rounds behind it.
    """
    behind = min(waiting, key=lambda entry: (entry.latest.progress.steps, entry.work))
    if behind.latest.progress.steps < len(SEARCHES):
        return behind, 0
    if seconds == math.inf:
        return equal_shares(waiting, workers, seconds)

    def to_gain(entry: Entry) -> float:
        progress = entry.latest.progress
        return (1 - progress.prediction.evidence["chance"]) / (1 + progress.steps - len(SEARCHES))

    return max(waiting, key=to_gain), 0


@dataclass(frozen=True, kw_only=True)
class EnsembleMethod(Method):
    effort: float = 1.0
    """It multiplies both budgets."""
    search_effort: float = 2.0
    network_work: float = 80.0
    """The most that a task's conditioned runs get, in about core-seconds."""
    hints: int = 0
    """How many of the search's planes the network is given. With any, it is also given the search's sizes."""
    by_evidence: bool = True
    """Train less where the search has a short exact program, and stop at a run that has settled."""
    primitives: tuple[str, ...] = ()
    backend: Backend = "auto"
    steps: int = field(default=len(SEARCHES) + ROUNDS, init=False)

    packages = (*SearchMethod.packages, *ConditionedMethod.packages)
    records: ClassVar[Any] = EnsembleRecords
    scheduler = staticmethod(cheap_answers_first)
    weight_name = "chance"

    def __post_init__(self) -> None:
        for name in ("effort", "search_effort"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} must be a positive number, not {getattr(self, name)}")
        for name in ("network_work", "hints"):
            if not 0 <= getattr(self, name) < math.inf:
                raise ValueError(f"{name} must be 0 or more, not {getattr(self, name)}")
        _ = self.search, self.network  # each checks its own settings

    @property
    def search(self) -> SearchMethod:
        return SearchMethod(effort=self.effort * self.search_effort, primitives=self.primitives)

    @property
    def network(self) -> ConditionedMethod:
        return ConditionedMethod(seed=self.seed, backend=self.backend)

    def training_steps(self, step_work: float, share: float = 1) -> int:
        """What a share of the networks' budget buys. It is 0 if a run wouldn't get past its early steps."""
        most = conditioned.STEPS * math.ceil(_MOST_RUNS * self.effort)
        steps = int(share * min(self.effort * self.network_work / step_work, most))
        return steps if steps > ConditionedMethod.early_steps else 0

    def start(self, task: Task, device: str) -> Learner:
        return EnsembleRun(replace(self, network_work=0) if is_all_black(task) else self, task, device)

    def cost(self, task: Task) -> Cost:
        """With the networks' whole budget, which only the search can show to be needless."""
        search, step = self.search.cost(task), self.network.cost(task)
        steps = self.training_steps(step.work)
        memory = max(search.memory, step.memory if steps else 0)
        return Cost((search.work + steps * step.work) / self.steps, memory)

    def place(self, workers: Workers) -> tuple[Self, str]:
        (search, _), (network, device) = self.search.place(workers), self.network.place(workers)
        return replace(self, primitives=search.primitives, backend=network.backend), device

    def identity(self, device: str) -> dict[str, Any]:
        return {
            "method": self.name(),
            "numerics": NUMERICS,
            "search": self.search.identity(device),
            "network": self.network.identity(device),
            "settings": [float(self.effort), float(self.network_work), self.hints, self.by_evidence],
        }

    def edits(self) -> dict[str, str]:
        return self.search.edits() | self.network.edits()
