"""A training step as an object. `training.choose_stepper` picks one, and `Stepping` runs it."""

from typing import Protocol, runtime_checkable

import torch

from compressarc.callbacks import Vote
from compressarc.module import CompressARC


@runtime_checkable
class Stepped(Protocol):
    """What a stepper needs of a `Training`."""

    module: CompressARC
    vote: Vote
    device: torch.device
    optimizer: torch.optim.Optimizer

    @property
    def has_ended(self) -> bool: ...

    def update(self) -> None: ...


class Stepper:
    """Makes a run's whole steps: the pass, the gradient, the update and the vote. This one uses autograd."""

    def __init__(self, run: Stepped) -> None:
        self.run = run

    def step(self, most: int) -> None:
        """Makes one update, or up to `most` where they are cheaper together."""
        self.run.update()
