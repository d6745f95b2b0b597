"""`arclab bench`."""

from typing import Annotated

import typer

import arc_tasks
from arclab.cli.messages import refusing, show
from arclab.cli.options import TASK_HELP, BackendName, BackendOption, JsonOption, backend_here
from compressarc import is_all_black

_SMALLEST_TO_LARGEST = [f"arc1/train/{id}" for id in ("0d3d703e", "0962bcdd", "272f95fa", "3631a71a")]


def bench(
    sources: Annotated[list[str] | None, typer.Argument(metavar="[TASK]...", help=TASK_HELP)] = None,
    backend: BackendOption = BackendName.auto,
    as_json: JsonOption = False,
) -> None:
    """Time a training step, by default on four tasks of rising size."""
    tasks = arc_tasks.load_all(sources or _SMALLEST_TO_LARGEST)
    with refusing():
        backend_here(backend)
    for task in filter(is_all_black, tasks):
        raise arc_tasks.InputError(f"task {task.id!r} is all black, so it has no model to time")
    from arclab.bench import report

    show(report(tasks, backend=backend.value, as_json=as_json))
