"""`arclab solve`: its options, and all that is refused before any training."""

import math
import tempfile
import time
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import arc_tasks
from arc_tasks import InputError
from arclab.cli.batch import see_through
from arclab.cli.messages import FAILED, refusing, say
from arclab.cli.methods import GENERATIONS, compressarc_batch, qwen_batch
from arclab.cli.options import TASK_HELP, BackendName, BackendOption
from arclab.cli.output import OutputFolder
from arclab.execution.compute import Compute
from arclab.execution.runner import Runner
from compressarc import STEPS
from qwen_adapter import DEFAULT_MODEL, LOSSES, Settings

_MOST_STEPS, _MOST_SEEDS, _MOST_VIEWS = 10_000_000, 1000, 1000
_STEPS_HELP = f"Updates: {STEPS}; {GENERATIONS} generations of es; {Settings.steps} for qwen."


class MethodName(StrEnum):
    compressarc = "compressarc"
    qwen = "qwen"


class DeviceName(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class OptimizerName(StrEnum):
    adam = "adam"
    es = "es"


def solve(
    sources: Annotated[list[str], typer.Argument(metavar="TASK...", help=TASK_HELP)],
    method: Annotated[MethodName, Option(help="qwen adapts a language model.")] = MethodName.compressarc,
    steps: Annotated[int | None, Option(min=1, max=_MOST_STEPS, metavar="N", help=_STEPS_HELP)] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", help="By default the method's own.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The first run's seed.")] = 0,
    seeds: Annotated[int, Option(min=1, max=_MOST_SEEDS, metavar="N", help="Pool the votes of N runs.")] = 1,
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Runs at once. By default the cores, within the memory.")
    ] = None,
    out: Annotated[str, Option(metavar="DIR", help="For the submission, pictures and run store.")] = "out",
    backend: BackendOption = BackendName.auto,
    device: Annotated[DeviceName, Option(help="auto takes the GPUs, if there are any.")] = DeviceName.auto,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="A budget for the whole batch, shared among its tasks.")
    ] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    subspace: Annotated[int | None, Option(min=1, metavar="D", help="Train in D random directions.")] = None,
    optimizer: Annotated[OptimizerName, Option(help="es is evolution strategies.")] = OptimizerName.adam,
    bits: Annotated[
        int | None,
        Option(min=1, max=16, metavar="B", help="Save weights rounded to B bits; answer from them."),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME_OR_FOLDER", help=f"For qwen: a causal model; {DEFAULT_MODEL}.")
    ] = None,
    loss: Annotated[str | None, Option(metavar="NAME", help=f"For qwen: {', '.join(LOSSES)}.")] = None,
    views: Annotated[
        int | None,
        Option(
            min=1, max=_MOST_VIEWS, metavar="N", help=f"For qwen: augmentations to decode; {Settings.views}."
        ),
    ] = None,
) -> None:
    """Solve tasks, or go on from where the same command stopped."""
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise InputError(f"--time-limit must be a positive number of seconds, not {time_limit:g}")
    if not out:
        raise InputError("--out is empty; name a folder")
    deadline = time.monotonic() + (time_limit or math.inf)
    options: dict[str, dict[str, Any]] = {
        "compressarc": {
            "backend": None if backend == "auto" else backend.value,
            "optimizer": None if optimizer == "adam" else optimizer.value,
            "subspace": subspace,
            "bits": bits,
        },
        "qwen": {"model": model, "loss": loss and loss.replace("-", "_"), "views": views},
    }
    given = _given({"steps": steps, "learning_rate": learning_rate, **options.pop(method)})
    for other, its_own in options.items():
        for name in _given(its_own):
            raise InputError(f"--{name} is an option of --method {other}, not of {method}")
    tasks, folder = arc_tasks.load_all(sources), OutputFolder(Path(out))

    try:
        with refusing():
            runner = Runner(folder.store, Compute(accelerator=device.value, jobs=jobs, scheduler=scheduler))
    except OSError as error:
        raise _unwritable(out, error) from None
    with closing(runner):
        with refusing():
            make_batch = qwen_batch if method == "qwen" else compressarc_batch
            batch = make_batch(runner, tasks, range(seed, seed + seeds), **given)
        _prepare(folder, runner)
        try:
            status = see_through(batch, runner.store, folder, deadline)
        except OSError as error:
            say(f"{out}: {error.strerror or error}; what is saved is kept, so run the command again to go on")
            status = FAILED
    raise typer.Exit(status)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _prepare(folder: OutputFolder, runner: Runner) -> None:
    try:
        if folder.path.exists() and not folder.path.is_dir():
            raise InputError(f"--out {folder.path}: is a file, not a folder")
        if folder.submission.is_dir():
            raise InputError(f"--out {folder.path}: its submission.json is a folder")
        for place in (folder.path, folder.store):
            place.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=place).close()
        runner.store.create()
        folder.clear_drafts()
    except OSError as error:
        raise _unwritable(str(folder.path), error) from None


def _unwritable(out: str, error: OSError) -> InputError:
    return InputError(f"--out {out}: cannot be written ({error.strerror})")
