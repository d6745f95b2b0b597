"""A run store and its workers: plans any method's jobs, and runs them."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from arc_tasks import InputError, Prediction, Task
from arclab.execution.cluster import Cluster
from arclab.execution.dispatch import Dispatcher, Event, Failed, Reported, Tick, Turn
from arclab.execution.job import Advanced, Job, take_turn
from arclab.execution.machine import Compute, check_count
from arclab.execution.method import Method
from arclab.execution.progress import BatchProgress
from arclab.execution.records import Progress
from arclab.execution.result import Result
from arclab.execution.scheduling import Entry, Scheduler, equal_shares
from arclab.execution.store import Store
from arclab.execution.workers import Worker, Workers

Item = TypeVar("Item")
Value = TypeVar("Value")

_CALL_BYTES = 1_000_000_000
"""The memory allowed for one call of `map`, whose real need isn't known."""


class RunsFailed(RuntimeError):
    """Some of a batch failed, and the rest finished. `errors` has each exception, by place in the batch."""

    def __init__(self, message: str, errors: dict[int, Exception] | None = None) -> None:
        super().__init__(message)
        self.errors = errors or {}


class BaseLab:
    """Use it in a `with` block. Workers start when there is work for them, and end with the block."""

    def __init__(self, store_folder: str | Path, compute: Compute | None = None) -> None:
        self.store = Store(store_folder)
        self.workers = Cluster(compute) if compute and compute.scheduler else Workers(compute or Compute())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.close()

    def solve(
        self, method: Method, tasks: Iterable[Task], *, seeds: int = 1, time_limit: float = math.inf
    ) -> list[Result]:
        """A result for each task, in order. If some fail, the others finish and `RunsFailed` is raised."""
        deadline = time.monotonic() + time_limit
        return self.finish(self.plan(((method, task) for task in tasks), seeds=seeds), deadline)

    def plan(self, pairs: Iterable[tuple[Method, Task]], *, seeds: int = 1) -> list[Result]:
        """As `stored`, and refuses whatever can't run."""
        results, to_do = self.stored(pairs, seeds=seeds), defaultdict(list)
        for result in (result for result in results if not result.finished):
            to_do[repr(replace(result.jobs[0].method, seed=0))].append(result.jobs[0])
        for jobs in to_do.values():
            jobs[0].method.check_batch([job.task for job in jobs], self.workers, jobs[0].device)
        return results

    def stored(self, pairs: Iterable[tuple[Method, Task]], *, seeds: int = 1) -> list[Result]:
        """Each pair's result as the store has it. It starts no run, and writes nothing."""
        check_count("seeds", seeds)
        placed: dict[str, tuple[Method, str]] = {}
        results = []
        for method, task in pairs:
            if (name := repr(replace(method, seed=0))) not in placed:
                placed[name] = method.place(self.workers)
            settled, device = placed[name]
            jobs = [Job(replace(settled, seed=method.seed + n), task, device) for n in range(seeds)]
            results.append(Result(task, jobs, [self._progress(job) for job in jobs]))
        if edited := sorted({part for method, _ in placed.values() for part in Method.edits(method)}):
            logging.getLogger("arclab").warning(
                "the source is edited (%s), so the edited code runs, and only its own stored runs are reused",
                ", ".join(edited[:3]) + ", ..." * (len(edited) > 3),
            )
        return results

    def run(
        self,
        results: Sequence[Result],
        *,
        deadline: float = math.inf,
        watch: Callable[[Sequence[Result]], None] = lambda changed: None,
        scheduler: Scheduler | None = None,
    ) -> None:
        """Keeps planned results up to date until they are finished, or until a monotonic deadline.

        `watch` is shown the results that have changed, or none in a quiet moment. A failure is left in
        its result. The scheduler is by default the method's own.
        """
        self.store.create()
        owners, entries = defaultdict(list), {}  # tasks with the same grids share their runs
        for result in results:
            for n, (job, stored) in enumerate(zip(result.jobs, result.runs, strict=True)):
                if not stored.finished:
                    owners[job.request].append((result, n))
                    entries[job.request] = Entry(
                        job, job.cost.work * job.method.steps, latest=Advanced(stored, 0)
                    )

        def work(job: Job, turn: Turn) -> bool:
            if lack := self.workers.lack_of_memory(job.cost.memory_of(job.device), job.device):
                raise InputError(f"it {lack}")
            return take_turn(job, turn, self.store, self.workers.device_of(turn.place, job.device))

        def take(event: Event) -> None:
            match event:
                case Reported(job, Advanced(progress, _, _, seconds) as news):
                    [(result, n), *_] = owners[job.request]
                    done, worked = news.shares(job, before=result.runs[n])
                    bar.update(job.request, done, worked=worked, took=seconds, finished=progress.finished)
                    for result, n in owners[job.request]:
                        result.runs[n] = progress
                case Failed(job, error):
                    bar.update(job.request, 1, finished=True)
                    for result, _ in owners[job.request]:
                        result.error = error
            watch([] if isinstance(event, Tick) else [result for result, _ in owners[event.item.request]])
            bar.show()

        jobs = [entry.item for entry in entries.values()]
        own = {type(job.method).scheduler for job in jobs}
        scheduler = scheduler or (own.pop() if len(own) == 1 else equal_shares)
        workers = self._workers_for(jobs) if jobs else []
        try:
            with BatchProgress({key: e.work for key, e in entries.items()}, "runs", deadline=deadline) as bar:
                Dispatcher(work, workers, take, scheduler).run(list(entries.values()), deadline)
        finally:
            for result in results:
                result.cpu_seconds = self._cpu_seconds(result)

    def finish(self, results: list[Result], deadline: float = math.inf) -> list[Result]:
        """Runs them, and then raises if any failed."""
        self.run(results, deadline=deadline)
        errors = {place: result.error for place, result in enumerate(results) if result.error}
        _raise_failures(errors, [f"task {result.task.id!r}" for result in results])
        return results

    def map(self, function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
        """`function` of each item, in order, from the same workers. The results aren't stored."""
        inputs = list(items)
        workers = self.workers.take([_CALL_BYTES] * len(inputs))
        return self._call_each(lambda i, turn: turn.worker.call(function, inputs[i]), workers, len(inputs))

    def _workers_for(self, jobs: Sequence[Job]) -> Sequence[Worker]:
        device = "cuda" if any(job.device == "cuda" for job in jobs) else "cpu"
        on_device = [job.cost.memory_of(device) for job in jobs]
        if all(job.method.shares_process() for job in jobs):
            return self.workers.take_lanes(on_device, device)
        return self.workers.take([job.cost.memory for job in jobs], device, on_device)

    def _call_each(
        self, call: Callable[[int, Turn], Value], workers: Sequence[Worker], count: int
    ) -> list[Value]:
        values: dict[int, Any] = {}
        errors: dict[int, Exception] = {}

        def work(place: int, turn: Turn) -> bool:
            values[place] = call(place, turn)
            turn.report(place)
            return True

        def take(event: Event) -> None:
            if isinstance(event, Failed):
                errors[event.item] = event.error
            elif isinstance(event, Reported):
                bar.update(event.item, 1, worked=1, finished=True)
            bar.show()

        with BatchProgress(dict.fromkeys(range(count), 1), "calls") as bar:
            Dispatcher(work, workers, take).run([Entry(place) for place in range(count)])
        _raise_failures(errors, [f"item {place}" for place in range(count)])
        return [values[place] for place in range(count)]

    def _progress(self, job: Job) -> Progress:
        with suppress(OSError):  # the job's own turn will meet it, and fail alone
            return job.records(self.store).progress()
        return Progress(0, "not started", Prediction.blank(job.task))

    def _cpu_seconds(self, result: Result) -> float | None:
        total = 0.0
        for job, run in zip(result.jobs, result.runs, strict=True):
            about = self.store.run(job.key).about()
            if run.steps and not about.get("steps_made"):
                return None
            total += run.steps and about["cpu_seconds"] * run.steps / about["steps_made"]
        return total


def _raise_failures(errors: dict[int, Exception], names: Sequence[str]) -> None:
    if errors:
        lines = [f"{names[i]}: {type(error).__name__}: {error}" for i, error in sorted(errors.items())]
        message = "\n  ".join([f"{len(errors)} of {len(names)} failed, and the others finished:", *lines])
        raise RunsFailed(message, errors) from errors[min(errors)]
