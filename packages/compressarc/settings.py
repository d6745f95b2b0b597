"""What decides a run, besides its task. This module doesn't import torch, so a refusal is instant."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from arc_tasks import Task
from compressarc.layout import Layout
from compressarc.puzzle import Puzzle

Backend = Literal["auto", "torch", "fused"]
Optimizer = Literal["adam", "es"]

STEPS = 2000
"""The published length of a run."""

SAMPLES = 100
"""How many samples frozen weights are asked for."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are the published method's."""

    seed: int = 0
    decoder_seed: int | None = None
    """The seed of the decoder's start, if it isn't `seed`."""
    optimizer: Optimizer = "adam"
    learning_rate: float = 0.01
    subspace: int | None = None
    """Train in this many random directions only."""
    scale_steps: bool = False
    """In a subspace, multiply the learning rate and the perturbation by √(parameters / directions)."""
    population: int = 16
    """Evolution strategies' forward passes a generation, in mirrored pairs."""
    perturbation: float = 0.01
    """Evolution strategies' noise: the standard deviation for each trained number."""

    def __post_init__(self) -> None:
        if self.optimizer not in get_args(Optimizer):
            raise ValueError(f"optimizer must be adam or es, not {self.optimizer!r}")
        for name in ("learning_rate", "perturbation"):
            if not 0 < (value := getattr(self, name)) < math.inf:
                raise ValueError(f"{name} must be a positive number, not {value}")
        if self.subspace is not None and self.subspace < 1:
            raise ValueError(f"subspace must be at least 1, not {self.subspace}")
        if self.population < 2 or self.population % 2:
            raise ValueError(f"population must be even and at least 2, not {self.population}")

    def check(self, task: Task) -> None:
        """Refuses settings that this task can't be trained with."""
        if self.subspace and not is_all_black(task) and self.subspace > (size := parameter_count(task)):
            raise ValueError(f"subspace is {self.subspace}, but task {task.id!r} has only {size} parameters")


def parameter_count(task: Task) -> int:
    return Layout(Puzzle.from_task(task)).size


def is_all_black(task: Task) -> bool:
    """Such a task has no model. Its answer is `Solution.blank`."""
    return Puzzle.from_task(task).is_all_black
