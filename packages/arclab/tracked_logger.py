"""Lightning's W&B logger, on a run that a `Tracker` keeps. Importing this takes as long as Lightning does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.utilities import rank_zero_only

from arclab.tracking import TrackedRun, Tracker


class TrackedLogger(WandbLogger):
    """Unlike its parent it never raises or asks for a login, and a process may have several at once.

    Unless it `closes` the run at the end of a fit that went well, the caller does.
    """

    def __init__(self, run: TrackedRun, closes: bool = True) -> None:
        super().__init__(save_dir=run.tracker.folder, experiment=cast(Any, run))
        self.run, self.closes = run, closes

    def __reduce__(self) -> tuple[Any, ...]:
        """A spawned rank would otherwise start a run of its own, with W&B's defaults."""
        return type(self), (self.run, self.closes)

    @rank_zero_only
    def log_hyperparams(self, params: Any) -> None:
        self.run.configure(params)

    def finalize(self, status: str) -> None:
        if (failed := status != "success") or self.closes:
            self.run.close(failed=failed)
            self.run.tracker.wait()


def logged_fit(tracker: Tracker, checkpoint: Path, config: Mapping[str, Any]) -> dict[str, Any]:
    """A Trainer's options for a fit that resumes from any `checkpoint`, and is then the same run."""
    name, key = f"pretraining-{checkpoint.stem[:8]}", "/".join(checkpoint.parts[-3:])
    run = TrackedRun(tracker, name, config, key=key, anew=not checkpoint.exists())
    return {"logger": [TrackedLogger(run)], "callbacks": [LambdaCallback(on_train_start=_log_earlier_losses)]}


def _log_earlier_losses(trainer: Trainer, module: Any) -> None:
    """W&B lacks them if the fit was killed, or wasn't logged."""
    for logger in (each for each in trainer.loggers if isinstance(each, TrackedLogger)):
        for step, loss in enumerate(module.losses):
            logger.log_metrics({"loss": loss}, step)
