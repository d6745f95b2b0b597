"""`arclab bench`."""

import json
from functools import partial
from typing import Annotated, Any

import typer

import arc_tasks
from arclab.cli.messages import refusing, show, show_table
from arclab.cli.options import TASK_HELP, BackendName, BackendOption, JsonOption, backend_here
from arclab.execution.executors import Process
from arclab.execution.machine import gpu_memories
from compressarc import is_all_black
from compressarc.builds import default_device

_SMALLEST_TO_LARGEST = [f"arc1/train/{id}" for id in ("0d3d703e", "0962bcdd", "272f95fa", "3631a71a")]


def bench(
    sources: Annotated[list[str] | None, typer.Argument(metavar="[TASK]...", help=TASK_HELP)] = None,
    backend: BackendOption = BackendName.auto,
    as_json: JsonOption = False,
) -> None:
    """Time a training step, by default on four tasks of rising size, each on one thread of a new process."""
    tasks = arc_tasks.load_all(sources or _SMALLEST_TO_LARGEST)
    with refusing():
        fastest = backend_here(backend)
    for task in filter(is_all_black, tasks):
        raise arc_tasks.InputError(f"task {task.id!r} is all black, so it has no model to time")
    cases: list[tuple[Any, str]] = [(fastest, default_device(fastest))] * (fastest != "torch")
    if backend in ("auto", "torch"):
        cases += [("torch", device) for device in ("cpu", "cuda")[: 1 + bool(gpu_memories())]]
    from arclab.bench import measure

    found = []
    for task in tasks:
        for case in cases:
            with Process() as process:
                found.append(process.submit(partial(measure, task, *case)).result())
    if as_json:
        return show(json.dumps(found, indent=2))
    show_table([_label(m) | _speed(m) for m in found], words=2)
    show("\nForward and backward, in ms:")
    parts = ({name: f"{1e3 * s:.2f}" for name, s in m["breakdown_seconds"].items()} for m in found)
    return show_table([_label(m) | part for m, part in zip(found, parts, strict=True) if part], words=2)


def _label(m: dict[str, Any]) -> dict[str, str]:
    return {"task": m["task"], "back end": f"{m['backend']} {m['vector_path'] or m['device']}"}


def _speed(m: dict[str, Any]) -> dict[str, str]:
    figures = {
        "steps/s": m["steps_per_second"],
        "ms/step": 1e3 / m["steps_per_second"],
        "GFLOP/s": m["gflops"],
    }
    figures |= {"forward only, ms": 1e3 * m["forward_only_seconds"], "peak MB": m["peak_memory_mb"]}
    return {title: f"{figure:.1f}" for title, figure in figures.items()}
