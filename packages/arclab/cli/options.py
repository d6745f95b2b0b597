"""The arguments that several commands take."""

import json
from collections.abc import Iterable, Sequence
from enum import StrEnum
from importlib.util import find_spec
from typing import Annotated, cast

import typer
from typer import Option

from arc_tasks import InputError
from arclab.execution.machine import gpu_memories
from arclab.execution.result import Result
from compressarc.builds import choose_backend, default_device
from compressarc.settings import Backend

TASK_HELP = "A public id, a split (arc1/train, arc1/eval, arc2/train, arc2/eval), a file or a folder."
BACKEND_HELP = "fused is C++ for CPUs, triton is for GPUs, and torch runs anywhere. auto is the fastest."


BackendName = StrEnum("BackendName", ["auto", "torch", "fused", "triton"])
DeviceName = StrEnum("DeviceName", ["auto", "cpu", "cuda"])

Tasks = Annotated[list[str], typer.Argument(metavar="TASK...", help=TASK_HELP)]
Steps = Annotated[int | None, Option(min=1, max=10_000_000, metavar="N", help="By default the method's own.")]
Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Cores to use. By default all, within the memory.")
]
Out = Annotated[str, Option(metavar="DIR", help="For the results and the run store.")]
Device = Annotated[DeviceName, Option(help="auto is the CPU; for qwen, the GPUs if there are any.")]
SchedulerAddress = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
BackendOption = Annotated[BackendName, Option(help=BACKEND_HELP)]
Seeds = Annotated[int, Option(min=1, max=1000, metavar="N", help="Runs on each task, each on its own seed.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]


def assignments(texts: Iterable[str]) -> dict[str, str]:
    """Settings by name, from texts like `layers=6`, or like `{"layers": 6}` as a sweep's agent gives them."""
    settings: dict[str, str] = {}
    for text in (each for given in texts for each in _spread(given)):
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(f"{text!r} is no setting: write KEY=VALUE, and join the items of a list with +")
        if settings.setdefault(key.replace("-", "_"), value) != value:
            raise InputError(f"{key} is given twice")
    return settings


def _spread(text: str) -> list[str]:
    if not text.lstrip().startswith("{"):
        return [text]
    try:
        given = {
            key: value if isinstance(value, list) else [value] for key, value in json.loads(text).items()
        }
    except ValueError as error:
        raise InputError(f"{text!r} is no JSON object of settings: {error}") from None
    return [f"{key}={'+'.join(map(str, items))}" for key, items in given.items()]


def require_wandb() -> None:
    if not find_spec("wandb"):
        raise InputError("--wandb needs W&B: install arclab with its study extra")


def require_device(device: DeviceName, results: Sequence[Result]) -> None:
    if device == "cuda" and not any(result.runs[0].spec.device == device for result in results):
        raise InputError("--device cuda has no effect here: this method runs on the CPU")


def backend_here(backend: BackendName) -> Backend:
    """For a command that runs the model in its own process. It refuses a back end that can't run there."""
    chosen = choose_backend(cast(Backend, backend.value), default_device(backend))
    if default_device(backend) == "cuda" and not gpu_memories():
        raise ValueError("the triton back end needs a CUDA GPU, and has none to use")
    return chosen
