"""The conditioned solver as a method. It is placed and costed as CompressARC is.

Beside its states and answers, a run keeps its longest `history`, with the wrong cells at each check.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from arc_tasks import Prediction, Task
from arclab.execution.details import Details
from arclab.execution.method import Cost, Learner
from arclab.execution.records import Progress, Records, Save
from arclab.execution.store import Arrays
from arclab.methods.network import NetworkMethod
from arclab.methods.network_details import network_details
from compressarc import History, Solution, conditioned, is_all_black
from compressarc.conditioned.vote import CHECK_EVERY, weigh
from compressarc.settings import NUMERICS


class ConditionedRecords(Records):
    def progress(self) -> Progress:
        progress = super().progress()
        return replace(progress, status="done") if progress.prediction.evidence.get("settled") else progress

    def write(self, save: Save, start: int) -> None:
        records, stored = dict(save.records), self.folder.read("history")
        if stored and len(stored["kl"]) > save.steps:
            del records["history"]
        super().write(replace(save, records=records), start)

    def details(self) -> Details:
        if not (record := self.folder.read("history")):
            return super().details()
        history, wrong = History.from_arrays(record).until(self.progress().steps), record["wrong_cells"]
        return network_details(
            self,
            history,
            lambda n: weigh(self.task, history.until(n), wrong, self.method),
            {"Wrong cells in the demonstrations": {"all": wrong.sum(1).repeat(CHECK_EVERY)[: len(history)]}},
        )


@dataclass(frozen=True, kw_only=True)
class ConditionedMethod(conditioned.Settings, NetworkMethod):
    """Has the fields of `compressarc.conditioned.Settings`."""

    steps: int = conditioned.STEPS

    settings_type: ClassVar[Any] = conditioned.Settings
    records: ClassVar[Any] = ConditionedRecords

    def cost(self, task: Task) -> Cost:
        """Choosing the planes would slow the planning of a batch, and they add next to nothing to a step."""
        step = NetworkMethod.cost(replace(self, overlays=False, attributes=False), task)
        return replace(step, work=step.work * (1 + 1 / (3 * CHECK_EVERY)))  # a check is a third of a step

    def identity(self, device: str) -> dict[str, Any]:
        return super().identity(device) | {"numerics": [NUMERICS, conditioned.NUMERICS]}

    def start(self, task: Task, device: str) -> Learner:
        return _BlackLearner(task) if is_all_black(task) else _ConditionedLearner(self, task, device)


class _ConditionedLearner(Learner):
    def __init__(self, method: ConditionedMethod, task: Task, device: str) -> None:
        self.training = conditioned.Training(
            task, method.model_settings, backend=method.backend, device=device
        )

    def advance(self, steps: int, until: float) -> None:
        """A run that has diverged keeps the answer that it had. One that has settled ends early."""
        self.training.advance(steps, until=until)
        self.steps = steps if self.training.history.diverged else self.training.updates

    def prediction(self) -> Prediction:
        return self.training.prediction

    def records(self) -> Mapping[str, Arrays]:
        checks = {"wrong_cells": np.array(self.training.module.wrong_cells)}
        return {"history": self.training.history.to_arrays() | checks, **super().records()}

    def state(self) -> Arrays:
        return {name: value.numpy() for name, value in self.training.state_dict().items()}

    def load(self, state: Arrays) -> None:
        import torch

        self.training.load_state_dict({name: torch.tensor(array) for name, array in state.items()})


class _BlackLearner(Learner):
    def __init__(self, task: Task) -> None:
        self.solution = Solution.blank(task)

    def step(self) -> None:
        """There is nothing to learn."""

    def prediction(self) -> Prediction:
        return self.solution.prediction
