"""The folder that `solve` writes to, and the table that it prints."""

import io
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from filelock import FileLock
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

import arc_tasks
from arc_tasks.errors import printable, shorten
from arclab.cli.messages import showing
from arclab.cli.outcome import Outcome
from arclab.records import Plan
from arclab.store import remove_drafts
from compressarc import SAMPLES

_STATUS_STYLES = {"done": "green", "all black": "green", "failed": "bold red"}


class OutputFolder:
    """Commands may share it, so each writes under a lock, and a draft found under the lock is dead."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.submission = path / "submission.json"
        self.store = path / ".runs"  # hidden, since folders of tasks are read recursively
        self._lock = FileLock(self.store / "output.lock")

    def clear_drafts(self) -> None:
        with self._lock:
            remove_drafts(self.path)

    def write_submission(self, outcomes: Iterable[Outcome]) -> None:
        submission = {outcome.task.id: outcome.solution.attempts for outcome in outcomes}
        with self._lock:
            arc_tasks.write_submission(self.submission, submission)

    def write_picture(self, outcome: Outcome) -> None:
        task, solution = outcome.task, outcome.solution
        first, second = (f"{share:.0%} of the vote" for share in solution.shares)
        figure = arc_tasks.draw(task, solution.attempts, captions=[(first, second)] * len(task.test_inputs))
        figure.savefig(picture := io.BytesIO(), format="png")
        self._write(f"{arc_tasks.file_name(task.id)}.png", picture.getvalue())

    def write_packed(self, task: arc_tasks.Task, plan: Plan, data: bytes) -> None:
        self._write(f"{arc_tasks.file_name(task.id)}.seed{plan.spec.settings.seed}.arcq", data)

    def _write(self, name: str, data: bytes) -> None:
        with self._lock:
            arc_tasks.write_atomically(self.path / name, data)


def print_summary(outcomes: Sequence[Outcome]) -> None:
    packed = any(outcome.sizes for outcome in outcomes)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("task", overflow="fold")
    table.add_column("status", no_wrap=True)
    distinct = f"distinct\nin {SAMPLES}"
    for title in ("steps", "attempt 1\nvote", "attempt 2\nvote", distinct, *["bytes"] * packed):
        table.add_column(title, justify="right", no_wrap=True)
    for outcome in outcomes:
        voted = any(outcome.steps.values())
        table.add_row(
            Text(shorten(printable(outcome.task.id), 100)),
            Text(outcome.status, style=_STATUS_STYLES.get(outcome.status, "yellow")),
            _span(outcome.steps.values()),
            *(f"{share:.1%}" if voted else "-" for share in outcome.solution.shares),
            _span(frozen.distinct for frozen in outcome.frozen.values() if frozen.distinct),
            *[_span(outcome.sizes.values())] * packed,
        )
    console = Console()
    with showing():
        with console.capture() as rendered:  # its own write would exit on a broken pipe
            console.print(table)
        sys.stdout.write(rendered.get())


def _span(numbers: Iterable[int]) -> str:
    """The least and the most over a task's seeds."""
    ordered = sorted(set(numbers))
    return "-".join(f"{n:,}" for n in ordered[:1] + ordered[1:][-1:]) or "-"
