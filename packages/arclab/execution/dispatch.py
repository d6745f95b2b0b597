"""Spreads work over workers, in turns. A thread waits on each worker, and reports to the caller."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from arclab.execution.workers import Result, Worker, WorkerDied

Item = TypeVar("Item")

ATTEMPTS = 2
"""An item whose worker dies is tried once more: the cause may have been another process's memory."""
_HEARTBEAT = 0.25
_SHARE = 0.9
"""A turn leaves some of its share for loading and saving, so that the last items get theirs too."""


@dataclass(frozen=True)
class Turn:
    worker: Worker
    index: int
    """The worker's place among all."""
    seconds: float
    """The item's share of the time that is left."""


@dataclass(frozen=True)
class Failure(Generic[Item]):
    item: Item
    error: Exception


def dispatch(
    work: Callable[[Item, Turn], Generator[Result, None, bool]],
    items: Sequence[Item],
    workers: Sequence[Worker],
    *,
    deadline: float = math.inf,
    on_retry: Callable[[Item, Exception], None] = lambda item, error: None,
) -> Generator[Result | Failure[Item] | None, None, None]:
    """Yields all that `work` yields, each failure, and None as a heartbeat, until a monotonic deadline.

    `work` returns whether its item is finished. If not, the item gets another turn in the next round.
    If the caller leaves early, or the deadline passes, the workers are stopped.
    """
    this_round, next_round = deque((item, 1) for item in items), deque[tuple[Item, int]]()
    reports: SimpleQueue[Result | Failure[Item] | None] = SimpleQueue()
    guard, stopping = threading.Lock(), threading.Event()

    def serve(index: int) -> None:
        while not stopping.is_set():
            with guard:
                if not this_round:
                    this_round.extend(next_round)
                    next_round.clear()
                if not this_round:
                    break
                share = _SHARE / math.ceil(len(this_round) / len(workers))
                item, attempt = this_round.popleft()
            try:
                turn = work(item, Turn(workers[index], index, share * (deadline - time.monotonic())))
                while True:
                    reports.put(next(turn))
            except StopIteration as end:
                if not end.value:
                    with guard:
                        next_round.append((item, attempt))
            except Exception as error:
                if stopping.is_set():
                    break
                if isinstance(error, WorkerDied) and attempt < ATTEMPTS:
                    on_retry(item, error)
                    with guard:
                        this_round.appendleft((item, attempt + 1))
                else:
                    reports.put(Failure(item, error))
        reports.put(None)

    threads = [threading.Thread(target=serve, args=(i,), daemon=True) for i in range(len(workers))]
    serving = len(threads)
    try:
        for thread in threads:
            thread.start()
        while serving and (left := deadline - time.monotonic()) > 0:
            try:
                report = reports.get(timeout=min(_HEARTBEAT, left))
            except Empty:
                yield None
                continue
            serving -= report is None
            yield report
    finally:
        if serving:
            stopping.set()
            for worker in workers:
                worker.stop()
        for thread in threads:
            if thread.is_alive():
                thread.join(timeout=5)  # for a record that is being written
    while not reports.empty():
        yield reports.get()
