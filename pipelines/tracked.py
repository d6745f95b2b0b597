"""The lab that a stage is given. It notes each run, to draw and log it once the tables are safe."""

import hashlib
import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from rich.progress import track

import arc_tasks
from arclab import Lab, Run, RunSpec
from arclab.tracking import Record, Tracker
from pipelines.measures import summarise
from pipelines.tables import Row

RUNS = Path("runs")
STORE = RUNS / "store"
PICTURES = RUNS / "pictures"

Item = TypeVar("Item")
Result = TypeVar("Result")


class TrackedLab:
    def __init__(self, lab: Lab, stage: str) -> None:
        self._lab, self._stage = lab, stage
        self._noted: list[tuple[Record, arc_tasks.Task, Sequence[arc_tasks.Attempts]]] = []

    def run_all(self, specs: Sequence[RunSpec], *, steps: int, sample_every: int | None = None) -> list[Run]:
        runs = self._lab.run_all(specs, steps=steps, sample_every=sample_every)
        for run in runs:
            task, history = run.spec.task, run.history
            config = {"task": task.id, **asdict(run.spec.settings), "steps": run.steps, "store_key": run.key}
            curves = {"loss": history.loss, "kl": history.kl, "reconstruction": history.reconstruction}
            summary = {name: value for name, value in summarise(run).items() if name not in config}
            self.track(task, run.solution.attempts, config=config, curves=curves, summary=summary)
        return runs

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return self._lab.map(function, list(items))

    def track(
        self,
        task: arc_tasks.Task,
        attempts: Sequence[arc_tasks.Attempts],
        *,
        config: Row,
        curves: Mapping[str, Sequence[float] | np.ndarray],
        summary: Row,
    ) -> None:
        """Notes a run that didn't come from `run_all`. Its config and its curves tell it from others."""
        identity: Any = [config, {name: np.asarray(curve).tolist() for name, curve in curves.items()}]
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        name = f"{task.id}-{key[:8]}"
        picture = PICTURES / self._stage / f"{name}.png"
        record = Record(key=key, name=name, config=config, curves=curves, summary=summary, picture=picture)
        self._noted.append((record, task, attempts))

    def publish(self) -> None:
        tracker = Tracker(RUNS, group=self._stage)
        for record, task, attempts in track(self._noted, "Drawing and logging", transient=True):
            if not record.picture.exists():
                arc_tasks.draw(task, attempts).savefig(png := io.BytesIO(), format="png", dpi=72)
                arc_tasks.write_atomically(record.picture, png.getvalue())
            tracker.log(record)
