"""Workers that are threads of one process, so that their runs share a GPU and don't take turns on it."""

import os
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

MOST_LANES = 32
"""On one device. Torch has no more streams, and a lane must have its own."""
_ASK_SECONDS = 0.02


class Lane:
    """Its process serves one call at a time, so a lane only starts its work there, and then asks after it."""

    def __init__(self, process: Any, number: int, device: str) -> None:
        self._process, self._number, self._device = process, number, device

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        self._process.call(_begin, self._number, self._device, function, arguments)
        while not (outcome := self._process.call(_outcome, self._number)):
            time.sleep(_ASK_SECONDS)
        return outcome[0]

    def stop(self) -> None:
        """It stops the other lanes of its process too."""
        self._process.stop()


# The rest runs in that process.
_threads: dict[int, ThreadPoolExecutor] = {}
_calls: dict[int, Future[Any]] = {}
_thread = threading.local()


def current_lane() -> int | None:
    return getattr(_thread, "lane", None)


def _begin(number: int, device: str, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    import torch

    from arc_optim.streams import taking_turns

    def work() -> Any:
        _thread.lane = number
        with taking_turns(torch.device(device)):
            try:
                return function(*arguments)
            except Exception:
                _end_if_broken(device)
                raise

    _calls[number] = _threads.setdefault(number, ThreadPoolExecutor(1)).submit(work)


def _end_if_broken(device: str) -> None:
    """After some CUDA errors, nothing more can run in the process. A new one then takes its place."""
    import torch

    from arc_optim.streams import wait

    try:
        wait(torch.device(device))
    except RuntimeError:
        traceback.print_exc()
        os._exit(1)


def _outcome(number: int) -> list[Any]:
    from arclab.execution.workers import WorkerDied

    if number not in _calls:
        raise WorkerDied("its worker process died under another run")
    return [_calls.pop(number).result()] if _calls[number].done() else []
