"""T1, first: a language model learns ARC's grids, on tasks that share no example with its tests."""

from dataclasses import asdict
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer

from pipelines.params.qwen import QwenParams
from pipelines.qwen_tasks import pretraining_tasks
from pipelines.tables import RESULTS, RUNS, write_table
from qwen_adapter.creation import create
from qwen_adapter.loading import load, save
from qwen_adapter.pretraining import pretrain

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab

CHECKPOINTS = RUNS / "store" / "pretraining"
POINTS = 50


def main(params: QwenParams, lab: "TrackedLab") -> None:
    tasks, settings = pretraining_tasks(params.tasks), params.pretraining
    model = load(params.start) if params.start else create(params.shape, seed=settings.seed)
    accelerator, devices = lab.devices()
    losses = pretrain(
        model,
        tasks,
        settings,
        CHECKPOINTS,
        accelerator=accelerator,
        devices=min(devices, settings.batch),
        callbacks=[_Lines()],
    )
    save(model, RESULTS / "qwen_pretrain" / "model", dtype=torch.float16)

    parameters = sum(parameter.numel() for parameter in model.parameters())
    summary = {"start": params.start, "parameters": parameters, "tasks": len(tasks), **asdict(settings)}
    write_table("qwen_pretrain/run", [summary])
    stretches = np.array_split(np.arange(len(losses)), min(POINTS, len(losses)))
    curve = [{"step": steps[-1] + 1, "loss": float(np.take(losses, steps).mean())} for steps in stretches]
    write_table("qwen_pretrain/curve", curve)
    lab.track(None, (), config=summary, curves={"loss": losses}, summary={"loss": curve[-1]["loss"]})


class _Lines(Callback):
    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        if trainer.global_step % 100 == 0 and trainer.is_global_zero:
            loss = fmean(module.losses[-100:])
            print(f"step {trainer.global_step:,} of {trainer.max_steps:,}: loss {loss:.3f}", flush=True)
