"""The workers of a Dask cluster. They share no disk with the client, which alone has the store."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cloudpickle

from arclab.execution.machine import Compute
from arclab.execution.workers import Result, Worker, WorkerDied, Workers

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 300


class Cluster(Workers):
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
        except (OSError, ValueError) as error:
            raise ValueError(f"scheduler {compute.scheduler!r} can't be reached: {error}") from None

    def ask_each_machine(self, function: Callable[[], Result]) -> list[Result]:
        """A worker that can't answer is passed over here. It fails its first calls, and is then retired."""
        replies = self._client.run(function, workers=self._addresses(), on_error="return").values()
        if not (answers := [reply for reply in replies if not isinstance(reply, Exception)]):
            raise ValueError(f"install this release of arclab on each Dask worker: {next(iter(replies))}")
        return answers

    def take(self, needs: Sequence[int], device: str = "cpu", on_gpu: Sequence[int] = ()) -> Sequence[Worker]:
        """One for each worker process that is there now. Those of one machine are neighbours."""
        return [DaskWorker(self._client, address) for address in self._addresses()[: self.compute.jobs]]

    def take_lanes(self, needs: Sequence[int], device: str) -> Sequence[Worker]:
        """Dask's processes are the user's to choose, so each still has one run."""
        return self.take(needs, device)

    def close(self) -> None:
        self._client.close()

    def _addresses(self) -> list[str]:
        try:
            self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise ValueError(f"the scheduler has had no workers for {FIRST_WORKER_SECONDS} s") from None
        return sorted(self._client.nthreads())


class DaskWorker:
    """Calls go to one worker, which still has the live run, for as long as it lives; then to any other."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._future: Any = None
        self._stopped = False

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        from distributed import KilledWorker

        if self._stopped:
            raise WorkerDied("its worker was stopped")
        # As bytes, or Dask would search the arguments for its own keys and rebuild dataclasses.
        request = cloudpickle.dumps(partial(function, *arguments))
        self._future = self._client.submit(
            _on_one_thread, request, pure=False, workers=[self._address], allow_other_workers=True
        )
        try:
            return self._future.result()
        except KilledWorker:
            raise WorkerDied("the Dask workers that took it died") from None
        finally:
            self._future = None

    def stop(self) -> None:
        self._stopped = True
        if future := self._future:
            future.cancel()


def _on_one_thread(request: bytes) -> Any:
    """Sums round by how they are split over threads, so only one thread gives the same result everywhere."""
    import torch

    torch.set_num_threads(1)
    return cloudpickle.loads(request)()
