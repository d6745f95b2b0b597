"""What decides a conditioned run. This module doesn't import torch."""

from typing import Annotated, ClassVar

from pydantic import Field

from arc_tasks import Task
from arc_tasks.settings import CountOrZero, Positive, PositiveOrZero, checked
from compressarc import settings
from compressarc.conditioned.puzzle import ConditionedPuzzle

STEPS = 300

NUMERICS = 1
"""Raised whenever these settings come to give other numbers. Older runs are then not reused."""


@checked
class Settings(settings.Settings):
    """CompressARC's, with other defaults, and these."""

    solver: ClassVar[str] = "compressarc.conditioned"

    initial_capacity: settings.Capacity = -0.4
    reconstruction_weight: Positive = 3.0
    early_steps: CountOrZero = 40
    optimizer: str = "muon"
    learning_rate: Positive = 0.02
    betas: tuple[settings.Beta, settings.Beta] = (0.7, 0.95)

    predict_size: bool = True
    """Take the test outputs' sizes from a rule that fits the demonstrations, if there is one."""
    overlays: bool = True
    """Give the turned, tiled, scaled or cropped copies of the input that say most about the output."""
    attributes: bool = True
    """Give the attributes of each cell, such as its object's size, that say most about what changes."""
    copy_gates: bool = True
    """Let the output copy the input and its overlays directly, and fix its place at the top left."""
    background: bool = True
    """Treat the commonest colour as the published method treats black."""
    stop_share: Annotated[PositiveOrZero, Field(le=1)] = 0.85
    """A run whose demonstrations are right stops once each leader has this share of its vote. 1 is never."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.optimizer == "es":
            raise ValueError("the conditioned solver needs an optimizer that takes gradients, not es")

    def puzzle(self, task: Task) -> ConditionedPuzzle:
        return ConditionedPuzzle.of(
            task,
            predict_size=self.predict_size,
            background=self.background,
            overlays=self.overlays,
            attributes=self.attributes,
            copy_gates=self.copy_gates,
        )
