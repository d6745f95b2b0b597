"""What the command says, and how it exits. Users' ids and paths are never markup."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from arc_tasks import InputError
from arc_tasks.errors import printable

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def say(text: str) -> None:
    sys.stderr.write(f"arclab: {printable(text)}\n")


def show(text: str) -> None:
    with showing():
        print(text)


@contextmanager
def showing() -> Iterator[None]:
    """Around the printing of a result. A reader that leaves early, as `head` does, changes nothing else."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        # Otherwise Python meets the same error when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            say(f"standard output: {error.strerror}")
            raise typer.Exit(FAILED) from None


class SayHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def refusing() -> Iterator[None]:
    """While settings are being checked, a ValueError is the user's to fix."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
