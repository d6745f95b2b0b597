"""One method on one task: its key in the store, a turn at it, and what the worker does in that turn."""

import gc
import hashlib
import sys
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cloudpickle

from arc_tasks import Task, code
from arclab.execution.dispatch import Turn
from arclab.execution.lanes import current_lane
from arclab.execution.method import Cost, Learner, Method
from arclab.execution.records import Progress, Records, Save, check_answers
from arclab.execution.store import Arrays, Store, key_of

_WAIT_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Job:
    method: Method
    task: Task
    device: str = "cpu"
    """Its kind: cpu or cuda."""

    @cached_property
    def key(self) -> str:
        """Names the run's folder. Unedited code of arclab's own is no part of it, and neither is the id."""
        classes = [cls for cls in type(self.method).__mro__ if issubclass(cls, Method)]
        users = [_digest(cls) for cls in classes if not cls.__module__.startswith("arclab.")]
        sources = {"code": [self.edits, users]} if self.edits or users else {}
        return key_of({**self.method.identity(self.device), "task": self.task.digest, **sources})

    @cached_property
    def request(self) -> tuple[str, str]:
        """Equal for jobs that need be done only once. One run may be asked for at several lengths."""
        return self.key, repr(self.method)

    @cached_property
    def edits(self) -> dict[str, str]:
        return self.method.edits()

    @cached_property
    def cost(self) -> Cost:
        return self.method.cost(self.task)

    def records(self, store: Store) -> Records:
        return self.method.records(self.method, self.task, store.run(self.key))

    def __str__(self) -> str:
        return f"task {self.task.id!r}"


@dataclass(frozen=True)
class Advanced:
    """A job's news. The progress is the store's, which is ahead while a run's beginning is made again."""

    progress: Progress
    steps: int
    new_steps: int = 0
    seconds: float = 0.0

    def shares(self, job: Job, before: Progress) -> tuple[float, float]:
        """The share of the job's cost that is over, and the share that this turn worked for."""
        length = job.method.steps or 1
        done, worked = self.steps / length, self.new_steps / length
        if self.progress.work is not None:  # its steps differ in cost, and it may skip some
            whole = job.cost.work * length
            done, worked = self.progress.work / whole, max(self.progress.work - (before.work or 0), 0) / whole
        return 1 if self.progress.finished else min(done, 1), worked


def take_turn(job: Job, turn: Turn, store: Store, device: str) -> bool:
    """Trains and saves until the job is finished or the turn is over. Returns whether it is finished."""
    records, method = job.records(store), job.method
    with records.folder.locked() as is_ours:
        if not is_ours:  # another command has the run, and will leave its records here
            time.sleep(_WAIT_SECONDS)
            return False
        if (progress := records.progress()).finished:
            turn.report(Advanced(progress, progress.steps))
            return True
        steps, state = records.resume()
        left = turn.seconds if method.answers_early else float("inf")
        while True:
            began, limits = time.monotonic(), (records.next_stop(steps), min(left, method.save_seconds))
            save = turn.worker.call(advance, job, device, steps, None, *limits)
            save = save or turn.worker.call(advance, job, device, steps, state or {}, *limits)
            assert save
            _note_cost(job, records, save, steps)
            records.write(save, steps)
            progress, seconds = records.progress(), time.monotonic() - began
            turn.report(Advanced(progress, save.steps, max(save.steps - steps, 0), seconds))
            if save.steps == steps == method.steps and not progress.finished:
                raise OSError(f"{records.folder.path}: the run has ended, but its records don't show it")
            steps, state, left = save.steps, save.state, left - seconds
            # A run with no state keeps its worker, or each turn would start it again.
            if progress.finished or (left <= 0 and state is not None):
                return progress.finished


def _note_cost(job: Job, records: Records, save: Save, start: int) -> None:
    about = records.folder.about()
    records.folder.write_about(
        {"task": job.task.id, "method": job.method.name(), "settings": job.method.changes()}
        | {"steps_made": about.get("steps_made", 0) + max(save.steps - start, 0)}
        | {"cpu_seconds": about.get("cpu_seconds", 0) + save.cpu_seconds}
    )


_live: dict[int | None, dict[tuple[object, ...], Learner]] = {}
"""In a worker: each lane's last run, by request, device and steps. Going on with it needs no state."""


def advance(
    job: Job, device: str, start: int, state: Arrays | None, stop: int, seconds: float
) -> Save | None:
    """Runs in the worker. Gives None if it needs the state and wasn't sent it. An empty one starts anew."""
    live = _live.setdefault(current_lane(), {})
    clock = time.process_time if current_lane() is None else time.thread_time
    if (run := live.pop((job.request, device, start), None)) is None:
        if start and state is None:
            return None
        if job.method.edits() != job.edits:
            raise RuntimeError("the worker's source code isn't the command's; was it edited meanwhile?")
        live.clear()
        gc.collect()  # Lightning holds a run in reference cycles, and the collector can't see its size
        if current_lane() is None:  # or the other lanes' runs would never be freed
            gc.freeze()  # what is left is there to stay, so the next collection needn't walk through it
        run = job.method.start(job.task, device)
        if state:
            run.steps = start
            run.load(state)
    began = clock()
    run.advance(stop, time.monotonic() + seconds)
    save = Save(run.steps, run.records(), run.state(), clock() - began)
    check_answers(save, job.task)
    if run.steps < job.method.steps:
        live[job.request, device, run.steps] = run
    return save


def _digest(cls: type) -> str:
    """Of the class's file. A class from a notebook has none, so its runs are reused only in that session."""
    file = Path(getattr(sys.modules.get(cls.__module__), "__file__", None) or "")
    return (
        code.digest(file.resolve()) if file.is_file() else hashlib.sha256(cloudpickle.dumps(cls)).hexdigest()
    )
