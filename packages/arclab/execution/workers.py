"""The workers that a lab may use, on this machine or on a Dask cluster, and how many a batch gets."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from arc_tasks.settings import Count, checked
from arclab.execution.executors import DaskWorker, Process, Thread
from arclab.execution.machine import Machine, gpu_memories, least, this_machine
from arclab.execution.streams import open_closed_streams

Answer = TypeVar("Answer")

PROCESSES_PER_GPU, THREADS_PER_GPU = 4, 8
"""One run's small operations leave most of a GPU idle."""
_STREAMS = 32
"""Torch has no more on a device, and a thread must have its own."""
CONNECT_SECONDS, FIRST_WORKER_SECONDS = 10, 300


@checked
class Compute:
    accelerator: Literal["auto", "cpu", "cuda"] = "auto"
    devices: Count | None = None
    """How many GPUs of a machine to use. All by default."""
    jobs: Count | None = None
    """Cores to keep busy. By default all that this process may use, with as many runs as fit its memory."""
    scheduler: Annotated[str, Field(min_length=1)] | None = None
    """A Dask scheduler's address. Its workers then do the work."""


class Workers:
    def __init__(self, compute: Compute) -> None:
        open_closed_streams()
        self.compute = compute
        self._processes: list[Executor] = []

    def ask_each_machine(self, function: Callable[[], Answer]) -> list[Answer]:
        return [function()]

    def take(
        self, needs: Sequence[int], on_gpu: Sequence[int] = (), *, threads: bool = False
    ) -> Sequence[Executor]:
        """Enough for calls that need these bytes of memory, and of a GPU's. Each starts at its first call."""
        cards, limits = len(self.gpus) if on_gpu else 1, [_fitting(needs, self.machine.free_memory)]
        if on_gpu:
            most = THREADS_PER_GPU if threads else PROCESSES_PER_GPU
            limits.append(cards * min(_fitting(on_gpu, min(self.gpus)), most))
        if threads:
            count = min(len(needs), self.compute.jobs or limits[-1], _STREAMS * cards)
            return [Thread(self.device_of(n, "cuda" if on_gpu else "cpu")) for n in range(count)]
        count = min(len(needs), self.compute.jobs or min(self.machine.cores, *limits))
        self._processes += [Process() for _ in range(count - len(self._processes))]
        return self._processes[:count]

    def threads_for(self, runs: int) -> int:
        """For each of so many at once. They share the cores that no other run has."""
        cores = self.machine.cores
        return max(1, min(self.compute.jobs or cores, cores) // max(runs, 1))

    def close(self) -> None:
        for process in self._processes:
            process.shutdown()

    @cached_property
    def machine(self) -> Machine:
        """What every machine has, since a run may move to any of them."""
        return least(self.ask_each_machine(this_machine))

    @cached_property
    def gpus(self) -> tuple[int, ...]:
        """The free memory of each that may be used."""
        if self.compute.accelerator == "cpu":
            return ()
        gpus = tuple(map(min, zip(*self.ask_each_machine(gpu_memories), strict=False)))
        if self.compute.accelerator == "cuda" and not gpus:
            raise ValueError("the device is cuda, but torch finds no CUDA GPU; use cpu or auto")
        if gpus and (self.compute.devices or 0) > len(gpus):
            raise ValueError(f"devices is {self.compute.devices}, but torch finds only {len(gpus)}")
        return gpus[: self.compute.devices]

    def device(self, *, prefer_gpu: bool) -> str:
        """The kind that a run gets. Giving a count of devices asks for GPUs, if there are any."""
        asked = prefer_gpu or self.compute.accelerator == "cuda" or self.compute.devices
        return "cuda" if asked and self.gpus else "cpu"

    def device_of(self, worker: int, device: str) -> str:
        """Workers take the GPUs in turn."""
        return f"cuda:{worker % len(self.gpus)}" if device == "cuda" else device

    def lack_of_memory(self, need: int, device: str) -> str | None:
        return self.machine.lack_of_memory(need, self.gpus if device == "cuda" else ())


def _fitting(needs: Sequence[int], room: float) -> int:
    """How many of the largest fit at once, and one at least."""
    return max(1, sum(total <= room for total in accumulate(sorted(needs, reverse=True))))


class Cluster(Workers):
    """Its workers share no disk with the client, which alone has the store."""

    def __init__(self, compute: Compute) -> None:
        super().__init__(compute)
        try:
            import dask
            from distributed import Client
        except ImportError:
            raise ValueError("a scheduler needs Dask: install arclab[cluster]") from None
        # A run's state travels inside its call, so that the scheduler can hand it on if a worker dies.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})
        try:
            self._client = Client(compute.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
            self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise ValueError(f"scheduler {compute.scheduler!r} can't be used: {error}") from None

    def ask_each_machine(self, function: Callable[[], Answer]) -> list[Answer]:
        """A worker without arclab is passed over here. It fails its first calls, and is then retired."""
        replies = list(self._client.run(function, on_error="return").values())
        for refusal in (reply for reply in replies if isinstance(reply, ValueError)):
            raise refusal
        if not (answers := [reply for reply in replies if not isinstance(reply, Exception)]):
            raise ValueError(f"install this release of arclab on each Dask worker: {replies[:1]}")
        return answers

    def take(
        self, needs: Sequence[int], on_gpu: Sequence[int] = (), *, threads: bool = False
    ) -> Sequence[Executor]:
        """One for each worker process that is there now. Those of one machine are neighbours."""
        self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        addresses = sorted(self._client.nthreads())[: self.compute.jobs]
        return [DaskWorker(self._client, address) for address in addresses]

    def threads_for(self, runs: int) -> int:
        """A worker process stands for one core."""
        return 1

    def close(self) -> None:
        self._client.close()
