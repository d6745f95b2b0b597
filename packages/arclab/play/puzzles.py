"""What the page may send: a small task, and a program's text. It is never a path, and never Python."""

from typing import Any, NamedTuple

import program_search
from arc_tasks import Grid, InputError, Task
from arc_tasks.errors import located, shorten
from arc_tasks.public import find_public
from arc_tasks.task import grid_at

MOST_SIDE, MOST_DEMONSTRATIONS, MOST_TESTS = 30, 10, 4
MOST_CHARACTERS, MOST_BYTES = 5_000, 2_000_000
"""Of a program, and of anything that is sent."""


class Puzzle(NamedTuple):
    task: Task
    truths: list[Grid | None]
    """Of the tests. No solver sees them."""

    @classmethod
    def of(cls, data: Any) -> "Puzzle":
        """From ARC's layout."""
        task = Task.from_json("puzzle", data)
        for count, most, what in (
            (task.longest_side, MOST_SIDE, "cells a side"),
            (len(task.demonstrations), MOST_DEMONSTRATIONS, "demonstrations"),
            (len(task.test_inputs), MOST_TESTS, "test inputs"),
        ):
            if count > most:
                raise InputError(f"the playground takes up to {most} {what}, not {count}; use `arclab solve`")
        tests = enumerate(data["test"])
        truths = [
            None if each.get("output") is None else grid_at(each, "output", f"test[{n}]") for n, each in tests
        ]
        if any(max(len(each), len(each[0])) > MOST_SIDE for each in filter(None, truths)):
            raise InputError(
                f"the playground takes up to {MOST_SIDE} cells a side, and a test's answer has more"
            )
        return cls(task, truths)

    def to_json(self) -> dict[str, Any]:
        data = self.task.to_json()
        for test, truth in zip(data["test"], self.truths, strict=True):
            test |= {"output": truth} if truth else {}
        return data


def public(name: str) -> Puzzle:
    if len(found := find_public(name.strip().lower())) != 1:
        raise InputError(f"{shorten(name)!r} is not the id of a public task, such as 00d62c1b")
    [(_, data)] = found.values()
    with located(name):
        return Puzzle.of(data)


def program_of(text: object) -> program_search.Program:
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise InputError(f"the playground takes a program of up to {MOST_CHARACTERS:,} characters")
    return program_search.parse(text)
