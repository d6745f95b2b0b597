"""What the command knows of one task, whatever the method."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from arc_tasks import Attempts, Task
from arclab.execution.runner import Planned
from arclab.execution.store import Shelf


@dataclass
class Outcome(ABC):
    """Its runs, a seed each. All dicts are by a run's key."""

    task: Task
    plans: Sequence[Planned]
    steps: dict[str, int] = field(default_factory=dict)
    finished: set[str] = field(default_factory=set)
    failed: bool = False

    @abstractmethod
    def take(self, report: Any, shelf: Shelf) -> Mapping[str, bytes]:
        """Notes the news of a run. Returns any files that it has for the user, by the end of their names."""

    @property
    @abstractmethod
    def attempts(self) -> tuple[Attempts, ...]:
        """The answer so far."""

    @property
    @abstractmethod
    def captions(self) -> Sequence[tuple[str, str]]:
        """For the picture: a few words under each attempt."""

    @property
    @abstractmethod
    def figures(self) -> Mapping[str, str]:
        """For the summary, by column."""

    @property
    def is_complete(self) -> bool:
        return len(self.finished) == len(self.plans)

    @property
    def status(self) -> str:
        if self.failed:
            return "failed"
        if not self.is_complete:
            return "stopped" if any(self.steps.values()) else "not started"
        return "done"


def span(numbers: Iterable[int]) -> str:
    """The least and the most over a task's seeds."""
    ordered = sorted(set(numbers))
    return "-".join(f"{n:,}" for n in ordered[:1] + ordered[1:][-1:]) or "-"
