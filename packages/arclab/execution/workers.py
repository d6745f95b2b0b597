"""This machine's worker processes. Each is an executor of its own, so that one's death touches no other."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Protocol, TypeVar

import loky
import psutil
from loky.backend import resource_tracker

from arclab.execution.lanes import MOST_LANES, Lane
from arclab.execution.machine import LANES_PER_GPU, Compute, Machine, gpu_memories, runs_on_gpus, this_machine
from arclab.execution.streams import Lenient, open_closed_streams

Result = TypeVar("Result")

_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # loky would take a run's memory for a leak, and end the worker
}


class WorkerDied(RuntimeError):
    pass


class Worker(Protocol):
    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Runs a function, and waits for its result or raises its exception."""

    def stop(self) -> None:
        """Abandons the call in progress, from any thread, and refuses later ones."""


class Workers:
    """Those that a lab may use, and what their machines have. `cluster.py` has the same for Dask."""

    def __init__(self, compute: Compute) -> None:
        open_closed_streams()
        self.compute = compute
        self._started: list[LocalWorker] = []

    def ask_each_machine(self, function: Callable[[], Result]) -> list[Result]:
        return [function()]

    def take(self, needs: Sequence[int], device: str = "cpu", on_gpu: Sequence[int] = ()) -> Sequence[Worker]:
        """Enough for calls that need these bytes of memory. They start when they are first called."""
        jobs = self.compute.jobs or self.machine.default_jobs(needs, self.gpus_of(device), on_gpu)
        return self._processes(min(len(needs), jobs))

    def take_lanes(self, needs: Sequence[int], device: str) -> Sequence[Worker]:
        """As `take`, with one process for each device. The needs are of the device's memory."""
        devices = self.gpus_of(device) or [int(self.machine.free_memory)]
        count = min(len(needs), self.compute.jobs or runs_on_gpus(needs, devices, LANES_PER_GPU))
        count = min(count, MOST_LANES * len(devices))
        processes = self._processes(min(count, len(devices)))
        return [Lane(processes[n % len(devices)], n, self.device_of(n, device)) for n in range(count)]

    def _processes(self, count: int) -> Sequence[Worker]:
        self._started = [worker for worker in self._started if not worker.stopped]
        self._started += [LocalWorker() for _ in range(count - len(self._started))]
        return self._started[:count]

    def close(self) -> None:
        for worker in self._started:
            worker.stop()

    @cached_property
    def machine(self) -> Machine:
        """What every machine has, since a run may move to any of them."""
        each = [vars(machine) for machine in self.ask_each_machine(this_machine)]
        return Machine(**{name: min(machine[name] for machine in each) for name in each[0]})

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

    def gpus_of(self, device: str) -> tuple[int, ...]:
        return self.gpus if device == "cuda" else ()

    def device(self, *, prefer_gpu: bool) -> str:
        """The kind that a run gets. Giving a count of devices asks for GPUs, if there are any."""
        asked = prefer_gpu or self.compute.accelerator == "cuda" or self.compute.devices
        return "cuda" if asked and self.gpus else "cpu"

    def device_of(self, worker: int, device: str) -> str:
        """Workers take the GPUs in turn."""
        return f"cuda:{worker % len(self.gpus)}" if device == "cuda" else device

    def lack_of_memory(self, need: int, device: str) -> str | None:
        return self.machine.lack_of_memory(need, self.gpus_of(device))


class LocalWorker:
    """Its process starts at the first call, and again at the first call after it has died."""

    def __init__(self) -> None:
        self.stopped = False
        self._executor: Any = None
        self._guard, self._one_call = threading.Lock(), threading.Lock()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        with self._one_call:
            return self._call(function, *arguments)

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        try:
            with self._guard:
                if self.stopped:
                    raise WorkerDied("its worker was stopped")
                self._executor = self._executor or self._start()
                future = self._executor.submit(function, *arguments)
            return future.result()
        except loky.BrokenProcessPool as error:
            self._executor.shutdown()
            self._executor, code = None, self._process.exitcode or 0
            cause = f"signal {-code}" if code < 0 else f"exit status {code}"
            raise WorkerDied(f"its worker process died ({cause})") from error

    def stop(self) -> None:
        with self._guard:
            self.stopped = True
            if executor := self._executor:
                # A worker owns nothing that needs saving, and Lightning would put off a SIGTERM.
                executor.shutdown(kill_workers=True)

    def _start(self) -> Any:
        executor = loky.ProcessPoolExecutor(1, initializer=_prepare, initargs=[os.getpid()], env=_ENVIRONMENT)
        resource_tracker.ensure_running()  # starting it would lift the mask
        # Ctrl-C reaches the whole process group, but is the parent's to handle. A child inherits the mask.
        mask: Any = getattr(signal, "pthread_sigmask", lambda *_: set())
        earlier = mask(getattr(signal, "SIG_BLOCK", 0), {signal.SIGINT})
        try:
            executor.submit(int)  # starts the process
        finally:
            mask(getattr(signal, "SIG_SETMASK", 0), earlier)
        [self._process] = executor._processes.values()
        executor._result_queue._writer.close()  # or loky waits for ever if it dies while sending a result
        return executor


def _prepare(parent: int) -> None:
    sys.stdout, sys.stderr = Lenient(sys.stdout), Lenient(sys.stderr)
    threading.Thread(target=_die_with, args=[parent], daemon=True).start()


def _die_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            threading.Event().wait(0.5)
    os._exit(1)
