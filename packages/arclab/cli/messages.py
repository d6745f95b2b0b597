"""What the command says on stderr, and how it exits. Users' ids and paths are never markup."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from arc_tasks import InputError
from arc_tasks.errors import printable

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def say(text: str) -> None:
    sys.stderr.write(f"arclab: {printable(text)}\n")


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
