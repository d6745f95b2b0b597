"""What decides a search, besides its task."""

import os
from typing import Annotated

from pydantic import BeforeValidator, Field

from arc_tasks.settings import Positive, checked
from program_search.user_files import read_primitives

NUMERICS = 1
"""Goes up whenever the same task and settings may give another result."""
MOST_EFFORT = 10_000
"""A search that finds nothing takes about a day at this effort."""


def _path_as_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@checked
class Settings:
    effort: Annotated[Positive, Field(le=MOST_EFFORT)] = 1.0
    """How much work a search may do. It isn't a time, so a slow machine gives the same answers."""
    primitives: tuple[Annotated[str, BeforeValidator(_path_as_text)], ...] = ()
    """The paths of Python files with further primitives."""

    def __post_init__(self) -> None:
        for path in self.primitives:
            read_primitives(path)
