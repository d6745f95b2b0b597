"""The options of `arclab pretrain`, from the command line and from Lightning's configuration files."""

import re
from argparse import SUPPRESS
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from jsonargparse import ArgumentError
from lightning.pytorch import Trainer
from lightning.pytorch.accelerators import CPUAccelerator, CUDAAccelerator
from lightning.pytorch.cli import LightningArgumentParser
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from arc_tasks import InputError
from arc_tasks.errors import shorten
from arclab.cli.options import TASK_HELP
from qwen_adapter import PretrainingSettings, Shape
from qwen_adapter.fitting import SAVE_EVERY

_RATE_OF_NEW_MODEL = 0.002
_DEFAULTS = {
    "max_steps": 2400,
    "val_check_interval": SAVE_EVERY,
    "log_every_n_steps": 1,
    "enable_progress_bar": True,
    "enable_checkpointing": True,
}
_FIXED = {
    **dict.fromkeys(("max_epochs", "min_epochs", "check_val_every_n_epoch"), "there are only steps"),
    **dict.fromkeys(("limit_train_batches", "overfit_batches", "fast_dev_run"), "lower trainer.max_steps"),
    **dict.fromkeys(("limit_val_batches", "enable_checkpointing", "barebones"), "the best weights need it"),
    "default_root_dir": "give --out",
}


@dataclass(frozen=True)
class Options:
    tasks: list[str]
    validation: list[str]
    out: Path
    wandb: bool
    start: str | None
    shape: Shape
    settings: PretrainingSettings
    trainer: dict[str, Any]
    """For `qwen_adapter.fitting.fit`, with the callbacks and loggers made."""
    text: str
    """Of a configuration file that gives all of these."""


def parse(arguments: Sequence[str]) -> Options:
    # Tasks go last, since of two values Lightning keeps the later, even a file's.
    tasks = list(takewhile(lambda each: not each.startswith("-"), arguments))
    parser = _parser()
    try:
        given = parser.parse_args([*arguments[len(tasks) :], *(["--", *tasks] if tasks else [])])
        for key, usual in (defaults := parser.get_defaults()).items():
            if key not in given or (given[key] is None and usual is not None):
                raise InputError(f"{key} has no value: is `{key.partition('.')[0]}` empty or mistyped?")
        return _options(parser.instantiate(given), defaults, parser.dump(given))
    except (ArgumentError, MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(_one_line(error)) from None


def _one_line(error: Exception) -> str:
    """Without the parser's list of all the types that it tried."""
    lines = (line.strip(" -") for line in str(error).splitlines())
    kept = (
        line
        for line in lines
        if not re.match(r"Does not validate|Subtypes:|Errors:|Given value type|.*NoneType", line)
    )
    text = " ".join(" ".join(dict.fromkeys(kept)).split())
    return "the configuration file is empty" if text == "Unexpected config:" else shorten(text, 400)


def _parser() -> LightningArgumentParser:
    description = "Train the language model of --method qwen on your tasks, or go on from where it stopped."
    parser = LightningArgumentParser(prog="arclab pretrain", description=description, exit_on_error=False)
    add, usual = parser.add_argument, PretrainingSettings
    add("tasks", nargs="*", default=SUPPRESS, metavar="TASK", help=TASK_HELP)
    add("-c", "--config", action="config", help="A YAML or JSON file of options. Later options override it.")
    add("--validation", nargs="+", metavar="TASK", help="To choose the best weights; a tenth of the tasks.")
    add("--out", type=str, default="pretrained", help="For the model, its checkpoints and its logs.")
    add("--wandb", action="store_true", help="Log to Weights & Biases.")
    add("--seed_everything", type=int, default=usual.seed, help="Of the weights and the order of the data.")
    add("--model.start", type=str | None, help="A model's name or folder; by default a new Qwen3.")
    add("--model.learning_rate", type=float | None, help="The peak; 0.002, or 0.0001 with model.start.")
    add("--model.batch", type=int, default=usual.batch, help="Sequences a step, over all devices.")
    add("--model.max_tokens", type=int, default=usual.max_tokens, help="A longer task loses examples.")
    parser.add_class_arguments(Shape, "model.shape")
    parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults({f"trainer.{name}": value for name, value in _DEFAULTS.items()})
    return parser


def _options(given: Any, defaults: Any, text: str) -> Options:
    model, trainer = given.model, {name: v for name, v in vars(given.trainer).items() if v is not None}
    if not given.get("tasks"):
        raise InputError("there are no tasks: give TASK..., or `tasks` in the configuration file")
    if not given.out:
        raise InputError("--out is empty; name a folder")
    if model.start and model.shape != Shape():
        raise InputError("model.shape is for a new model, and has no effect with model.start")
    for name, reason in _FIXED.items():
        if trainer.pop(name, usual := defaults.trainer[name]) != usual:
            raise InputError(f"trainer.{name} can't be changed: {reason}")
    for name in ("val_check_interval", "accumulate_grad_batches"):
        if isinstance(trainer.get(name), int) and trainer[name] < 1:
            raise InputError(f"trainer.{name} must be at least 1, not {trainer[name]}")
    if trainer["strategy"] == "auto":
        del trainer["strategy"]

    usual_rate = PretrainingSettings.learning_rate if model.start else _RATE_OF_NEW_MODEL
    settings = PretrainingSettings(
        steps=trainer.pop("max_steps"),
        batch=model.batch,
        learning_rate=usual_rate if model.learning_rate is None else model.learning_rate,
        max_tokens=model.max_tokens,
        seed=given.seed_everything,
    )
    trainer["accelerator"], trainer["devices"], count = _devices(trainer["accelerator"], trainer["devices"])
    if (shares := count * trainer["num_nodes"] * trainer["accumulate_grad_batches"]) > settings.batch:
        raise InputError(f"model.batch must be at least {shares}: the devices times accumulate_grad_batches")
    tasks, validation = (list(map(str, each)) for each in (given.tasks, given.validation or ()))
    out = Path(given.out)
    return Options(tasks, validation, out, given.wandb, model.start, model.shape, settings, trainer, text)


def _devices(accelerator: Any, devices: Any) -> tuple[Any, Any, int]:
    """Lightning's own `auto` would also take Apple's MPS, which is untested."""
    if accelerator in ("cuda", "gpu") or (accelerator == "auto" and torch.cuda.is_available()):
        if not torch.cuda.is_available():
            raise InputError(f"trainer.accelerator is {accelerator}, but torch finds no CUDA GPU")
        cards = CUDAAccelerator.parse_devices(-1 if devices == "auto" else devices) or []
        return "cuda", cards, len(cards)
    count = CPUAccelerator.parse_devices(1 if devices == "auto" else devices)
    return "cpu" if accelerator == "auto" else accelerator, count, count
