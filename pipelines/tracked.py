"""The lab that a stage is given. It notes each run, to draw and log it once the tables are safe."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from rich.progress import track

import arc_tasks
from arclab import Compute, Lab, RunSpec
from arclab.methods import CompressARCMethod
from arclab.tracking import Record, Tracker
from pipelines import checkout
from pipelines.compressarc.measures import summarise
from pipelines.tables import Row, write_picture


class TrackedLab(Lab):
    def __init__(self, compute: Compute, *, upload: bool = False) -> None:
        self.folder = checkout.store(on_cluster=compute.scheduler is not None)
        checkout.use_own_kernels()
        super().__init__(self.folder, compute)
        self._upload, self._noted = upload, list[Any]()

    def run_all(self, specs: Iterable[RunSpec], **changes: Any) -> list[Any]:
        for run in (runs := super().run_all(specs, **changes)):
            if isinstance(run.spec.settings, CompressARCMethod):
                task, history = run.spec.task, run.history
                config = {"task": task.id, **run.spec.settings.settings(), "store_key": run.key}
                curves = {"loss": history.loss, "kl": history.kl, "reconstruction": history.reconstruction}
                summary = {name: value for name, value in summarise(run).items() if name not in config}
                config.pop("sample_every")  # it is the same run, however often it was sampled
                self.track(task, run.solution.attempts, config=config, curves=curves, summary=summary)
        return runs

    def track(
        self,
        task: arc_tasks.Task | None,
        attempts: Sequence[arc_tasks.Attempts],
        *,
        config: Row,
        curves: Mapping[str, Sequence[float] | np.ndarray],
        summary: Row,
    ) -> None:
        """`run_all` does this for CompressARC. Its config and its curves tell a run from others."""
        identity: Any = [config, {name: np.asarray(curve).tolist() for name, curve in curves.items()}]
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        self._noted.append((task, attempts, key, {"config": config, "curves": curves, "summary": summary}))

    def publish(self, stage: str) -> None:
        runs = checkout.runs_folder()
        tracker, noted, self._noted = Tracker(runs, group=stage, upload=self._upload), self._noted, []
        for task, attempts, key, content in track(noted, "Drawing and logging", transient=True):
            name = f"{task.id if task else stage}-{key[:8]}"
            pictures = {"picture": runs / "pictures" / stage / f"{name}.png"} if task else {}
            if task and not pictures["picture"].exists():
                write_picture(pictures["picture"], arc_tasks.draw(task, attempts), dpi=72)
            tracker.log(Record(key=key, name=name, pictures=pictures, **content))
