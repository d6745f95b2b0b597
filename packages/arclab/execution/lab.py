"""A run store and its workers: plans any method's runs, and makes them."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from arc_tasks import InputError, Prediction, Task
from arclab.execution.dispatch import Calls, Dispatcher
from arclab.execution.method import Method
from arclab.execution.migration import earlier, migrated
from arclab.execution.progress import progress_bar
from arclab.execution.records import Records, Run
from arclab.execution.result import Result
from arclab.execution.scheduling import Entry, equal_shares
from arclab.execution.spec import RunSpec
from arclab.execution.store import Store
from arclab.execution.training import train
from arclab.execution.workers import Cluster, Compute, Workers

Item = TypeVar("Item")
Value = TypeVar("Value")


class RunsFailed(RuntimeError):
    """Some of a batch failed, and the rest finished. `errors` has each exception, by place in the batch."""

    def __init__(self, message: str, errors: Mapping[int, BaseException] | None = None) -> None:
        super().__init__(message)
        self.errors = errors or {}


class Lab:
    """Use it in a `with` block. Workers start when there is work for them, and end with the block."""

    shows_earlier_versions = False
    """For a lab that only reads: where a run is missing, that of an earlier version stands in."""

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
        if not time_limit > 0:
            raise InputError(f"time_limit must be a positive number of seconds, not {time_limit!r}")
        deadline = time.monotonic() + time_limit
        return self.finish(self.plan((RunSpec(task, method) for task in tasks), seeds=seeds), deadline)

    def run_all(self, specs: Iterable[RunSpec], **changes: Any) -> list[Any]:
        """Each spec's `Run`, with all that its method keeps. `changes` are settings, such as `steps`."""
        results = self.plan((RunSpec(spec.task, spec.settings, **changes) for spec in specs), weights=True)
        return [self.records(result.runs[0].spec).whole() for result in self.finish(results, weights=True)]

    def map(
        self, function: Callable[[Item], Value], items: Iterable[Item], *, memory: int = 10**9
    ) -> list[Value]:
        """`function` of each item, in order, from workers with `memory` bytes each. Nothing is stored.

        An item that is a `Run` gets the memory and the kind of device that its run had.
        """
        calls = list(items)
        entries = [Entry(place) for place in range(len(calls))]
        specs = [item.spec for item in calls if isinstance(item, Run)]
        workers = self._workers_for(specs) if specs else self.workers.take([memory] * len(calls))

        def work(entry: Entry, place: int, _: float) -> Calls:
            item: Any = calls[entry.item]
            if isinstance(item, Run):
                item = replace(item, placed_on=self.workers.device_of(place, item.spec.device))
            entry.latest = yield partial(function, item)
            return True

        def watch(_: Entry | None) -> None:
            show(done := sum(entry.turns for entry in entries), len(entries) - done, done)

        with progress_bar(len(calls), len(calls), math.inf) as show:
            Dispatcher(work, workers, watch).run(entries)
        _raise_failures([(f"item {entry.item}", entry.error) for entry in entries])
        return [entry.latest for entry in entries]

    def records(self, spec: RunSpec, *, weights: bool = False) -> Records:
        folder = migrated(spec, self.store)
        if self.shows_earlier_versions and not folder.path.is_dir():
            folder = earlier(spec, self.store) or folder
        return (spec.settings.records or Records)(spec, folder, weights=weights)

    def stored(self, specs: Iterable[RunSpec], *, seeds: int = 1, weights: bool = False) -> list[Result]:
        """Each spec's result as the store has it, with seeds from its own upward. It starts no run."""
        if not isinstance(seeds, int) or seeds < 1:
            raise InputError(f"seeds must be a whole number of at least 1, not {seeds!r}")
        placed: dict[str, tuple[dict[str, Any], str]] = {}
        results = []
        for spec in specs:
            method, has_seed = spec.settings, "seed" in spec.settings.setting_names()
            alike = _but_for_seed(method)
            changes, device = placed[alike] = placed.get(alike) or method.place(self.workers)
            each = (changes | {"seed": method.seed + n} if has_seed else changes for n in range(seeds))
            runs = [
                self._stored_run(RunSpec(spec.task, method, device=device, **own), weights) for own in each
            ]
            results.append(Result(spec.task, runs))
        return results

    def plan(self, specs: Iterable[RunSpec], *, seeds: int = 1, weights: bool = False) -> list[Result]:
        """As `stored`, and refuses whatever can't run."""
        results, to_do = self.stored(specs, seeds=seeds, weights=weights), defaultdict(list)
        for spec in (result.runs[0].spec for result in results if not result.finished):
            to_do[_but_for_seed(spec.settings)].append(spec)
        for alike in to_do.values():
            alike[0].settings.check_batch([spec.task for spec in alike], self.workers, alike[0].device)
        return results

    def run(
        self,
        results: Sequence[Result],
        deadline: float = math.inf,
        *,
        watch: Callable[[Sequence[Result]], None] = lambda changed: None,
        weights: bool = False,
    ) -> None:
        """Keeps planned results up to date until they are finished, or until a monotonic deadline.

        `watch` is shown those that have changed, or none in a quiet moment. A failure is left in its result.
        """
        self.store.create()
        owners, entries = defaultdict(list), {}  # tasks with the same grids share their runs
        for result in results:
            for n, run in ((n, run) for n, run in enumerate(result.runs) if not run.finished):
                owners[run.spec.request].append((result, n))
                budget = run.spec.cost.work * max(run.spec.settings.steps, 1) or 1
                entries[run.spec.request] = Entry(run.spec, budget, latest=run)
        queue, before = list(entries.values()), sum(entry.latest.work for entry in entries.values())
        records = {entry: self.records(entry.item, weights=weights) for entry in queue}

        def work(entry: Entry, place: int, seconds: float) -> Calls:
            spec = entry.item
            if lack := self.workers.lack_of_memory(spec.cost.memory_of(spec.device), spec.device):
                raise InputError(f"it {lack}")
            device = self.workers.device_of(place, spec.device)
            return (yield from train(records[entry], entry, device, seconds, threads))

        def threads() -> int:
            unfinished = sum(not (entry.latest.finished or entry.error) for entry in queue)
            return self.workers.threads_for(min(unfinished, len(workers)))

        def take(entry: Entry | None) -> None:
            changed = owners[entry.item.request] if entry else []
            for result, n in changed:
                assert entry
                result.runs[n] = replace(entry.latest, spec=result.runs[n].spec)
                result.error = result.error or entry.error
            watch([result for result, _ in changed])
            left = [max(e.work - e.latest.work, 0) for e in queue if not (e.latest.finished or e.error)]
            show(len(queue) - len(left), sum(left), sum(e.latest.work for e in queue) - before)

        specs = [entry.item for entry in queue]
        workers = self._workers_for(specs, threads=all(spec.cost.shares_process for spec in specs))
        own = {type(spec.settings).scheduler for spec in specs}
        with progress_bar(sum(entry.work for entry in queue), len(queue), deadline) as show:
            Dispatcher(work, workers, take, own.pop() if len(own) == 1 else equal_shares).run(queue, deadline)

    def finish(
        self, results: list[Result], deadline: float = math.inf, *, weights: bool = False
    ) -> list[Result]:
        """Runs them, and then raises if any failed."""
        self.run(results, deadline, weights=weights)
        _raise_failures([(f"task {result.task.id!r}", result.error) for result in results])
        return results

    def _workers_for(self, specs: Sequence[RunSpec], threads: bool = False) -> Any:
        on_gpus = [spec.cost.memory_of("cuda") for spec in specs if spec.device == "cuda"]
        return self.workers.take([spec.cost.memory for spec in specs], on_gpus, threads=threads)

    def _stored_run(self, spec: RunSpec, weights: bool) -> Run:
        with suppress(OSError):  # the run will meet it again, and fail alone
            return self.records(spec, weights=weights).run()
        return Run(spec=spec, steps=0, status="not started", prediction=Prediction.blank(spec.task))


def _but_for_seed(method: Method) -> str:
    return repr((type(method), method.settings() | {"seed": 0}))


def _raise_failures(outcomes: Sequence[tuple[str, BaseException | None]]) -> None:
    if errors := {place: error for place, (_, error) in enumerate(outcomes) if error}:
        lines = [f"{outcomes[place][0]}: {type(error).__name__}: {error}" for place, error in errors.items()]
        message = "\n  ".join([f"{len(errors)} of {len(outcomes)} failed, and the others finished:", *lines])
        raise RunsFailed(message, errors) from errors[min(errors)]
