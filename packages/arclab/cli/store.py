"""`arclab store`: what a run store holds, and making room in it."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from arc_tasks import InputError
from arc_tasks.errors import counted
from arclab.cli.messages import say, show, show_table
from arclab.cli.options import JsonOption
from arclab.cli.output import STORE
from arclab.execution.store import RunFolder, Store

store = typer.Typer(help="List or free the stored runs.", rich_markup_mode=None)

_Folder = Annotated[str, typer.Argument(metavar="[DIR]", help="An output folder, or a run store itself.")]
_Tasks = Annotated[list[str] | None, Option("--task", metavar="ID", help="Only this task's runs.")]
_Method = Annotated[str | None, Option(metavar="NAME", help="Only this method's runs.")]


@store.command("list")
def list_runs(
    folder: _Folder = "out", tasks: _Tasks = None, method: _Method = None, as_json: JsonOption = False
) -> None:
    """Each run, with its task, settings and size."""
    runs = [_describe(run) for run in _chosen(folder, tasks, method)]
    if as_json:
        return show(json.dumps(runs))
    rows = [
        {"key": run["key"][:8], "task": run["task"] or "?", "method": run["method"] or "?"}
        | {"version": ".".join(map(str, run["version"]))}
        | {"settings": " ".join(f"{name}={value}" for name, value in run["settings"].items())}
        | {"MB": f"{run['bytes'] / 1e6:.1f}"}
        for run in runs
    ]
    show_table(rows, words=5)
    return show(f"{counted(len(runs), 'run')}, {sum(run['bytes'] for run in runs) / 1e6:,.1f} MB")


@store.command()
def free(
    folder: _Folder = "out",
    tasks: _Tasks = None,
    method: _Method = None,
    everything: Annotated[bool, Option("--all", help="Remove the answers too.")] = False,
) -> None:
    """Remove the weights and optimiser states, which are most of the size. The answers stay."""
    freed = 0
    for run in _chosen(folder, tasks, method):
        with run.locked() as is_ours:
            if not is_ours:
                say(f"{run.path} is in use, so it is left as it is")
                continue
            kinds = ("",) if everything else ("state", "weights", "lora")
            for path in (path for kind in kinds for path in run.path.glob(f"{kind}*.safetensors")):
                freed += path.stat().st_size
                path.unlink()
    show(f"Freed {freed / 1e6:,.1f} MB.")


def _chosen(name: str, tasks: list[str] | None, method: str | None) -> list[RunFolder]:
    folder = next((path for path in (Path(name, STORE), Path(name)) if (path / "format").is_file()), None)
    if folder is None:
        raise InputError(f"{name}: is no run store, and has none")
    runs = ((run, run.about()) for run in Store(folder).runs() if any(run.path.glob("*.safetensors")))
    return [
        run
        for run, about in runs
        if (not tasks or about.get("task") in tasks) and method in (None, about.get("method"))
    ]


def _describe(run: RunFolder) -> dict[str, Any]:
    about, size = run.about(), sum(path.stat().st_size for path in run.path.glob("*.safetensors"))
    named = {name: about.get(name) for name in ("task", "method", "cpu_seconds")}
    named["version"] = about.get("version", [1])
    return {"key": run.path.name, **named, "settings": about.get("settings", {}), "bytes": size}
