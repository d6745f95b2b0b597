"""Ask for adaptations, and get their predictions back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from arc_tasks import Grid
from arclab.adapting.batch import adapt, in_worker, plan_all
from arclab.adapting.records import prediction_from_arrays
from arclab.adapting.spec import AdaptationSpec, Plan
from arclab.execution.compute import device_of, usable_gpus
from arclab.execution.dispatch import Turn
from arclab.execution.lab import BaseLab, last_reports
from qwen_adapter.prediction import Prediction


@dataclass(frozen=True, eq=False)
class AdaptedRun:
    spec: AdaptationSpec
    key: str
    losses: np.ndarray
    """Of each update."""
    prediction: Prediction
    _plan: Plan = field(repr=False)


class AdaptationLab(BaseLab):
    """A run store and its workers. Use it in a `with` block. It stores each run's LoRA too."""

    def run_all(self, specs: Iterable[AdaptationSpec]) -> list[AdaptedRun]:
        """The runs, in order. What is stored isn't computed again, and one that was stopped is continued."""
        plans = plan_all(self._runner, specs, keep_lora=True)
        last_reports(plans, adapt(self._runner, plans))
        records = (self._runner.store.shelf(plan.key).expect("prediction") for plan in plans)
        return [
            AdaptedRun(plan.spec, plan.key, record["losses"], prediction_from_arrays(record), plan)
            for plan, record in zip(plans, records, strict=True)
        ]

    def rescore(self, runs: Sequence[AdaptedRun], grids: Sequence[Sequence[Grid]]) -> list[tuple[float, ...]]:
        """For each run and each of its test inputs, the score that it would give one more candidate.

        This is how a true answer's likelihood is measured: after the run, which never sees it.
        """
        jobs = list(zip((run._plan for run in runs), grids, strict=True))
        gpus = usable_gpus(self._runner.compute, self._runner.machine)

        def score(place: int, turn: Turn) -> tuple[float, ...]:
            plan, answers = jobs[place]
            lora = self._runner.store.shelf(plan.key).expect("lora")
            device = device_of(turn.index, plan.device, len(gpus))
            return turn.worker.call(in_worker, "score", plan, device, lora, answers)

        return self._call_each(
            score, self._runner.workers([plan.memory for plan, _ in jobs], gpus), len(jobs)
        )
