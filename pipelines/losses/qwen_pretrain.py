"""A language model learns ARC's grids, on tasks that share no example with its tests."""

from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np

from arclab.execution.workers import Workers
from pipelines.losses.qwen import Params, pretraining_tasks
from pipelines.losses.qwen_measures import MODEL
from pipelines.tables import write_table
from pipelines.tracked import TrackedLab

POINTS = 50


def main(params: Params, lab: TrackedLab) -> None:
    import torch
    from lightning.pytorch.callbacks import LambdaCallback

    from arclab.tracked_logger import logged_fit
    from qwen_adapter import Pretraining, create, load, pretrain, save
    from qwen_adapter.fitting import checkpoint_of

    tasks, settings = pretraining_tasks(params.tasks), params.pretraining
    model = load(params.start) if params.start else create(params.shape, seed=settings.seed)
    here = Workers(lab.workers.compute)  # this machine, even beside a cluster
    gpus, cores = len(here.gpus), here.compute.jobs or here.machine.cores
    where: Any = {"accelerator": "cuda" if gpus else "cpu", "devices": min(gpus or cores, settings.batch)}
    parameters = sum(parameter.numel() for parameter in model.parameters())
    summary = {"start": params.start, "parameters": parameters, "tasks": len(tasks), **asdict(settings)}

    checkpoint = checkpoint_of(Pretraining(model, tasks, settings), folder := lab.folder / "pretraining")
    config = params.model_dump(mode="json", include={"start", "shape"}) | {"parameters": parameters}
    options = logged_fit(lab.tracker, checkpoint, config)
    options["callbacks"].append(LambdaCallback(on_train_batch_end=_print_loss))
    losses = pretrain(model, tasks, settings, folder, log_every_n_steps=1, **options, **where)
    save(model, MODEL, dtype=torch.float16)

    write_table("qwen_pretrain/run", [summary])
    stretches = np.array_split(np.arange(len(losses)), min(POINTS, len(losses)))
    curve = [{"step": steps[-1] + 1, "loss": float(np.take(losses, steps).mean())} for steps in stretches]
    write_table("qwen_pretrain/curve", curve)


def _print_loss(trainer: Any, module: Any, *_: Any) -> None:
    if trainer.global_step % 100 == 0 and trainer.is_global_zero:
        loss = fmean(module.losses[-100:])
        print(f"step {trainer.global_step:,} of {trainer.max_steps:,}: loss {loss:.3f}", flush=True)
