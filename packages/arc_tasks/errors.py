"""The one error that bad input raises, and the words that its messages share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    r"""Bad input. The message is one line that names the file, the place and the cause.

    >>> print(InputError("two\nlines.json: no such file"))
    two\nlines.json: no such file
    """

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def printable(text: str) -> str:
    """The text with line breaks, terminal controls and undecodable bytes written as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shorten(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def describe(value: object) -> str:
    """A JSON value in a few words, however large or deep it is."""
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list | tuple):
        return "a list"
    return shorten(json.dumps(value, ensure_ascii=False, default=repr), 24)


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "s")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
