"""The three kinds of worker. Each is an executor of its own, so that its next call finds its last run."""

import gc
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
import loky
import psutil
from loky.backend import resource_tracker

from arclab.execution.streams import Lenient

_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # loky would take a run's memory for a leak, and end the worker
}


class Process(Executor):
    """It starts at the first call, and again at the first call after it has died or been stopped."""

    _pool: Any = None
    _folder: tempfile.TemporaryDirectory[str]

    def submit(self, call: Callable[[], Any], /) -> Future[Any]:  # type: ignore[override]
        with suppress(BrokenExecutor):
            if self._pool:
                return self._pool.submit(_Filed.result_of, call, self._folder.name)
        self.shutdown()
        self._folder = tempfile.TemporaryDirectory(prefix="arclab-")
        arguments = [os.getpid(), self._folder.name]
        self._pool = loky.ProcessPoolExecutor(1, initializer=_prepare, initargs=arguments, env=_ENVIRONMENT)
        resource_tracker.ensure_running()  # starting it would lift the mask
        # Ctrl-C reaches the whole process group, but is the parent's to handle. A child inherits the mask.
        mask: Any = getattr(signal, "pthread_sigmask", lambda *_: set())
        earlier = mask(getattr(signal, "SIG_BLOCK", 0), {signal.SIGINT})
        try:
            return self._pool.submit(_Filed.result_of, call, self._folder.name)
        finally:
            mask(getattr(signal, "SIG_SETMASK", 0), earlier)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if self._pool:  # a worker owns nothing that needs saving, and Lightning would put off a SIGTERM
            self._pool.shutdown(kill_workers=True)
            self._folder.cleanup()
        self._pool = None


class _Filed(str):
    """The path of a pickled result, which arrives as the result itself.

    A pool waits for ever if its process dies half way through a long message, so only the path is sent.
    """

    @classmethod
    def result_of(cls, call: Callable[[], Any], folder: str) -> "_Filed":
        (path := Path(folder, uuid.uuid4().hex)).write_bytes(cloudpickle.dumps(call()))
        return cls(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (str(self),)


def _load(path: str) -> Any:
    data = Path(path).read_bytes()
    Path(path).unlink()
    return pickle.loads(data)


def _prepare(parent: int, folder: str) -> None:
    def die_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                threading.Event().wait(0.5)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    gc.set_threshold(50_000)  # searching for cycles would add a second to loading Lightning
    sys.stdout, sys.stderr = Lenient(sys.stdout), Lenient(sys.stderr)
    threading.Thread(target=die_with_parent, daemon=True).start()


class Thread(ThreadPoolExecutor):
    """Of this process, with its own stream. Processes would take turns on a GPU, and threads share it."""

    def __init__(self, device: str) -> None:
        super().__init__(1)
        self.device = device

    def submit(self, call: Callable[[], Any], /) -> Future[Any]:  # type: ignore[override]
        import torch

        from arc_optim.streams import taking_turns

        return super().submit(taking_turns(torch.device(self.device))(call))


class DaskWorker(Executor):
    """Calls go to one worker for as long as it lives, and then to any other."""

    def __init__(self, client: Any, address: str) -> None:
        self._executor = client.get_executor(pure=False, workers=[address], allow_other_workers=True)

    def submit(self, call: Callable[[], Any], /) -> Future[Any]:  # type: ignore[override]
        # As bytes, or Dask would search the arguments for its own keys and rebuild dataclasses.
        return self._executor.submit(_on_one_thread, cloudpickle.dumps(call))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._executor.shutdown(wait)


def _on_one_thread(call: bytes) -> Any:
    """Sums round by how they are split over threads, so only one thread gives the same result everywhere."""
    import torch

    torch.set_num_threads(1)
    return cloudpickle.loads(call)()
