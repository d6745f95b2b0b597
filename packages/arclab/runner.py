"""What a `Lab` and `arclab solve` share: checking a batch, and training it on the workers."""

import logging
import math
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

from arclab.cluster import Cluster
from arclab.compute import Compute, check_count, default_jobs, device_of, resolve, usable_gpus
from arclab.dispatch import Failure, Turn, dispatch
from arclab.machine import Machine, this_machine
from arclab.progress import BatchProgress
from arclab.records import NO_HISTORY, Plan, read_history
from arclab.resuming import Report, take_turn
from arclab.spec import RunSpec
from arclab.store import Store
from arclab.workers import LocalWorker, Worker

_log = logging.getLogger("arclab")


class Runner:
    def __init__(self, store_folder: str | Path, compute: Compute) -> None:
        self.store = Store(store_folder)
        self._compute = compute
        self._cluster = Cluster(compute.scheduler) if compute.scheduler else None
        self._local: list[LocalWorker] = []

    def close(self) -> None:
        for worker in self._local:
            worker.stop()
        if self._cluster:
            self._cluster.close()

    @cached_property
    def _machine(self) -> Machine:
        return self._cluster.weakest_machine() if self._cluster else this_machine()

    def plan(
        self,
        specs: Iterable[RunSpec],
        *,
        steps: int,
        sample_every: int | None = None,
        bits: int | None = None,
    ) -> list[Plan]:
        """Refuses whatever can't run, and writes nothing."""
        check_count("steps", steps)
        if sample_every is not None:
            check_count("sample_every", sample_every)
        plans = []
        for spec in specs:
            spec.settings.check(spec.task)
            plan = Plan(spec, *resolve(spec.backend, self._compute, self._machine), steps, sample_every, bits)
            on_gpu = plan.device == "cuda"
            memory = min(usable_gpus(self._compute, self._machine)) if on_gpu else self._machine.memory
            if plan.memory > memory:
                raise ValueError(
                    f"task {spec.task.id!r} needs about {plan.memory / 1e9:.1f} GB of memory on the "
                    f"{plan.backend} back end, but the {'GPU' if on_gpu else 'machine'} "
                    f"has {memory / 1e9:.1f} GB"
                )
            plans.append(plan)
        kernels = self._machine.kernels
        if not kernels.built and any(p.spec.backend == "auto" and p.device == "cpu" for p in plans):
            _log.warning(kernels.fallback_warning)
        return plans

    def train(
        self, plans: Sequence[Plan], *, deadline: float = math.inf
    ) -> Generator[Report | Failure[Plan] | None, None, None]:
        """Reports on each distinct run: first as it is stored, then as it goes on. None is a heartbeat."""
        self.store.create()
        distinct = {plan.key: plan for plan in plans}.values()
        yield from (Report(plan, plan.steps, NO_HISTORY, finished=True) for plan in distinct if plan.is_blank)
        # The largest go first, so that none is left to run alone. Under a deadline the smallest do, so that
        # the time that they don't need is shared among the rest.
        queue = [plan for plan in distinct if not plan.is_blank]
        queue.sort(key=lambda plan: plan.step_cost, reverse=deadline == math.inf)
        on_gpu = any(plan.device == "cuda" for plan in queue)
        gpus = usable_gpus(self._compute, self._machine) if on_gpu else ()

        def work(plan: Plan, turn: Turn) -> Generator[Report, None, bool]:
            device = device_of(turn.index, plan.device, len(gpus))
            return take_turn(plan, turn, self.store.shelf(plan.key), device)

        def on_retry(plan: Plan, error: Exception) -> None:
            _log.warning("task %r: %s, so it goes on from its last saved step", plan.spec.task.id, error)

        workers = self.workers([plan.memory for plan in queue], gpus)
        with (
            BatchProgress(
                {plan.key: plan.step_cost for plan in queue}, "runs", deadline=deadline
            ) as progress,
            closing(dispatch(work, queue, workers, deadline=deadline, on_retry=on_retry)) as reports,
        ):
            for plan in queue:
                history = NO_HISTORY
                with suppress(OSError):  # the run's own turn will meet it, and fail alone
                    history = read_history(self.store.shelf(plan.key)).until(plan.steps)
                progress.update(plan.key, len(history) / plan.steps)
                yield Report(plan, len(history), history)
            yield None
            for report in reports:
                if isinstance(report, Failure):
                    progress.update(report.item.key, 1, finished=True)
                elif report:
                    key, steps = report.plan.key, report.plan.steps
                    done, worked = report.updates / steps, report.trained / steps
                    progress.update(key, done, worked=worked, took=report.seconds, finished=report.finished)
                progress.show()
                yield report

    def workers(self, needs: Sequence[int], gpus: Sequence[int] = ()) -> Sequence[Worker]:
        if self._cluster:
            return self._cluster.workers()[: self._compute.jobs]
        count = min(len(needs), self._compute.jobs or default_jobs(self._machine, needs, gpus))
        self._local = [worker for worker in self._local if not worker.stopped]
        self._local += [LocalWorker() for _ in range(count - len(self._local))]
        return self._local[:count]
