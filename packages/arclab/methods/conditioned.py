"""The conditioned solver as a method. Beside its states and answers, a run keeps its longest `history`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from arc_tasks import Prediction, Task
from arc_tasks.settings import Count, checked
from arclab.execution.details import Details
from arclab.execution.method import Cost, Learner
from arclab.execution.records import Run
from arclab.execution.store import Arrays
from arclab.methods import choice
from arclab.methods.network import NetworkLearner, NetworkMethod
from arclab.methods.network_details import NO_HISTORY, NetworkRecords, network_details
from compressarc import History, conditioned, is_all_black
from compressarc.conditioned.vote import CHECK_EVERY, leaders
from compressarc.settings import NUMERICS

FIT = Path(__file__).with_name("conditioned.json")
"""A copy of the study's `results/conditioned/weights.json`."""


class ConditionedRecords(NetworkRecords):
    def run(self) -> Run:
        if is_all_black(self.task):
            return self.at(0, "all black", conditioned.blank(self.task, self.method))
        run = super().run()
        run = replace(run, status="done") if run.prediction.evidence.get("settled") else run
        is_usual = self.method.name() == "conditioned" and self.method.changes().keys() <= {"seed", "backend"}
        if not (run.finished and is_usual):
            return run  # the chances are fitted only for whole runs on the default settings
        evidence = {**run.prediction.evidence, **chances(run.prediction, json.loads(FIT.read_bytes()))}
        return replace(run, prediction=replace(run.prediction, evidence=evidence))

    def write(self, name: str, record: Arrays) -> None:
        if not (
            name == "history" and (stored := self.folder.read(name)) and len(stored["kl"]) > len(record["kl"])
        ):
            super().write(name, record)

    def history(self) -> History:
        record = self.folder.read("history")
        return History.from_arrays(record).until(self.run().steps) if record else NO_HISTORY

    def details(self) -> Details:
        if not (history := self.history()):
            return super().details()
        wrong = self.folder.expect("history")["wrong_cells"].sum(1).repeat(CHECK_EVERY)[: len(history)]
        charts = {"Wrong cells in the demonstrations": {"all": wrong}}
        return network_details(self, history, leaders(history, self.method), charts)


def chances(prediction: Prediction, weights: choice.Weights) -> dict[str, float]:
    return choice.attempt_chances(
        choice.chances(column, weights, features).tolist() for column in evidence_of(prediction)
    )


def evidence_of(prediction: Prediction) -> list[choice.Column]:
    """Of the attempts at each test input."""
    return [
        [{"vote": each.weight, **each.evidence} for each in ranked[:2]] for ranked in prediction.candidates
    ]


def features(column: choice.Column) -> list[choice.Weights]:
    return [
        {
            "constant": 1,
            "vote": choice.log_vote(each["vote"]),
            "demonstrations right": each.get("demonstrations_right", 0),
        }
        for each in column
    ]


@checked
class ConditionedMethod(conditioned.Settings, NetworkMethod):
    """Has the fields of `compressarc.conditioned.Settings`."""

    steps: Count = conditioned.STEPS

    version = (NUMERICS, conditioned.NUMERICS)
    settings_type = conditioned.Settings
    records = ConditionedRecords

    def cost(self, task: Task) -> Cost:
        """Choosing the planes would slow the planning of a batch, and they add next to nothing to a step."""
        step = NetworkMethod.cost(replace(self, overlays=False, attributes=False), task)
        return replace(step, work=step.work * (1 + 1 / (3 * CHECK_EVERY)))  # a check is a third of a step

    def start(self, task: Task, device: str) -> Learner:
        return _Learner(conditioned.Training(task, self.model_settings, backend=self.backend, device=device))


class _Learner(NetworkLearner):
    def advance(self, steps: int, until: float) -> None:
        """A run that has diverged keeps the answer that it had. One that has settled ends early."""
        self.training.advance(steps, until=until, threads=self.threads)
        self.steps = steps if self.training.history.diverged else self.training.updates

    def prediction(self) -> Prediction:
        return self.training.prediction

    def records(self) -> Mapping[str, Arrays]:
        checks = {"wrong_cells": np.array(self.training.module.wrong_cells)}
        return {"history": self.training.history.to_arrays() | checks, **super().records()}
