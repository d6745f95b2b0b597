"""What decides a conditioned run. This module doesn't import torch."""

from dataclasses import dataclass

from arc_tasks import Task
from compressarc import settings
from compressarc.conditioned.puzzle import ConditionedPuzzle

STEPS = 400

NUMERICS = 1
"""Raised whenever these settings come to give other numbers. Older runs are then not reused."""


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    """CompressARC's, with other defaults, and these."""

    initial_capacity: float = -0.6
    reconstruction_weight: float = 3.0
    early_steps: int = 40

    reconstruct_inputs: bool = False
    """Whether the loss counts the inputs too, as the published one does."""
    predict_size: bool = True
    """Take the test outputs' sizes from a rule that fits the demonstrations, if there is one."""
    overlays: bool = True
    """Where the size changes, also give the input tiled, scaled and cropped to the output's size."""
    background: bool = True
    """Treat the commonest colour as the published method treats black."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.optimizer == "es":
            raise ValueError("the conditioned solver needs an optimizer that takes gradients, not es")

    def puzzle(self, task: Task) -> ConditionedPuzzle:
        return ConditionedPuzzle.of(
            task,
            predict_size=self.predict_size,
            background=self.background,
            reconstructs_inputs=self.reconstruct_inputs,
            overlays=self.overlays,
        )
