"""A store and its workers: spreads any method's runs over them, and shows how far they are."""

import logging
import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar

from arclab.execution.cluster import Cluster
from arclab.execution.compute import Compute, default_jobs, device_of, usable_gpus
from arclab.execution.dispatch import Failure, Turn, dispatch
from arclab.execution.machine import Machine, this_machine
from arclab.execution.progress import BatchProgress
from arclab.execution.store import Shelf, Store
from arclab.execution.workers import LocalWorker, Worker

_WAIT_SECONDS = 0.2
_log = logging.getLogger("arclab")


class Planned(Protocol):
    """A method's plan for one run. Its spec has the `task`."""

    @property
    def spec(self) -> Any: ...
    @property
    def key(self) -> str: ...
    @property
    def device(self) -> str: ...
    @property
    def memory(self) -> int: ...
    @property
    def cost(self) -> float: ...


class Reported(Protocol):
    """A method's news of one run. `done` and `worked` are shares of it, and `worked` took `seconds`."""

    @property
    def plan(self) -> Planned: ...
    @property
    def done(self) -> float: ...
    @property
    def worked(self) -> float: ...
    @property
    def seconds(self) -> float: ...
    @property
    def finished(self) -> bool: ...


Plan = TypeVar("Plan", bound=Planned)
Report = TypeVar("Report", bound=Reported)


class Runner:
    def __init__(self, store_folder: str | Path, compute: Compute) -> None:
        self.store = Store(store_folder)
        self.compute = compute
        self._cluster = Cluster(compute.scheduler) if compute.scheduler else None
        self._local: list[LocalWorker] = []

    def close(self) -> None:
        for worker in self._local:
            worker.stop()
        if self._cluster:
            self._cluster.close()

    @cached_property
    def machine(self) -> Machine:
        return self._cluster.weakest_machine() if self._cluster else this_machine()

    def lack_of_memory(self, plan: Planned) -> str | None:
        on_gpu = plan.device == "cuda"
        memory = min(usable_gpus(self.compute, self.machine)) if on_gpu else self.machine.memory
        if plan.memory <= memory:
            return None
        holder = "GPU" if on_gpu else "machine"
        return f"needs about {plan.memory / 1e9:.1f} GB of memory, but the {holder} has {memory / 1e9:.1f} GB"

    def spread(
        self,
        plans: Sequence[Plan],
        *,
        stored: Callable[[Plan, Shelf], Report],
        take_turn: Callable[[Plan, Turn, Shelf, str], Generator[Report, None, bool]],
        deadline: float = math.inf,
    ) -> Generator[Report | Failure[Plan] | None, None, None]:
        """Reports on each distinct run: first as it is stored, then as it goes on. None is a heartbeat.

        `take_turn` is given the shelf claimed, and the device. It returns whether the run is finished.
        """
        self.store.create()
        # The largest go first, so that none is left to run alone. Under a deadline the smallest do, so that
        # the time that they don't need is shared among the rest.
        distinct = {plan.key: plan for plan in plans}.values()
        queue = sorted(distinct, key=lambda plan: plan.cost, reverse=deadline == math.inf)
        on_gpu = any(plan.device == "cuda" for plan in queue)
        gpus = usable_gpus(self.compute, self.machine) if on_gpu else ()

        def work(plan: Plan, turn: Turn) -> Generator[Report, None, bool]:
            if not (shelf := self.store.shelf(plan.key)).claim():
                time.sleep(_WAIT_SECONDS)  # another command has the run, and will leave its records here
                return False
            try:
                return (
                    yield from take_turn(plan, turn, shelf, device_of(turn.index, plan.device, len(gpus)))
                )
            finally:
                shelf.release()

        def on_retry(plan: Plan, error: Exception) -> None:
            _log.warning("task %r: %s, so it goes on from its last saved step", plan.spec.task.id, error)

        workers = self.workers([plan.memory for plan in queue], gpus)
        with (
            BatchProgress({plan.key: plan.cost for plan in queue}, "runs", deadline=deadline) as progress,
            closing(dispatch(work, queue, workers, deadline=deadline, on_retry=on_retry)) as reports,
        ):
            for plan in queue:
                yield (found := stored(plan, self.store.shelf(plan.key)))
                progress.update(plan.key, found.done)
            yield None
            for news in reports:
                if isinstance(news, Failure):
                    progress.update(news.item.key, 1, finished=True)
                elif news:
                    key, finished = news.plan.key, news.finished
                    progress.update(key, news.done, worked=news.worked, took=news.seconds, finished=finished)
                progress.show()
                yield news

    def workers(self, needs: Sequence[int], gpus: Sequence[int] = ()) -> Sequence[Worker]:
        if self._cluster:
            return self._cluster.workers()[: self.compute.jobs]
        count = min(len(needs), self.compute.jobs or default_jobs(self.machine, needs, gpus))
        self._local = [worker for worker in self._local if not worker.stopped]
        self._local += [LocalWorker() for _ in range(count - len(self._local))]
        return self._local[:count]
