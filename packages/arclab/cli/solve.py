"""`arclab solve`: its options, and all that is refused before any training."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from importlib.util import find_spec
from typing import Annotated, Any

import typer
from typer import Option

import arc_tasks
from arc_tasks import InputError
from arc_tasks.errors import counted
from arclab.cli import options
from arclab.cli.messages import FAILED, INTERRUPTED, refusing, say
from arclab.cli.options import MOST_SEEDS, BackendName, DeviceName, assignments
from arclab.cli.output import OutputFolder
from arclab.cli.report import RESULTS, SUBMISSION, Report
from arclab.execution.method import Method
from arclab.methods import METHODS, find_method, make_method
from qwen_adapter import DEFAULT_MODEL, LOSSES

_CLOSING_SECONDS, _PICTURE_SECONDS = 1.5, 0.3


@dataclass(frozen=True)
class Request:
    """The options of a solve, checked."""

    sources: list[str]
    method: Method
    seeds: int
    out: str
    compute: dict[str, Any]
    deadline: float
    wandb: bool


def _request(
    sources: options.Tasks,
    method: Annotated[
        str, Option(metavar="NAME", help=f"{', '.join(METHODS)}, or your FILE.py:CLASS.")
    ] = "compressarc",
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Any setting of the method, such as layers=6."),
    ] = None,
    steps: options.Steps = None,
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", help="By default the method's own.")
    ] = None,
    effort: Annotated[
        float | None, Option(metavar="N", help="For search and ensemble: the budget, counted in work; 1.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The first run's seed; 0.")] = None,
    seeds: Annotated[int, Option(min=1, max=MOST_SEEDS, metavar="N", help="Pool the answers of N runs.")] = 1,
    jobs: options.Jobs = None,
    out: options.Out = "out",
    backend: options.BackendOption = BackendName.auto,
    device: options.Device = DeviceName.auto,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="A budget for the whole batch, shared among its tasks.")
    ] = None,
    scheduler: options.SchedulerAddress = None,
    wandb: Annotated[bool, Option("--wandb", help="Log each finished run to Weights & Biases.")] = False,
    subspace: Annotated[int | None, Option(min=1, metavar="D", help="Train in D random directions.")] = None,
    optimizer: Annotated[str, Option(metavar="NAME", help="adam, or es: evolution strategies.")] = "adam",
    bits: Annotated[
        int | None,
        Option(min=1, max=16, metavar="B", help="Save weights rounded to B bits; answer from them."),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME_OR_FOLDER", help=f"For qwen: a causal model; {DEFAULT_MODEL}.")
    ] = None,
    loss: Annotated[str | None, Option(metavar="NAME", help=f"For qwen: {', '.join(LOSSES)}.")] = None,
    views: Annotated[
        int | None, Option(min=1, max=1000, metavar="N", help="For qwen: augmentations to decode.")
    ] = None,
) -> Request:
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise InputError(f"--time-limit must be a positive number of seconds, not {time_limit:g}")
    deadline = time.monotonic() + (time_limit or math.inf)
    flags: dict[str, Any] = {
        "steps": steps,
        "learning_rate": learning_rate,
        "seed": seed,
        "subspace": subspace,
        "bits": bits,
    }
    flags |= {
        "backend": None if backend == "auto" else backend.value,
        "optimizer": None if optimizer == "adam" else optimizer,
    }
    flags |= {"model": model, "loss": loss and loss.replace("-", "_"), "views": views, "effort": effort}
    chosen = _method(
        method, {name: v for name, v in flags.items() if v is not None}, assignments(settings or ())
    )
    compute = {"accelerator": device.value, "jobs": jobs, "scheduler": scheduler}
    return Request(sources, chosen, seeds, out, compute, deadline, wandb)


def with_solve_options(command: Callable[[Request], None]) -> Callable[..., None]:
    """Typer reads a command's options from its signature, so this gives it that of `_request`."""

    @wraps(_request)
    def run(**given: Any) -> None:
        command(_request(**given))

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    return run


@with_solve_options
def solve(request: Request) -> None:
    """Solve tasks, or go on from where the same command stopped."""
    if request.wandb and not find_spec("wandb"):
        raise InputError("--wandb needs W&B: install arclab with its study extra")
    chosen, sources, deadline = request.method, request.sources, request.deadline
    folder, tasks = OutputFolder(request.out), arc_tasks.load_all(sources)

    with folder.lab(**request.compute) as lab:
        with refusing():
            results = lab.plan(((chosen, task) for task in tasks), seeds=request.seeds)
        folder.prepare(SUBMISSION, RESULTS)
        report, interrupted = Report(chosen, results, folder, sources), False
        reserve = min(_CLOSING_SECONDS + _PICTURE_SECONDS * len(tasks), 0.15 * (deadline - time.monotonic()))
        try:
            lab.run(results, deadline=deadline - reserve, watch=report.watch)
        except KeyboardInterrupt:
            interrupted = True
        report.close(-math.inf if interrupted else deadline)
        if request.wandb and not interrupted:
            report.log(lab.store)

    if failed := sum(result.error is not None for result in results):
        say(f"{counted(failed, 'task')} failed; the submission has the answers so far")
    if unfinished := sum(not (result.finished or result.error) for result in results):
        cause = "interrupted" if interrupted else "the time limit came"
        say(f"{cause} with {counted(unfinished, 'task')} unfinished; run the same command again to go on")
    raise typer.Exit(INTERRUPTED if interrupted else FAILED if failed else 0)


def _method(name: str, flags: dict[str, Any], settings: dict[str, str]) -> Method:
    for key in flags:
        flag = f"--{key.replace('_', '-')}"
        if key not in find_method(name).setting_names():
            owners = " and ".join(other for other, cls in METHODS.items() if key in cls.setting_names())
            raise InputError(f"{flag} is an option of --method {owners}, not of {name}")
        if key in settings:
            raise InputError(f"{key} is given twice, by {flag} and by --set")
    return make_method(name, flags | settings)
