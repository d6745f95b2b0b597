"""A pretraining from start to end, with checkpoints that let it resume and keep its best weights."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint

from arc_optim.lightning import ignore_advice, quiet_trainer
from arc_optim.settings import check_count
from arc_tasks import InputError, Task
from qwen_adapter.model import GridModel
from qwen_adapter.pretraining import Pretraining
from qwen_adapter.settings import NUMERICS, PretrainingSettings
from qwen_adapter.spawning import SpawnedDDP
from qwen_adapter.updates import CLIP, precision_for
from qwen_adapter.validation import VALIDATION_LOSS, ValidatedPretraining

SAVE_EVERY = 50


def pretrain(
    model: GridModel, tasks: Iterable[Task], settings: PretrainingSettings, folder: str | Path, **options: Any
) -> list[float]:
    """Trains `model` in place, and returns each step's loss. `options` are those of `fit`."""
    fit(module := Pretraining(model, tasks, settings), folder, **options)
    return module.losses


def fit(
    module: Pretraining,
    folder: str | Path,
    *,
    accelerator: str = "cpu",
    devices: int | list[int] = 1,
    save_every: int = SAVE_EVERY,
    **options: Any,
) -> None:
    """Leaves the module with its last weights, or its best if it validates. `options` go to the Trainer.

    A checkpoint in `folder` is named for the starting weights, the tasks and the settings. So the same call
    goes on from where it was stopped, on any number of devices, and no other call can.
    """
    check_count("devices", count := len(devices) if isinstance(devices, list) else devices, 1)
    check_count("save_every", save_every, 1)
    if accelerator not in ("cpu", "cuda", "mps"):
        raise InputError(f"accelerator must be 'cpu', 'cuda' or 'mps', not {accelerator!r}")
    callbacks = options.pop("callbacks", None) or []
    callbacks = [callbacks] if isinstance(callbacks, Callback) else callbacks
    path = checkpoint_of(module, folder)
    chosen: dict[str, Any] = {
        "devices": devices,
        "strategy": SpawnedDDP() if count > 1 else "auto",
        "precision": precision_for(accelerator),
        "max_steps": module.settings.steps,
        "gradient_clip_val": CLIP,
        "default_root_dir": folder,
    }
    best = path.with_name(f"{path.stem}-best.ckpt") if isinstance(module, ValidatedPretraining) else None
    if best:
        chosen["callbacks"] = [saver := _Saver(path, None), *callbacks, _Best(best, saver)]
        chosen |= {"enable_checkpointing": True, "num_sanity_val_steps": 0}
        chosen |= {"val_check_interval": save_every, "check_val_every_n_epoch": None}
    else:
        chosen["callbacks"] = [_Saver(path, save_every), *callbacks]

    def restore() -> None:
        module.on_load_checkpoint(checkpoint := _read(path))
        module.load_state_dict(checkpoint["state_dict"])

    if path.exists():
        restore()
    if len(module.losses) < module.settings.steps:
        with quiet_trainer(torch.device(accelerator), **chosen | options) as trainer:
            trainer.fit(module, ckpt_path=path if path.exists() else None)
        restore()  # spawned ranks have trained copies
    if best:
        module.load_state_dict(_read(best)["state_dict"])


def checkpoint_of(module: Pretraining, folder: str | Path) -> Path:
    """Of a module that hasn't been trained yet."""
    tasks = [task.digest for task in module.tasks]
    description = [NUMERICS, asdict(module.settings), tasks, module.model.stride]
    if isinstance(module, ValidatedPretraining):
        description.append([task.digest for task in module.validation])
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for parameter in module.parameters():
        digest.update(parameter.detach().cpu().contiguous().numpy().data)
    return Path(folder, f"{digest.hexdigest()[:32]}.ckpt")


def _read(path: Path) -> dict[str, Any]:
    return torch.load(path, map_location="cpu", weights_only=True)


class _Saver(Callback):
    def __init__(self, path: Path, every: int | None) -> None:
        self.path, self.every, self.saved = path, every, 0

    def setup(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if trainer.world_size > 1:  # a spawned rank doesn't inherit its parent's filters
            ignore_advice()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if self.every and trainer.global_step % self.every == 0 and trainer.global_step > self.saved:
            self.save(trainer)

    def on_train_end(self, trainer: Trainer, *_: Any) -> None:
        self.save(trainer)

    def save(self, trainer: Trainer) -> None:
        draft, self.saved = self.path.with_suffix(".draft"), trainer.global_step
        trainer.save_checkpoint(draft, weights_only=False)
        if trainer.is_global_zero:
            draft.replace(self.path)
        trainer.strategy.barrier()  # ranks that aren't spawned may read it next


class _Best(ModelCheckpoint):
    """Has the run saved after each validation. Resumed from just before one, Lightning would skip it."""

    def __init__(self, path: Path, saver: _Saver) -> None:
        super().__init__(
            path.parent,
            path.stem,
            monitor=VALIDATION_LOSS,
            save_weights_only=True,
            save_on_train_epoch_end=False,
            enable_version_counter=False,
        )
        self.saver = saver

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_validation_end(trainer, pl_module)
        if not trainer.sanity_checking:
            self.saver.save(trainer)
