"""What is asked of a run, and the records that it leaves on its shelf.

history           the longest so far; a shorter run's is its beginning
state-N           all that is needed to go on from N updates, with Adam's moments
weights-N         the trained numbers of a run that was asked for N updates
samples-N         100 samples of the frozen weights after N updates
packed-N-B        the weights after N updates as a file of B bits a number, with its samples
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from arclab.compressing.spec import RunSpec, run_key
from arclab.execution.store import Arrays, Shelf
from compressarc import History, Samples, Solution, estimated_memory, is_all_black, step_flops

NO_HISTORY = History(np.zeros(0), np.zeros(0), np.zeros((0, 2), np.int32), np.zeros((0, 2)), ())

_FIXED_FLOPS = 150_000_000
"""The time that a step takes whatever the task's size, as arithmetic."""


@dataclass(frozen=True)
class Plan:
    """A spec, with where it runs and how far."""

    spec: RunSpec
    backend: Literal["torch", "fused"]
    device: str
    steps: int
    sample_every: int | None = None
    bits: int | None = None

    @cached_property
    def key(self) -> str:
        return run_key(self.spec, backend=self.backend, device=self.device)

    @cached_property
    def is_blank(self) -> bool:
        return is_all_black(self.spec.task)

    @cached_property
    def memory(self) -> int:
        return 0 if self.is_blank else estimated_memory(self.spec.task, backend=self.backend)

    @cached_property
    def cost(self) -> float:
        """In proportion to the time of one update. A forward pass is about a third of a step."""
        settings = self.spec.settings
        passes = (settings.population + 1) / 3 if settings.optimizer == "es" else 1
        return 0 if self.is_blank else passes * (_FIXED_FLOPS + step_flops(self.spec.task))

    @property
    def checkpoints(self) -> tuple[int, ...]:
        """The updates after which the frozen weights are sampled."""
        every = self.sample_every or self.steps
        return (*range(every, self.steps, every), self.steps)


@dataclass(frozen=True)
class Stint:
    updates: int
    history: History
    state: Arrays
    samples: Arrays | None
    seconds: float


def read_history(shelf: Shelf) -> History:
    arrays = shelf.read("history")
    return NO_HISTORY if arrays is None else History.from_arrays(arrays)


def samples_to_arrays(samples: Samples) -> Arrays:
    distinct = list(dict.fromkeys(samples.answers))
    grids = json.dumps([distinct, samples.solution.attempts], separators=(",", ":"))
    return {
        "grids": np.frombuffer(grids.encode(), dtype=np.uint8),
        "choices": np.array([distinct.index(answer) for answer in samples.answers], dtype=np.int32),
        "loss": np.array(samples.loss),
        "shares": np.array(samples.solution.shares),
    }


def samples_from_arrays(arrays: Arrays) -> Samples:
    distinct, attempts = _tuples(json.loads(arrays["grids"].tobytes()))
    solution = Solution(attempts, tuple(arrays["shares"].tolist()), len(distinct) or None)
    return Samples(tuple(distinct[choice] for choice in arrays["choices"]), float(arrays["loss"]), solution)


def _tuples(value: list[Any]) -> Any:
    return tuple(map(_tuples, value)) if value and isinstance(value[0], list) else tuple(value)
