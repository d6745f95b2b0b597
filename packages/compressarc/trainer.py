"""A Lightning Trainer for one run among many: on one device, silent, and writing nothing."""

import logging
import warnings
from collections.abc import Sequence

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.warnings import PossibleUserWarning


def fit_quietly(
    module: LightningModule, *, steps: int, device: torch.device, callbacks: Sequence[Callback] = ()
) -> None:
    loggers = [logging.getLogger(f"lightning.{part}.utilities.rank_zero") for part in ("pytorch", "fabric")]
    loggers.append(logging.getLogger("lightning.pytorch.accelerators.cuda"))
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PossibleUserWarning)
            warnings.filterwarnings("ignore", ".*LeafSpec.* is deprecated")  # Lightning's own use of torch
            Trainer(
                accelerator=device.type,
                devices=1 if device.index is None else [device.index],
                max_steps=steps,
                callbacks=list(callbacks),
                logger=False,
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
                # Otherwise Lightning takes the independent processes of a SLURM job for the ranks of one fit.
                plugins=[LightningEnvironment()],
            ).fit(module)
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
