"""Gives items to executors, tries failed ones again, and retires an executor that keeps failing."""

import logging
import math
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from typing import Any

from arc_tasks import InputError
from arclab.execution.scheduling import Entry, Scheduler, equal_shares

Calls = Generator[Callable[[], Any], Any, bool]
"""Yields calls for one worker, and is sent their results. It returns whether its item is finished."""

MOST_FAILURES = 3
"""A worker that has failed so many items in a row gets no more, unless they fail elsewhere too."""
_QUIET_SECONDS = 0.1
_log = logging.getLogger("arclab")


class WorkerDied(RuntimeError):
    pass


class Dispatcher:
    """`work` is given an entry, a worker's place and some seconds. All but the calls run in this thread.

    `watch` is shown each entry that has moved on, and None in a quiet moment.
    """

    def __init__(
        self,
        work: Callable[[Entry, int, float], Calls],
        workers: Sequence[Executor],
        watch: Callable[[Entry | None], None],
        scheduler: Scheduler = equal_shares,
    ) -> None:
        self._work, self._workers, self._watch, self._scheduler = work, workers, watch, scheduler
        self._busy: dict[Future[Any], tuple[int, Entry, Calls]] = {}
        self._failed_in_a_row: list[set[Entry]] = [set() for _ in workers]
        self._proven: set[int] = set()
        """The workers whose last item went well."""

    def run(self, entries: Sequence[Entry], deadline: float = math.inf) -> None:
        """If the monotonic deadline passes, or anything is raised, the busy workers are stopped."""
        self._waiting = list(entries)
        try:
            while (left := deadline - time.monotonic()) > 0 and self._assign(left):
                done = wait(self._busy, min(_QUIET_SECONDS, left), FIRST_COMPLETED).done
                for future in done:
                    self._watch(self._go_on(future, *self._busy.pop(future)))
                if not done:
                    self._watch(None)
        finally:
            for place, _, calls in self._busy.values():
                self._workers[place].shutdown(wait=False)
                calls.close()

    def _assign(self, seconds_left: float) -> bool:
        """Gives each free worker an item. Returns whether any is busy."""
        while hopeless := next((e for e in self._waiting if e.failures and not self._may_take(e)), None):
            self._give_up(hopeless)
            self._watch(hopeless)
        active, busy = self._active(), {place for place, _, _ in self._busy.values()}
        for place in (place for place in range(len(self._workers)) if place not in busy):
            open_to_it = [e for e in self._waiting if place in (self._may_take(e) if e.failures else active)]
            if open_to_it and (choice := self._scheduler(open_to_it, len(active), seconds_left)):
                entry, seconds = choice
                self._waiting.remove(entry)
                start: Future[None] = Future()
                start.set_result(None)
                self._busy[start] = place, entry, self._work(entry, place, seconds)
        return bool(self._busy)

    def _active(self) -> list[int]:
        places = list(range(len(self._workers)))
        return [place for place in places if len(self._failed_in_a_row[place]) < MOST_FAILURES] or places

    def _may_take(self, entry: Entry) -> list[int]:
        """Those that haven't failed it, and retired ones only if no other is left.

        One death doesn't count: another process may have caused it.
        """
        died_once = len(entry.failures) == 1 and isinstance(entry.failures[0][1], WorkerDied)
        untried = [n for n in range(len(self._workers)) if died_once or n not in dict(entry.failures)]
        return [place for place in self._active() if place in untried] or untried

    def _go_on(self, future: Future[Any], place: int, entry: Entry, calls: Calls) -> Entry:
        try:
            if not (error := future.exception()):
                self._busy[self._workers[place].submit(calls.send(future.result()))] = place, entry, calls
                return entry
        except StopIteration as end:
            self._waiting += [] if end.value else [entry]
            entry.turns += 1
            self._proven.add(place)
            self._failed_in_a_row[place].clear()
            return entry
        except Exception as raised:
            error = raised
        calls.close()
        self._note_failure(place, entry, as_death(error))
        return entry

    def _note_failure(self, place: int, entry: Entry, error: BaseException) -> None:
        entry.failures.append((place, error))
        self._waiting.append(entry)
        if isinstance(error, InputError) or (len(entry.failures) > 1 and place in self._proven):
            return self._give_up(entry)
        self._proven.discard(place)
        self._failed_in_a_row[place].add(entry)
        if place not in self._active():
            _log.warning("worker %d keeps failing (%s), so the others take its work", place, error)
        elif isinstance(error, WorkerDied) and len(entry.failures) == 1:
            _log.warning("%s: %s, so it goes on from its last saved step", entry.item, error)

    def _give_up(self, entry: Entry) -> None:
        """The item was at fault, so its workers are cleared."""
        self._waiting.remove(entry)
        entry.error = entry.failures[-1][1]
        for failed in self._failed_in_a_row:
            failed.discard(entry)


def as_death(error: BaseException) -> BaseException:
    """loky takes several lines to say that a process has died, and gives its exit code in braces."""
    if not isinstance(error, BrokenExecutor):
        return error
    return WorkerDied(f"its worker process died: {str(error).rpartition('{')[2].partition('}')[0]}")
