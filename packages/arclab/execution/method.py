"""The interface of a solver: a `Method` holds the settings, and starts a `Learner` on a task."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from arc_tasks import Prediction, Task, code
from arclab.execution.machine import check_count
from arclab.execution.records import Records, prediction_record
from arclab.execution.scheduling import equal_shares
from arclab.execution.store import Arrays
from arclab.execution.workers import Workers


@dataclass(frozen=True)
class Cost:
    work: float
    """Of one step, estimated from the task alone, in units of about a core-second."""
    memory: int = 500_000_000
    """The bytes that a worker needs."""
    gpu_memory: int | None = None
    """Those that it needs of a GPU, if that differs."""

    def memory_of(self, device: str) -> int:
        return self.gpu_memory if device == "cuda" and self.gpu_memory else self.memory


class Learner:
    """One method at work on one task, inside a worker. Write `step`, `prediction`, `state` and `load`."""

    steps = 0
    """How many are made. It is counted for you, and set before `load`."""

    def step(self) -> None:
        raise NotImplementedError

    def prediction(self) -> Prediction:
        """The answer so far."""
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
        """What to store now, besides the state. The method's `Records` reads it back."""
        return {f"answer-{self.steps}": prediction_record(self.prediction())}


@dataclass(frozen=True, kw_only=True)
class Method:
    """A solver and its settings, as a frozen dataclass. A subclass needs only `start`."""

    steps: int = 100
    seed: int = 0

    continues: ClassVar[bool] = False
    """Whether a longer run begins as a shorter one does, so that more steps can continue a stored run."""
    answers_early: ClassVar[bool] = True
    """If not, a run keeps its worker to the end under a time limit."""
    save_seconds: ClassVar[float] = 10
    """The most that a crash can lose, unless one step takes longer."""
    packages: ClassVar[Sequence[str]] = ()
    """Those of arclab's packages in which an edit makes another run."""
    records: ClassVar[type[Records]] = Records
    scheduler: ClassVar[Any] = staticmethod(equal_shares)
    """A `Scheduler`, for the order of turns in a batch that has only this method."""
    weight_name: ClassVar[str] = "weight"
    """What the summary calls a candidate's weight."""

    def start(self, task: Task, device: str) -> Learner:
        raise NotImplementedError

    def cost(self, task: Task) -> Cost:
        return Cost(1e-6 * task.cells)

    def place(self, workers: Workers) -> tuple[Self, str]:
        """The method with whatever depends on the machines settled, and its kind of device."""
        check_count("steps", self.steps)
        return self, workers.device(prefer_gpu=False)

    def shares_process(self) -> bool:
        """Whether its runs on one device are threads, which take turns at `arc_optim.streams.wait`."""
        return False

    def check_batch(self, tasks: Sequence[Task], workers: Workers, device: str) -> None:
        """May refuse the whole batch with a ValueError. It is given the tasks that still need work."""

    def identity(self, device: str) -> dict[str, Any]:
        """All that decides a run besides the task and the code, as JSON. It is hashed to the run's key."""
        return {"method": self.name(), "settings": self.settings_in_key(), "device": device}

    def settings_in_key(self) -> dict[str, Any]:
        return {name: v for name, v in self.settings().items() if name != "steps" or not self.continues}

    def edits(self) -> dict[str, str]:
        """Digests of the code that a worker loads from its own disk, where that isn't as released."""
        return {
            f"{name}/{part}": digest for name in self.packages for part, digest in code.edits(name).items()
        }

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.setting_names()}

    def changes(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return {
            name: v for name, v in self.settings().items() if repr(v) != repr(getattr(type(self), name, None))
        }

    @classmethod
    def setting_names(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.init and not field.name.startswith("_")]

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """As the command line means them."""
        return cls(**options)

    @classmethod
    def name(cls) -> str:
        return cls.__name__.removesuffix("Method").lower() or "method"
