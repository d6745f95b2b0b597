"""Mechanism: gives workers their turns, tries failed items again, and retires a worker that keeps failing."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from arc_tasks import InputError
from arclab.execution.scheduling import Entry, Scheduler, equal_shares
from arclab.execution.workers import Worker, WorkerDied

MOST_FAILURES = 3
"""A worker that has failed so many items in a row gets no more, unless they fail elsewhere too."""
_TICK_SECONDS = 0.25
_FIRST_TICK_SECONDS = 0.03
"""So that the watcher can use the time in which the workers start."""
_log = logging.getLogger("arclab")


@dataclass(frozen=True)
class Turn:
    worker: Worker
    place: int
    """The worker's, among all."""
    seconds: float
    report: Callable[[Any], None]


@dataclass(frozen=True)
class Reported:
    item: Any
    news: Any


@dataclass(frozen=True)
class Failed:
    item: Any
    error: Exception


@dataclass(frozen=True)
class Tick:
    """Nothing has happened for a moment."""


@dataclass(frozen=True)
class _TurnEnded:
    place: int
    finished: bool = False
    error: Exception | None = None


Event = Reported | Failed | Tick


class Dispatcher:
    """`work(item, turn)` runs in a thread, and returns whether the item is finished or needs another turn.

    All else happens in the caller's thread, `watch` and the scheduler included.
    """

    def __init__(
        self,
        work: Callable[[Any, Turn], bool],
        workers: Sequence[Worker],
        watch: Callable[[Event], None],
        scheduler: Scheduler = equal_shares,
    ) -> None:
        self._work, self._workers, self._watch, self._scheduler = work, workers, watch, scheduler
        self._waiting: list[Entry] = []
        self._busy: dict[int, tuple[Entry, threading.Thread]] = {}
        self._failed_in_a_row: list[set[Entry]] = [set() for _ in workers]
        self._proven: set[int] = set()
        """The workers whose last turn went well."""
        self._messages: SimpleQueue[tuple[Entry, Any]] = SimpleQueue()

    def run(self, entries: Sequence[Entry], deadline: float = math.inf) -> None:
        """If the monotonic deadline passes, or anything is raised, the workers are stopped."""
        self._waiting = list(entries)
        wait = _FIRST_TICK_SECONDS
        try:
            while (left := deadline - time.monotonic()) > 0 and self._assign(left):
                try:
                    self._handle(*self._messages.get(timeout=min(wait, left)))
                except Empty:
                    wait = _TICK_SECONDS
                    self._watch(Tick())
        finally:
            for place in self._busy:
                self._workers[place].stop()
            for _, thread in self._busy.values():
                thread.join(timeout=5)  # for a record that is being written
        while not self._messages.empty():
            entry, message = self._messages.get()
            if not isinstance(message, _TurnEnded):
                self._handle(entry, message)

    def _assign(self, seconds_left: float) -> bool:
        """Gives each free worker a turn. Returns whether any is busy."""
        while hopeless := next((e for e in self._waiting if e.failures and not self._may_take(e)), None):
            self._fail(hopeless)
        active = self._active()
        for place in (place for place in active if place not in self._busy):
            open_to_it = [e for e in self._waiting if not e.failures or place in self._may_take(e)]
            if open_to_it and (choice := self._scheduler(open_to_it, len(active), seconds_left)):
                entry, seconds = choice
                self._waiting.remove(entry)
                thread = threading.Thread(target=self._take_turn, args=(entry, place, seconds), daemon=True)
                thread.start()
                self._busy[place] = entry, thread
        return bool(self._busy)

    def _active(self) -> list[int]:
        places = range(len(self._workers))
        return [place for place in places if len(self._failed_in_a_row[place]) < MOST_FAILURES] or list(
            places
        )

    def _may_take(self, entry: Entry) -> list[int]:
        """Those that haven't failed it. One death doesn't count: another process may have caused it."""
        died_once = len(entry.failures) == 1 and isinstance(entry.failures[0][1], WorkerDied)
        return [place for place in self._active() if died_once or place not in dict(entry.failures)]

    def _take_turn(self, entry: Entry, place: int, seconds: float) -> None:
        turn = Turn(self._workers[place], place, seconds, lambda news: self._messages.put((entry, news)))
        try:
            self._messages.put((entry, _TurnEnded(place, self._work(entry.item, turn))))
        except BaseException as error:  # a user's code may even exit
            failure = error if isinstance(error, Exception) else RuntimeError(repr(error))
            self._messages.put((entry, _TurnEnded(place, error=failure)))

    def _handle(self, entry: Entry, message: Any) -> None:
        if not isinstance(message, _TurnEnded):
            entry.latest = message
            self._watch(Reported(entry.item, message))
            return
        place, error = message.place, message.error
        del self._busy[place]
        if not message.finished:
            self._waiting.append(entry)
        if error is None:
            entry.turns += 1
            self._proven.add(place)
            self._failed_in_a_row[place].clear()
            return
        entry.failures.append((place, error))
        if isinstance(error, InputError) or (len(entry.failures) > 1 and place in self._proven):
            self._fail(entry)
            return
        self._proven.discard(place)
        self._failed_in_a_row[place].add(entry)
        if place not in self._active():
            _log.warning("worker %d keeps failing (%s), so the others take its work", place, error)
        elif isinstance(error, WorkerDied) and len(entry.failures) == 1:
            _log.warning("%s: %s, so it goes on from its last saved step", entry.item, error)

    def _fail(self, entry: Entry) -> None:
        """The item was at fault, so its workers are cleared."""
        self._waiting.remove(entry)
        for failed in self._failed_in_a_row:
            failed.discard(entry)
        self._watch(Failed(entry.item, entry.failures[-1][1]))
