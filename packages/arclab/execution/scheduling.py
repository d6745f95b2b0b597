"""Policy: which waiting item a free worker gets next, and for how long."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Entry:
    """An item in the queue, with all that is known of it so far."""

    item: Any
    work: float = 1.0
    turns: int = 0
    latest: Any = None
    """Its `Run` so far, with the candidates and their evidence."""
    failures: list[tuple[int, BaseException]] = field(default_factory=list)
    """Each with its worker's place."""
    error: BaseException | None = None
    """Why it was given up."""


Scheduler = Callable[[Sequence[Entry], int, float], tuple[Entry, float] | None]
"""From the waiting entries, the number of workers and the seconds left, to an entry and its seconds.

None leaves the worker idle. The batch ends when all are idle.
"""

_SHARE = 0.9
"""A turn leaves some of its share for loading and saving, so that the last items get theirs too."""


def equal_shares(waiting: Sequence[Entry], workers: int, seconds: float) -> tuple[Entry, float]:
    """In rounds, each of which shares out the time that is left.

    The largest go first, so that none is left to run alone. Under a time limit the smallest do, so that the
    time that they don't need goes to the rest.
    """
    fewest = min(entry.turns for entry in waiting)
    due = [entry for entry in waiting if entry.turns == fewest]
    chosen = (max if seconds == math.inf else min)(due, key=lambda entry: entry.work)
    return chosen, _SHARE * seconds / math.ceil(len(due) / workers)
