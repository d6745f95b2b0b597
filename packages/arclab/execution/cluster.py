"""The workers of a Dask cluster. They share no disk with the client, which alone has the store."""

from collections.abc import Callable
from typing import Any

from arclab.execution.machine import Machine, this_machine
from arclab.execution.workers import Result, WorkerDied, on_one_thread

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 300


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import dask
            from distributed import Client
        except ImportError:
            raise ValueError("a scheduler needs Dask: install arclab[cluster]") from None
        # A run's state travels inside its job, so that the scheduler can hand it on if a worker dies.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ValueError(f"scheduler {address!r} can't be reached: {error}") from None

    def workers(self) -> list["DaskWorker"]:
        """One for each worker process that is there now. Those of one machine are neighbours."""
        try:
            self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise ValueError(f"the scheduler has had no workers for {FIRST_WORKER_SECONDS} s") from None
        return [DaskWorker(self._client, address) for address in sorted(self._client.nthreads())]

    def weakest_machine(self) -> Machine:
        """What every worker has, since a run may move to any of them."""
        self.workers()
        try:
            machines = self._client.run(this_machine).values()
        except ImportError as error:
            raise ValueError(f"install this release of arclab on each Dask worker: {error}") from None
        return Machine(
            cores=min(machine.cores for machine in machines),
            memory=min(machine.memory for machine in machines),
            free_memory=min(machine.free_memory for machine in machines),
            gpus=tuple(map(min, zip(*(machine.gpus for machine in machines), strict=False))),
            kernels=min((machine.kernels for machine in machines), key=lambda k: (k.built, not k.fault)),
        )

    def close(self) -> None:
        self._client.close()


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
        self._future = self._client.submit(
            _Call(function, arguments),
            key=None,
            pure=False,
            workers=[self._address],
            allow_other_workers=True,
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


class _Call:
    """Hides the arguments from Dask, which would search them for its own keys and rebuild dataclasses."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments = function, arguments
        self.__name__ = getattr(function, "__name__", "call")

    def __call__(self) -> Any:
        return on_one_thread(self.function, *self.arguments)
