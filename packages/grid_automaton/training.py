"""Train one arm on one task's demonstrations."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.loggers import Logger

from arc_optim.lightning import quiet_trainer
from arc_optim.settings import as_whole, check_count
from arc_tasks import Grid, Task
from grid_automaton.grids import check_task, pad, shape
from grid_automaton.module import GridAutomaton


@dataclass(frozen=True)
class Fit:
    """The trained automaton's output for each demonstration's input and each test input, in order."""

    demonstration_predictions: tuple[Grid, ...]
    test_predictions: tuple[Grid, ...]
    losses: tuple[float, ...]


def fit(
    task: Task,
    arm: str,
    *,
    seed: int = 0,
    learning_rate: float = 0.02,
    steps: int = 400,
    callbacks: Iterable[Callback] | Callback = (),
    logger: Logger | bool = False,
    log_every: int = 1,
) -> Fit:
    """Train on all of the demonstrations at every step, on the CPU, and predict."""
    check_task(task)
    check_count("steps", steps := as_whole("steps", steps), 1)
    check_count("log_every", log_every, 1)
    callbacks = [callbacks] if isinstance(callbacks, Callback) else list(callbacks)
    for index, example in enumerate(task.demonstrations):
        if shape(example.input) != shape(example.output):
            raise ValueError(
                f"{task.id}: train[{index}] goes from {shape(example.input)} to {shape(example.output)}, "
                "and the automaton can't change a grid's size"
            )
    inputs = [example.input for example in task.demonstrations]
    batch = pad(inputs), pad([example.output for example in task.demonstrations])
    model, curve = GridAutomaton(arm, seed=seed, learning_rate=learning_rate), _LossCurve()
    with quiet_trainer(
        torch.device("cpu"),
        max_steps=steps,
        gradient_clip_val=1.0,
        callbacks=[curve, *callbacks],
        logger=logger,
        log_every_n_steps=log_every,
        enable_checkpointing=any(isinstance(callback, Checkpoint) for callback in callbacks),
    ) as trainer:
        trainer.fit(model, itertools.repeat(batch))
    return Fit(
        demonstration_predictions=tuple(map(model.predict_grid, inputs)),
        test_predictions=tuple(map(model.predict_grid, task.test_inputs)),
        losses=tuple(curve.losses),
    )


class _LossCurve(Callback):
    def __init__(self) -> None:
        self.losses: list[float] = []

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self.losses.append(outputs["loss"].item())
