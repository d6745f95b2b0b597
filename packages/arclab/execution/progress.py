"""How far a batch is, and how long it has left: a bar on a terminal, and a line now and then elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import TextIO, cast

from rich.console import Console
from rich.progress import BarColumn, Progress

from arclab.execution.streams import Lenient

_LINE_SECONDS = 30


@contextmanager
def progress_bar(total: float, count: int, deadline: float) -> Iterator[Callable[[int, float, float], None]]:
    """Gives a function of the items that are finished, the work that is left, and the work done so far."""
    console = Console(file=cast(TextIO, Lenient(sys.stderr)))
    options = {"transient": True, "redirect_stdout": False, "disable": not console.is_interactive}
    bar = Progress(BarColumn(24), "{task.description}", console=console, **options)  # type: ignore[arg-type]
    task, began, lines = bar.add_task("", total=total), time.monotonic(), 0

    def show(finished: int, left: float, worked: float) -> None:
        nonlocal lines
        gone = time.monotonic() - began
        text = (
            f"{int(100 - 100 * left / total):3d}%  {finished}/{count} done  {timedelta(0, round(gone))} gone"
        )
        if worked > 0:
            to_go = max(0, min(gone * left / worked, deadline - began - gone))
            text += f", about {timedelta(0, round(to_go))} left"
        bar.update(task, completed=total - left, description=text)
        if bar.disable and gone >= (lines + 1) * _LINE_SECONDS:
            lines += 1
            console.out(text, highlight=False)

    with nullcontext() if bar.disable else bar:
        yield show
