"""Long-lived worker processes, each behind a pipe of its own, so that one's death touches no other.

A `ProcessPoolExecutor` fails every job when one worker dies, and hangs if it dies while sending a result.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Protocol, TypeVar

Result = TypeVar("Result")


class WorkerDied(RuntimeError):
    pass


class Worker(Protocol):
    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Runs a top-level function, and waits for its result or raises its exception."""

    def stop(self) -> None:
        """Abandons the call in progress, from any thread, and refuses later ones."""


class LocalWorker:
    """Its process starts at the first call, and again at the first call after it has died."""

    def __init__(self) -> None:
        self._process: BaseProcess | None = None
        self.stopped = False
        self._guard = threading.Lock()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        request = pickle.dumps((function, arguments), protocol=5)
        with self._guard:
            if self.stopped:
                raise WorkerDied("its worker was stopped")
            process = self._process = self._process or self._start()
        try:
            self._pipe.send_bytes(request)
            reply = self._pipe.recv_bytes()
        except (EOFError, OSError):
            with self._guard:
                process.join()
                self._process = None
            code = process.exitcode or 0
            cause = f"signal {-code}" if code < 0 else f"exit status {code}"
            raise WorkerDied(f"its worker process died ({cause})") from None
        result, error = pickle.loads(reply)
        if error is not None:
            raise error
        return result

    def stop(self) -> None:
        with self._guard:
            self.stopped = True
            if self._process:
                # A worker owns nothing that needs saving, and Lightning would put off a SIGTERM.
                self._process.kill()
                self._process.join()

    def _start(self) -> BaseProcess:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        process = context.Process(target=_serve, args=(far_end,), name="arclab worker", daemon=True)
        with far_end, _deaf_to_ctrl_c():
            process.start()
        return process


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Ctrl-C reaches the whole process group, but is the parent's to handle.

    A child inherits this thread's mask, so it is deaf from its first instruction.
    """
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the mask
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """Sums round by how they are split over threads, so only one thread gives the same result everywhere."""
    import torch

    torch.set_num_threads(1)
    return function(*arguments)


def freeze_imports() -> None:
    """Their objects are here to stay, and a collection after each run would walk through them all."""
    gc.collect()
    gc.freeze()


def _serve(pipe: Connection) -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with suppress(EOFError, OSError):
        while True:
            pipe.send_bytes(_answer(pipe.recv_bytes()))


def _answer(request: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(request)
        return pickle.dumps((on_one_thread(function, *arguments), None), protocol=5)
    except Exception as error:
        trace = traceback.format_exc()
        error.add_note(f"In the worker:\n{trace}")
        try:
            pickle.loads(reply := pickle.dumps((None, error)))
        except Exception:
            return pickle.dumps((None, RuntimeError(trace)))
        return reply
    finally:
        sys.stdout.flush()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
