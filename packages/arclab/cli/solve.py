"""`arclab solve`: its options, and all that is refused before any training."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Annotated, Any

import typer
from typer import Option

import arc_tasks
from arc_tasks import InputError
from arc_tasks.errors import counted
from arclab.cli import options
from arclab.cli.answers import AnswerFiles
from arclab.cli.logged_answers import LoggedAnswers
from arclab.cli.messages import FAILED, INTERRUPTED, refusing, say, show
from arclab.cli.options import BackendName, DeviceName, assignments
from arclab.cli.output import OutputFolder
from arclab.cli.run import read_program
from arclab.cli.summary import show_summary
from arclab.execution.method import Method
from arclab.execution.spec import RunSpec
from arclab.methods import METHODS, find_method, make_method, no_use

_CLOSING_SECONDS, _PICTURE_SECONDS = 1.5, 0.3


def _setting(metavar: str, help: str) -> Any:
    """An option that is short for `--set`. The method reads and checks its text."""
    return Option(metavar=metavar, help=help)


@dataclass(frozen=True)
class Request:
    """The options of a solve, as they were typed."""

    sources: options.Tasks
    method: Annotated[str, Option(metavar="NAME", help=f"{', '.join(METHODS)}, or FILE.py:CLASS.")] = (
        "ensemble"
    )
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Any setting of the method, such as layers=6."),
    ] = None
    effort: Annotated[str | None, _setting("N", "For ensemble and search: the budget of work; 1 and 10.")] = (
        None
    )
    start_from: Annotated[
        str | None,
        Option("--start", metavar="FILE.arc", help="For the same: a program to go on from; ? is a hole."),
    ] = None
    steps: options.Steps = None
    learning_rate: Annotated[str | None, _setting("RATE", "By default the method's own.")] = None
    seed: Annotated[str | None, _setting("N", "The first run's seed; 0.")] = None
    backend: Annotated[BackendName | None, Option(help=options.BACKEND_HELP)] = None
    subspace: Annotated[str | None, _setting("D", "Train in D random directions.")] = None
    optimizer: Annotated[str | None, _setting("NAME", "adam, muon, or es: evolution strategies.")] = None
    bits: Annotated[str | None, _setting("B", "Save weights rounded to B bits; answer from them.")] = None
    model: Annotated[str | None, _setting("NAME_OR_FOLDER", "For qwen: a causal language model.")] = None
    loss: Annotated[str | None, _setting("NAME", "For qwen: cross_entropy, wrong_token or another.")] = None
    views: Annotated[str | None, _setting("N", "For qwen: augmentations to decode.")] = None
    seeds: options.Seeds = 1
    jobs: options.Jobs = None
    out: options.Out = "out"
    device: options.Device = DeviceName.auto
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="For the whole batch.")] = None
    scheduler: options.SchedulerAddress = None
    wandb: Annotated[bool, Option("--wandb", help="Log curves and the score to Weights & Biases.")] = False

    def make_method(self) -> Method:
        cls, given = find_method(self.method), assignments(self.settings or ())
        any_method_has = {name for each in METHODS.values() for name in each.setting_names()}
        typed = {name: str(v) for name, v in vars(self).items() if name in any_method_has and v is not None}
        for name in typed:
            flag = f"--{name.removesuffix('_from').replace('_', '-')}"
            if name not in cls.setting_names():
                raise InputError(no_use(name, cls, flag))
            if name in given:
                raise InputError(f"{name} is given twice, by {flag} and by --set")
        if self.seeds > 1 and "seed" not in cls.setting_names():
            raise InputError(no_use("seed", cls, "--seeds"))
        if self.start_from is not None:
            typed["start_from"] = str(
                read_program(self.start_from, given["primitives"].split("+") if "primitives" in given else ())
            )
        return make_method(self.method, typed | given)

    @property
    def compute(self) -> dict[str, Any]:
        return {"accelerator": self.device.value, "jobs": self.jobs, "scheduler": self.scheduler}


def with_solve_options(command: Callable[[Request], None]) -> Callable[..., None]:
    """Typer reads a command's options from its signature, so this gives it that of `Request`."""

    def run(**given: Any) -> None:
        command(Request(**given))

    run.__name__, run.__doc__, run.__annotations__ = (
        command.__name__,
        command.__doc__,
        Request.__annotations__,
    )
    vars(run)["__signature__"] = signature(Request)
    return run


@with_solve_options
def solve(request: Request) -> None:
    """Solve tasks, or go on from where the same command stopped."""
    if request.time_limit is not None and not 0 < request.time_limit < math.inf:
        raise InputError(f"--time-limit must be a positive number of seconds, not {request.time_limit:g}")
    deadline = time.monotonic() + (request.time_limit or math.inf)
    if request.wandb:
        options.require_wandb()
    method, folder, tasks = (
        request.make_method(),
        OutputFolder(request.out),
        arc_tasks.load_all(request.sources),
    )

    with folder.lab(**request.compute) as lab:
        with refusing():
            results = lab.plan((RunSpec(task, method) for task in tasks), seeds=request.seeds)
        options.require_device(request.device, results)
        files, interrupted = AnswerFiles(method, results, folder, request.sources), False
        reserve = min(_CLOSING_SECONDS + _PICTURE_SECONDS * len(tasks), 0.15 * (deadline - time.monotonic()))
        watcher = LoggedAnswers(files, lab, request.sources) if request.wandb else files
        try:
            lab.run(results, deadline - reserve, watch=watcher.watch)
        except KeyboardInterrupt:
            interrupted = True
        written = files.close(-math.inf if interrupted else deadline)
        show_summary(method, results, files.answers)
        show(written, as_one_line=True)
        if isinstance(watcher, LoggedAnswers):
            watcher.close(interrupted=interrupted)

    if failed := sum(result.error is not None for result in results):
        say(f"{counted(failed, 'task')} failed; the submission has the answers so far")
    if unfinished := sum(not (result.finished or result.error) for result in results):
        cause = "interrupted" if interrupted else "the time limit came"
        say(f"{cause} with {counted(unfinished, 'task')} unfinished; run the same command again to go on")
    raise typer.Exit(INTERRUPTED if interrupted else FAILED if failed else 0)
