"""What decides a run, besides its task. This module doesn't import torch, so a refusal is instant."""

import math
from functools import cache
from numbers import Integral
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from arc_tasks import Task, code
from arc_tasks.settings import Count, CountOrZero, Number, Positive, PositiveOrZero, Whole, checked
from compressarc.architecture import LAYER_STEPS, LAYERS, Architecture, own_step
from compressarc.layout import Layout
from compressarc.puzzle import Puzzle

Backend = Literal["auto", "torch", "fused", "triton"]
Schedule = Literal["constant", "linear", "cosine"]
Beta = Annotated[Number, Field(ge=0, lt=1)]
Capacity = Annotated[Number, Field(ge=-5, le=5)]

STEPS = 2000
"""The published length of a run."""

SAMPLES = 100
"""How many samples frozen weights are asked for."""

LOSS_WEIGHTS = (1.0, 10.0)
"""The published ones: of the KL, and of the reconstruction."""

MOST_LAYERS = 64

NUMERICS = 1
"""Raised whenever settings come to give other numbers, beyond rounding. Older runs are then not reused."""


@checked
class Settings:
    """The defaults are the published method's."""

    solver: ClassVar[str] = "compressarc"
    """The module whose classes take these settings."""

    seed: Whole = 0
    decoder_seed: Whole | None = None
    """The seed of the decoder's start, if it isn't `seed`."""

    layers: Annotated[Count, Field(le=MOST_LAYERS)] = LAYERS
    layer_steps: tuple[str, ...] = LAYER_STEPS
    """In order: built-in steps by name, `published` for all seven, and your own as `FILE.py:NAME`."""
    kl_weight: PositiveOrZero = LOSS_WEIGHTS[0]
    reconstruction_weight: Positive = LOSS_WEIGHTS[1]
    initial_capacity: Capacity = 0.0
    """Each latent channel starts with 10,000 · exp(10 · this) nats."""
    early_steps: CountOrZero = 150
    """The guesses of so many first steps count for almost nothing in the vote."""

    optimizer: str = "adam"
    """`adam`, `muon`, `es`, or a torch optimiser as `MODULE:NAME` or `FILE.py:NAME`."""
    learning_rate: Positive = 0.01
    betas: tuple[Beta, Beta] = (0.5, 0.9)
    """Of `adam` and `muon`."""
    warmup_steps: CountOrZero = 0
    schedule: Schedule = "constant"
    schedule_steps: Count = STEPS
    """A falling rate reaches zero here, however long the run is."""
    subspace: Count | None = None
    """Train in this many random directions only."""
    scale_steps: bool = False
    """In a subspace, multiply the learning rate and the perturbation by √(parameters / directions)."""
    population: Annotated[Count, Field(multiple_of=2)] = 16
    """Evolution strategies' forward passes a generation, in mirrored pairs."""
    perturbation: Positive = 0.01
    """Evolution strategies' noise: the standard deviation for each trained number."""

    def __post_init__(self) -> None:
        groups = (LAYER_STEPS if step == "published" else [step] for step in self.layer_steps)
        object.__setattr__(self, "layer_steps", tuple(step for group in groups for step in group))
        if not self.layer_steps:
            raise ValueError("layer_steps must be one step or more")
        if self.optimizer not in ("adam", "muon", "es") and ":" not in self.optimizer:
            raise ValueError(f"optimizer must be adam, muon, es or MODULE:NAME, not {self.optimizer!r}")
        if self.optimizer not in ("adam", "muon") and self.betas != type(self).betas:
            raise ValueError(f"betas belong to the optimizer adam or muon, not to {self.optimizer}")
        if self.optimizer == "muon" and self.subspace:
            raise ValueError(
                "muon updates whole matrices, so a subspace needs another optimizer, such as adam"
            )
        if self.schedule == "constant" and self.schedule_steps != STEPS:
            raise ValueError("schedule_steps needs a schedule: linear or cosine")
        for step in self.layer_steps:
            if step not in LAYER_STEPS:
                own_step(step)
        if ":" in self.optimizer:
            code.load(self.optimizer)

    @property
    def architecture(self) -> Architecture:
        return _architecture(self.layers, self.layer_steps)

    @property
    def loss_weights(self) -> tuple[float, float]:
        return float(self.kl_weight), float(self.reconstruction_weight)

    def puzzle(self, task: Task) -> Puzzle:
        return Puzzle.from_task(task)

    def rate_share(self, step: int) -> float:
        """The share of the learning rate that the update after `step` earlier ones takes.

        >>> [Settings(schedule="linear", schedule_steps=4, warmup_steps=2).rate_share(n) for n in range(6)]
        [0.5, 0.75, 0.5, 0.25, 0.0, 0.0]
        """
        gone = min(step / self.schedule_steps, 1.0)
        fall = {"constant": 1.0, "linear": 1 - gone, "cosine": (1 + math.cos(math.pi * gone)) / 2}
        return fall[self.schedule] * min((step + 1) / max(self.warmup_steps, 1), 1.0)

    def check(self, task: Task) -> None:
        """Refuses settings that this task can't be trained with."""
        if self.subspace and not is_all_black(task) and self.subspace > (size := parameter_count(task, self)):
            raise ValueError(f"subspace is {self.subspace}, but task {task.id!r} has only {size} parameters")


_architecture = cache(Architecture)


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}")


def check_packable(settings: Settings, bits: int = 1) -> None:
    if bits not in range(1, 17):
        raise ValueError(f"bits must be from 1 to 16, not {bits}")
    if settings.solver != Settings.solver:
        raise ValueError(f"a run of {settings.solver} can't be packed")
    if not set(settings.layer_steps) <= set(LAYER_STEPS):
        raise ValueError("a run with a step of your own can't be packed: a packed file holds no code")


def layout_of(task: Task, settings: Settings | None = None) -> Layout:
    settings = settings or Settings()
    return Layout(settings.puzzle(task), settings.architecture)


def parameter_count(task: Task, settings: Settings | None = None) -> int:
    return layout_of(task, settings).size


def is_all_black(task: Task) -> bool:
    """Such a task has no model. Its answer is `Solution.blank`."""
    return Puzzle.from_task(task).is_all_black
