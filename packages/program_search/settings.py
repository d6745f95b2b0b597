"""What decides a search, besides its task."""

import math
from dataclasses import dataclass

from program_search.user_files import read_primitives

NUMERICS = 1
"""Goes up whenever the same task and settings may give another result."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    effort: float = 1.0
    """How much work a search may do. It isn't a time, so a slow machine gives the same answers."""
    primitives: tuple[str, ...] = ()
    """The paths of Python files with further primitives."""

    def __post_init__(self) -> None:
        if not 0 < self.effort < math.inf:
            raise ValueError(f"effort must be a positive number, not {self.effort}")
        if isinstance(self.primitives, str):
            raise ValueError(f"primitives must be a tuple of paths, such as ({self.primitives!r},)")
        object.__setattr__(self, "primitives", tuple(map(str, self.primitives)))
        for path in self.primitives:
            read_primitives(path)
