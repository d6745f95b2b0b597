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
from arclab.cli.outcome import Outcome, span
from arclab.execution.store import remove_drafts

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
        submission = {outcome.task.id: outcome.attempts for outcome in outcomes}
        with self._lock:
            arc_tasks.write_submission(self.submission, submission)

    def write_picture(self, outcome: Outcome) -> None:
        figure = arc_tasks.draw(outcome.task, outcome.attempts, captions=outcome.captions)
        figure.savefig(picture := io.BytesIO(), format="png")
        self.write_for(outcome.task, ".png", picture.getvalue())

    def write_for(self, task: arc_tasks.Task, ending: str, data: bytes) -> None:
        with self._lock:
            arc_tasks.write_atomically(self.path / f"{arc_tasks.file_name(task.id)}{ending}", data)


def print_summary(outcomes: Sequence[Outcome]) -> None:
    rows = [{"steps": span(outcome.steps.values()), **outcome.figures} for outcome in outcomes]
    titles = dict.fromkeys(title for row in rows for title in row)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("task", overflow="fold")
    table.add_column("status", no_wrap=True)
    for title in titles:
        table.add_column(title, justify="right", no_wrap=True)
    for outcome, row in zip(outcomes, rows, strict=True):
        table.add_row(
            Text(shorten(printable(outcome.task.id), 100)),
            Text(outcome.status, style=_STATUS_STYLES.get(outcome.status, "yellow")),
            *(row.get(title, "-") for title in titles),
        )
    console = Console()
    with showing():
        with console.capture() as rendered:  # its own write would exit on a broken pipe
            console.print(table)
        sys.stdout.write(rendered.get())
