"""How far a batch is, and how long it has left: a bar on a terminal, and a line now and then elsewhere."""

import math
import sys
import time
from collections.abc import Hashable, Mapping
from typing import Self, TextIO, cast

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from arclab.execution.streams import Lenient

_LINE_SECONDS = 30


class BatchProgress:
    """Each part weighs what it costs. Work found in the store moves the bar, but says nothing of speed."""

    def __init__(self, costs: Mapping[Hashable, float], noun: str, *, deadline: float = math.inf) -> None:
        self._costs, self._noun, self._deadline = costs, noun, deadline
        self._done = dict.fromkeys(costs, 0.0)
        self._finished = 0
        self._began = self._last_line = self._first_work = self._last_work = time.monotonic()
        self._worked = 0.0
        self._console = Console(file=cast(TextIO, Lenient(sys.stderr)))
        self._bar = Progress(
            BarColumn(bar_width=24),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            disable=not self._console.is_interactive,
        )
        self._task = self._bar.add_task(self.text, total=1)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def update(
        self,
        part: Hashable,
        done: float,
        *,
        worked: float = 0.0,
        took: float = math.inf,
        finished: bool = False,
    ) -> None:
        """`done` is the share of the part that is over, and `worked` the share that just `took` seconds."""
        self._done[part] = done
        self._finished += finished
        if worked:
            if not self._worked:  # a worker's start says nothing of speed either
                self._first_work = max(self._began, time.monotonic() - took)
            self._worked += worked * self._costs[part]
            self._last_work = time.monotonic()

    def show(self) -> None:
        if not self._bar.disable:
            self._bar.update(self._task, completed=self.fraction, description=self.text)
        elif time.monotonic() - self._last_line >= _LINE_SECONDS:
            self._last_line = time.monotonic()
            self._console.out(self.text, highlight=False)

    @property
    def fraction(self) -> float:
        total = sum(self._costs.values())
        return sum(self._costs[part] * done for part, done in self._done.items()) / total if total else 1.0

    @property
    def seconds_left(self) -> float | None:
        now, left = time.monotonic(), math.inf
        if self._worked:
            work_left = (1 - self.fraction) * sum(self._costs.values())
            left = work_left / self._worked * (self._last_work - self._first_work) - (now - self._last_work)
        left = min(left, self._deadline - now)
        return max(left, 0.0) if left < math.inf else None

    @property
    def text(self) -> str:
        elapsed, left = _clock(time.monotonic() - self._began), self.seconds_left
        counts = f"{math.floor(100 * self.fraction):3d}%  {self._finished}/{len(self._costs)} {self._noun}"
        return f"{counts}  {elapsed} gone" + ("" if left is None else f", about {_clock(left)} left")


def _clock(seconds: float) -> str:
    """Hours, minutes and seconds.

    >>> _clock(3725.2), _clock(100 * 3600)
    ('1:02:05', '100:00:00')
    """
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
