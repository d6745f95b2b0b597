"""A training step as an object. `training.choose_stepper` picks one, and `Stepping` runs it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from compressarc.training import Training


class Stepper:
    """Makes a run's whole steps: the pass, the gradient, the update and the vote. This one uses autograd."""

    def __init__(self, run: "Training") -> None:
        self.run = run

    def step(self, most: int) -> None:
        """Makes one update, or up to `most` where they are cheaper together."""
        self.run.update()
