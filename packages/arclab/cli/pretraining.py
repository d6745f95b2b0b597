"""What `arclab pretrain` does, once its options are read."""

import math
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import typer
from lightning.pytorch.callbacks import LearningRateMonitor
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException

import arc_tasks
import qwen_adapter
from arc_tasks import InputError
from arc_tasks.errors import counted
from arclab.cli.messages import FAILED, INTERRUPTED, say, show, stopping_on_sigterm
from arclab.cli.options import require_wandb
from arclab.cli.pretraining_options import Options
from arclab.tracked_logger import logged_fit
from arclab.tracking import Tracker
from qwen_adapter.fitting import checkpoint_of, fit
from qwen_adapter.source import first_line
from qwen_adapter.validation import ValidatedPretraining, split

MODEL, CHECKPOINTS, LOGS, CONFIG = "model", "checkpoints", "logs", "config.yaml"


def run(options: Options) -> None:
    if options.wandb:
        require_wandb()
    given = arc_tasks.load_all(options.tasks)
    tasks, held = split(given, arc_tasks.load_all(options.validation) if options.validation else ())
    start, settings, out = options.start, options.settings, options.out
    model = qwen_adapter.load(start) if start else qwen_adapter.create(options.shape, seed=settings.seed)
    module = ValidatedPretraining(model, tasks, settings, held)
    checkpoint = checkpoint_of(module, out / CHECKPOINTS)
    if any(folder.is_file() for folder in (out / MODEL, out / CHECKPOINTS, out, *out.parents)):
        raise InputError(f"--out {out}: a file is in the way of its folders")
    if (out / MODEL).exists() and not checkpoint.exists():
        raise InputError(f"{out / MODEL} is of other tasks or settings; move it away, or use another --out")

    shared = len(given) - len(tasks) - sum(task in held for task in given)
    left_out = f" Left out {counted(shared, 'task')} with an example of those." if shared else ""
    rank_zero_only(show)(f"Learning {counted(len(tasks), 'task')}, and validating on {len(held)}.{left_out}")
    try:
        with stopping_on_sigterm():
            fit(module, out / CHECKPOINTS, **options.trainer | _watchers(options, checkpoint))
        _save(module, options)
    except (MisconfigurationException, ValueError) as error:
        raise InputError(first_line(error)) from None
    except OSError as error:
        say(f"{error}; what is saved is kept")
        raise typer.Exit(FAILED) from None
    except (SystemExit, KeyboardInterrupt):  # Lightning answers Ctrl-C with the first
        say("interrupted; run the same command again to go on")
        raise typer.Exit(INTERRUPTED) from None


def _watchers(options: Options, checkpoint: Path) -> dict[str, Any]:
    """The user's loggers, or else a CSV file; and W&B if it is asked for."""
    loggers, callbacks = (options.trainer.get(name, True) for name in ("logger", "callbacks"))
    loggers = [CSVLogger(options.out, LOGS)] if loggers is True else _as_list(loggers)
    callbacks = [] if callbacks is True else _as_list(callbacks)
    if options.wandb:
        tracker = Tracker(options.out, group=f"pretrain-{checkpoint.stem[:8]}", upload=True)
        plain = {name: v for name, v in options.trainer.items() if isinstance(v, str | int | float)}
        config = {"sources": options.tasks, "validation": options.validation, "trainer": plain}
        config |= {"start": options.start} if options.start else {"shape": asdict(options.shape)}
        logged = logged_fit(tracker, checkpoint, config)
        loggers, callbacks = loggers + logged["logger"], callbacks + logged["callbacks"]
    if loggers and not any(isinstance(each, LearningRateMonitor) for each in callbacks):
        callbacks.append(LearningRateMonitor("step"))
    return {"logger": loggers or False, "callbacks": callbacks}


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list) else [value] if value else []


@rank_zero_only
def _save(module: ValidatedPretraining, options: Options) -> None:
    finite = [(loss, step) for step, loss in module.validation_losses.items() if math.isfinite(loss)]
    if not finite:
        say("no validation loss was finite, so there is no model; lower model.learning_rate")
        raise typer.Exit(FAILED)
    qwen_adapter.save(module.model, folder := options.out / MODEL)
    arc_tasks.write_atomically(options.out / CONFIG, options.text.encode())
    loss, step = min(finite)
    show(f"The lowest validation loss was {loss:.4f}, after step {step:,} of {len(module.losses):,}.")
    show(
        f"Wrote those weights. Use them with --method qwen --model {shlex.quote(str(folder))}",
        as_one_line=True,
    )
