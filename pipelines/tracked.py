"""The lab that a stage is given. It notes each run, to draw and log it once the tables are safe."""

import hashlib
import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from rich.progress import track

import arc_tasks
from arclab import Compute, Lab, Run, RunSpec
from arclab.adapting import AdaptationLab
from arclab.execution.workers import Workers
from arclab.tracking import Record, Tracker
from pipelines.measures import summarise
from pipelines.tables import RUNS, Row

STORE = RUNS / "store"
PICTURES = RUNS / "pictures"

Item = TypeVar("Item")
Result = TypeVar("Result")


class TrackedLab:
    """Use it in a `with` block. Each method's lab is opened when it is first asked for."""

    def __init__(self, stage: str, compute: Compute) -> None:
        self._stage, self._compute, self._open = stage, compute, ExitStack()
        self._noted: list[tuple[Record, arc_tasks.Task | None, Sequence[arc_tasks.Attempts]]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @cached_property
    def compressing(self) -> Lab:
        return self._open.enter_context(Lab(STORE, self._compute))

    @cached_property
    def adapting(self) -> AdaptationLab:
        return self._open.enter_context(AdaptationLab(STORE, self._compute))

    def devices(self) -> tuple[str, int]:
        """The kind and the number of this machine's devices, for one model that is trained on them all."""
        here = Workers(self._compute)
        return ("cuda", len(here.gpus)) if here.gpus else ("cpu", self._compute.jobs or here.machine.cores)

    def run_all(self, specs: Sequence[RunSpec], *, steps: int, sample_every: int | None = None) -> list[Run]:
        runs = self.compressing.run_all(specs, steps=steps, sample_every=sample_every)
        for run in runs:
            task, history = run.spec.task, run.history
            config = {"task": task.id, **asdict(run.spec.settings), "steps": run.steps, "store_key": run.key}
            curves = {"loss": history.loss, "kl": history.kl, "reconstruction": history.reconstruction}
            summary = {name: value for name, value in summarise(run).items() if name not in config}
            self.track(task, run.solution.attempts, config=config, curves=curves, summary=summary)
        return runs

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return self.compressing.map(function, list(items))

    def track(
        self,
        task: arc_tasks.Task | None,
        attempts: Sequence[arc_tasks.Attempts],
        *,
        config: Row,
        curves: Mapping[str, Sequence[float] | np.ndarray],
        summary: Row,
    ) -> None:
        """Notes a run that didn't come from `run_all`. Its config and its curves tell it from others."""
        identity: Any = [config, {name: np.asarray(curve).tolist() for name, curve in curves.items()}]
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        name = f"{task.id if task else self._stage}-{key[:8]}"
        pictures = {"picture": PICTURES / self._stage / f"{name}.png"} if task else {}
        record = Record(key=key, name=name, config=config, curves=curves, summary=summary, pictures=pictures)
        self._noted.append((record, task, attempts))

    def publish(self) -> None:
        tracker = Tracker(RUNS, group=self._stage)
        for record, task, attempts in track(self._noted, "Drawing and logging", transient=True):
            if task and not (picture := record.pictures["picture"]).exists():
                arc_tasks.draw(task, attempts).savefig(png := io.BytesIO(), format="png", dpi=72)
                arc_tasks.write_atomically(picture, png.getvalue())
            tracker.log(record)
