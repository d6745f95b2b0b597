"""The Lightning module that runs a stepper, under manual optimisation."""

import time
from typing import Any

import torch
from lightning.pytorch import LightningModule

from compressarc.recorder import BATCH
from compressarc.stepper import Stepper


class Stepping(LightningModule):
    """Fits a run by its stepper, up to `steps` updates or the monotonic time `until`.

    A batch is a block of steps, since Lightning's hooks would take a tenth of a small task's step.
    """

    def __init__(self, stepper: Stepper, steps: int | float, until: float) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.stepper, self.steps, self.until = stepper, steps, until
        self.learner = stepper.run.module

    def training_step(self, batch: Any) -> None:
        end = int(min(self.learner.updates + BATCH, self.steps))
        while self.learner.updates < end:
            self.stepper.step(end - self.learner.updates)
            if self.stepper.run.has_ended or time.monotonic() >= self.until:
                break

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.stepper.run.optimizer

    def train_dataloader(self) -> Any:
        return self.learner.train_dataloader()

    def on_train_start(self) -> None:
        self.learner.on_train_start()

    def teardown(self, stage: str) -> None:
        self.learner.teardown(stage)
