"""What decides a search, besides its task."""

import difflib
import os
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from arc_tasks import Augmentation, Task
from arc_tasks.errors import located
from arc_tasks.settings import Positive, checked
from program_search.forms import usual_form
from program_search.limits import MOST_EFFORT
from program_search.parsing import parse
from program_search.programs import Program
from program_search.user_files import operations_with

NUMERICS = 4
"""Goes up whenever the same task and settings may give another result."""

Strategy = Literal[
    "views",
    "fitting",
    "rules",
    "turning",
    "polishing",
    "second_pass",
    "objects",
    "building",
    "usual_form",
    "rearranging",
    "habits",
]


def _as_text(value: object) -> object:
    return (
        os.fspath(value)
        if isinstance(value, os.PathLike)
        else str(value)
        if isinstance(value, Program)
        else value
    )


Text = Annotated[str, BeforeValidator(_as_text)]


@checked
class Settings:
    effort: Annotated[Positive, Field(le=MOST_EFFORT)] = 10.0
    """About the most work units that a search takes."""
    primitives: tuple[Text, ...] = ()
    """The paths of Python files with further primitives."""
    start_from: Text | None = None
    """A program to go on from, or its text."""
    without: tuple[str, ...] = ()
    """The names of operations that no program may use."""
    skip: tuple[Strategy, ...] = ()

    def __post_init__(self) -> None:
        known = operations_with(self.primitives)
        for name in (name for name in self.without if name not in known):
            [nearest] = difflib.get_close_matches(name, known, n=1, cutoff=0)
            raise ValueError(f"without: there is no operation {name!r}; the nearest is {nearest!r}")
        if (program := self.program) and (both := program.operations.intersection(self.without)):
            raise ValueError(f"the start uses {min(both)}, which `without` leaves out")

    def form_of(self, task: Task) -> Augmentation:
        """The form in which the task is searched. What a user wrote is about the task as it is."""
        is_kept = self.primitives or self.start_from is not None or "usual_form" in self.skip
        return Augmentation() if is_kept else usual_form(task)

    @property
    def program(self) -> Program | None:
        with located("start_from"):
            return None if self.start_from is None else parse(self.start_from, self.primitives)
