"""Ends a stint of training when its time is up."""

import time
from typing import Any

from lightning.pytorch import Callback, Trainer


class Alarm(Callback):
    def __init__(self, when: float) -> None:
        self.when = when

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        trainer.should_stop |= time.monotonic() >= self.when
