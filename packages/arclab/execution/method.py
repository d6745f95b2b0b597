"""The interface of a solver: a `Method` holds the settings, and starts a `Learner` on a task."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from arc_tasks import Prediction, Task
from arc_tasks.settings import Count, Whole, checked
from arclab.execution.scheduling import equal_shares
from arclab.execution.store import Arrays, json_array
from arclab.execution.workers import Workers


@dataclass(frozen=True)
class Cost:
    work: float
    """Of one step, in work units: estimated from the task alone, and about a core-second each."""
    memory: int = 500_000_000
    gpu_memory: int | None = None
    """The bytes that it needs of a GPU, if that isn't `memory`."""
    shares_process: bool = False
    """Whether runs on one GPU are threads, which give way to each other at `arc_optim.streams.wait`."""

    def memory_of(self, device: str) -> int:
        return self.gpu_memory if device == "cuda" and self.gpu_memory else self.memory


class Learner:
    """One method at work on one task, inside a worker. Write `step`, `prediction`, `state` and `load`."""

    steps = 0
    """How many are made. It is counted for you, and set before `load`."""
    threads = 1
    """How many cores it may keep busy in the next `advance`. No answer may depend on it."""

    def step(self) -> None:
        raise NotImplementedError

    def prediction(self) -> Prediction:
        raise NotImplementedError

    def state(self) -> Arrays | None:
        """All that the steps have changed, as NumPy arrays. Without it, a stopped run starts again."""
        return None

    def load(self, state: Arrays) -> None:
        raise NotImplementedError

    def advance(self, steps: int, until: float) -> None:
        """Goes on to `steps` in all or, after one step at least, to the monotonic time `until`."""
        while self.steps < steps:
            self.step()
            self.steps += 1
            if time.monotonic() >= until:
                break

    def records(self) -> Mapping[str, Arrays]:
        """What to store now, besides the state."""
        return {f"answer-{self.steps}": {"json": json_array(self.prediction().to_json())}}


@checked
class Method:
    """A solver and its settings, as a frozen dataclass. A subclass needs only `start`."""

    steps: Count = 100
    seed: Whole = 0

    version: ClassVar[tuple[int, ...]] = (1,)
    """Raised when the same settings come to give other numbers. Older runs are then not reused."""
    continues: ClassVar[bool] = False
    """Whether a longer run begins as a shorter one does, so that more steps can continue a stored run."""
    answers_early: ClassVar[bool] = True
    """If not, a run keeps its worker to the end under a time limit."""
    save_seconds: ClassVar[float] = 10
    records: ClassVar[type | None] = None
    """A subclass of `Records`, if a run stores more than its answers."""
    scheduler: ClassVar[Any] = staticmethod(equal_shares)
    """A `Scheduler`."""
    weight_name: ClassVar[str] = "weight"
    """What the summary calls a candidate's weight."""

    def start(self, task: Task, device: str) -> Learner:
        raise NotImplementedError

    def cost(self, task: Task) -> Cost:
        return Cost(1e-6 * task.cells)

    def place(self, workers: Workers) -> tuple[dict[str, Any], str]:
        """The settings that depend on the machines, and the kind of device."""
        return {}, workers.device(prefer_gpu=False)

    def check_batch(self, tasks: Sequence[Task], workers: Workers, device: str) -> None:
        """May refuse the whole batch with a ValueError. It is given the tasks that still need work."""

    def unused(self) -> set[str]:
        """The settings that the others leave without effect."""
        return set()

    def identity(self) -> dict[str, Any]:
        """What goes into a run's key. A setting at None doesn't, so a new optional one keeps stored runs."""
        left_out = self.unused() | ({"steps"} if self.continues else set())
        return {name: v for name, v in self.settings().items() if v is not None and name not in left_out}

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.setting_names()}

    def changes(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return {n: v for n, v in self.settings().items() if repr(v) != repr(getattr(type(self), n, None))}

    @classmethod
    def setting_names(cls) -> list[str]:
        """Those that are shown, and can be given as text."""
        return [field.name for field in fields(cls) if field.init and field.repr]

    @classmethod
    def name(cls) -> str:
        return cls.__name__.removesuffix("Method").lower() or "method"
