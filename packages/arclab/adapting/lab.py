"""Ask for adaptations, and get their predictions back."""

import gc
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from arc_tasks import Grid, Task
from arclab.execution.dispatch import Turn
from arclab.execution.job import Job
from arclab.execution.lab import BaseLab
from arclab.execution.store import Arrays
from arclab.methods.qwen import QwenLearner, QwenMethod, QwenRecords
from qwen_adapter import DEFAULT_MODEL, Prediction, Settings
from qwen_adapter.source import find_model


@dataclass(frozen=True)
class AdaptationSpec:
    task: Task
    model: str | Path = DEFAULT_MODEL
    settings: Settings = field(default_factory=Settings)


@dataclass(frozen=True, eq=False)
class AdaptedRun:
    spec: AdaptationSpec
    key: str
    losses: np.ndarray
    """Of each update."""
    prediction: Prediction
    _job: Job = field(repr=False)


class AdaptationLab(BaseLab):
    """A run store and its workers. Use it in a `with` block. It stores each run's LoRA too."""

    def run_all(self, specs: Iterable[AdaptationSpec]) -> list[AdaptedRun]:
        """The runs, in order. What is stored isn't computed again, and one that was stopped is continued."""
        specs, find, runs = list(specs), cache(find_model), []
        methods = (
            QwenMethod(**vars(s.settings), model=str(s.model), _source=find(s.model), _keeps_lora=True)
            for s in specs
        )
        results = self.finish(self.plan(zip(methods, (spec.task for spec in specs), strict=True)))
        for spec, [job] in zip(specs, (result.jobs for result in results), strict=True):
            prediction, losses = QwenRecords(job.method, job.task, self.store.run(job.key)).read()
            runs.append(AdaptedRun(spec, job.key, losses, prediction, job))
        return runs

    def rescore(self, runs: Sequence[AdaptedRun], grids: Sequence[Sequence[Grid]]) -> list[tuple[float, ...]]:
        """For each run and each of its test inputs, the score that it would give one more candidate.

        This is how a true answer's likelihood is measured: after the run, which never sees it.
        """
        asked = list(zip((run._job for run in runs), grids, strict=True))

        def score(place: int, turn: Turn) -> tuple[float, ...]:
            job, answers = asked[place]
            lora, device = (
                self.store.run(job.key).expect("lora"),
                self.workers.device_of(turn.place, job.device),
            )
            return turn.worker.call(_score, job, device, lora, answers)

        needs = [job.cost.memory for job, _ in asked]
        return self._call_each(
            score, self.workers.take(needs, self.workers.device(prefer_gpu=True)), len(asked)
        )


def _score(job: Job, device: str, lora: Arrays, grids: Sequence[Grid]) -> tuple[float, ...]:
    gc.collect()  # Lightning holds the last adaptation in reference cycles
    run = job.method.start(job.task, device)
    assert isinstance(run, QwenLearner)
    run.load(lora)
    return run.rescore(grids)
