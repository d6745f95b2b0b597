"""What the command says, and how it exits. Users' ids and paths are never markup."""

import io
import logging
import re
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from arc_tasks import InputError
from arc_tasks.errors import printable, shorten
from arclab.execution.result import Result
from arclab.execution.streams import Lenient, discard

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

_STYLES = {"done": "green", "yes": "green", "better": "green", "failed": "bold red", "worse": "red"}


def say(text: str) -> None:
    Lenient(sys.stderr).write(f"arclab: {printable(text)}\n")


def say_failures(results: Sequence[Result]) -> None:
    for result in (result for result in results if result.error):
        say(f"task {result.task.id!r} failed: {cause_of(result.error)}")


def cause_of(error: BaseException | None) -> str:
    if is_out_of_memory(error):
        return "out of memory; try fewer --jobs or a smaller task, or raise the limit"
    if isinstance(error, InputError):
        return str(error)
    # A worker's traceback comes as text. Its last frame outside the libraries is likeliest to be at fault.
    frames = re.findall(r'File "(.+)", line (\d+)', str(error and error.__cause__))
    own = [f" ({file}, line {line})" for file, line in frames if "site-packages" not in file]
    place = "".join(own[-1:]).replace("<dynamic-code>", "your method's file")  # cloudpickle drops its name
    return f"{type(error).__name__}: {error}{place}"


def is_out_of_memory(error: BaseException | None) -> bool:
    """torch and the loader of shared libraries report it in errors of other kinds."""
    signs = ("allocate memory", "failed to map segment", "can't start new thread", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def show(text: str, *, as_one_line: bool = False) -> None:
    """Prints a result. A reader that leaves early, as `head` does, changes nothing else."""
    try:
        print(printable(text) if as_one_line else text, flush=True)
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            say(f"standard output: {error.strerror}")
            raise typer.Exit(FAILED) from None


def show_table(rows: Sequence[Mapping[str, str]], *, words: int) -> None:
    """The first `words` columns are text, and the others figures. A row may lack some."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    titles = list(dict.fromkeys(title for row in sorted(rows, key=len, reverse=True) for title in row))
    for place, title in enumerate(titles):
        heading = Text("\n".join(map(printable, title.split("\n"))))
        table.add_column(heading, justify="left" if place < words else "right", overflow="fold")
    for row in rows:
        cells = (row.get(title, "-") for title in titles)
        table.add_row(*(Text(shorten(printable(cell), 100), style=_STYLES.get(cell, "")) for cell in cells))
    show_rich(table)


def show_rich(*lines: Any) -> None:
    """Rich's own write would exit on a broken pipe."""
    text, is_terminal = io.StringIO(), sys.stdout.isatty()
    console = Console(file=text, force_terminal=is_terminal, width=None if is_terminal else 1000)
    for line in lines:
        console.print(line, soft_wrap=isinstance(line, Text))
    show("\n".join(line.rstrip() for line in text.getvalue().splitlines()))


class SayHandler(logging.Handler):
    """Says each warning once, though files are read for their tasks and again for their answers."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            say(message)


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    """Inside it SIGTERM is Ctrl-C, since batch systems stop a job with it."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


@contextmanager
def refusing() -> Iterator[None]:
    """While settings are being checked, a ValueError is the user's to fix."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
