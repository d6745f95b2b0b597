"""What a source stands for: the unchecked JSON of each task or list of answers in it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arc_tasks.documents import LINES_SUFFIXES, documents
from arc_tasks.errors import InputError, describe, located, shorten
from arc_tasks.parsing import parse_lines
from arc_tasks.public import SPLITS, find_public

if TYPE_CHECKING:
    from arc_tasks.layouts import Layout

Source = str | Path
_ID_KEYS = ("id", "task_id", "uid", "name")
_WHY_NO_TASK = {
    "other": 'nothing in it is a task, which is {"train": [pair, ...], "test": [pair, ...]}',
    "pairs": "it has pairs of grids, but doesn't say which are demonstrations and which are tests; "
    'divide them as {"train": [pair, ...], "test": [pair, ...]}',
}


@dataclass(frozen=True)
class Entry:
    id: str
    data: Any  # in the layout `other`, why it is no task
    layout: "Layout"
    place: str  # how an error names it
    file: Path | None = None  # resolved, so that two names of one file are equal; None for a public task


def entries_of(source: Source) -> Iterator[Entry]:
    name = os.fspath(source)
    if not name:
        raise InputError("an empty name is not a task id, a split, a file or a folder")
    if public := public_name(name):
        for id, (split, data) in find_public(public).items():
            yield Entry(id, data, "task", f"{split}/{id}")
    elif os.path.lexists(name):
        for path, content in documents(Path(name)):
            yield from _entries_in(path, content, Path(name))
    else:
        raise InputError(
            f"{shorten(name, 500)}: no such file or folder, and an unknown task id or split "
            f"(the splits are {', '.join(SPLITS)})"
        )


def public_name(source: Source) -> str | None:
    """The public id or split that a source is, unless a path has that name."""
    name = os.fspath(source)
    # Unlike pathlib's, these tests answer False for any name that the system rejects.
    exists, is_folder = os.path.lexists(name), os.path.isdir(name)  # noqa: PTH112
    # A folder that bears a public task's id is likely to be that task's output.
    may_be_public = not exists or (is_folder and "/" not in name)
    return name.rstrip("/") if may_be_public and find_public(name.rstrip("/")) else None


def as_sources(sources: Source | Iterable[Source]) -> Iterable[Source]:
    return [sources] if isinstance(sources, str | os.PathLike) else sources


def _entries_in(path: Path, content: bytes, source: Path) -> list[Entry]:
    from arc_tasks.layouts import layout_of  # pydantic is slow to import, and a public name needs none

    file = path.resolve()
    try:
        lines = parse_lines(content)
    except InputError as error:
        # An earlier run's output may hold anything, such as a file that a kill cut short.
        if any(source in up.parents and (up / "submission.json").exists() for up in path.parents[1:]):
            return [Entry(path.stem, str(error), "other", str(path))]
        raise InputError(f"{path}: {error}") from None
    is_lines = len(lines) > 1 or (path.suffix.lower() in LINES_SUFFIXES and isinstance(lines[0][1], dict))
    data: Any = [value for _, value in lines] if is_lines else lines[0][1]
    match layout := layout_of(data):
        case "list":
            entries = []
            for number, item in enumerate(data):
                place = f"{path}: line {lines[number][0]}" if is_lines else f"{path}: entry {number}"
                with located(place):
                    tasks = _listed(item, f"{path.stem}-{number}")
                entries += [Entry(id, task, "task", place, file) for id, task in tasks.items()]
            return entries
        case "challenges" | "solutions":
            return [Entry(id, each, layout, f"{path}: task {shorten(id)}", file) for id, each in data.items()]
        case "other" | "pairs" if path == source:
            raise InputError(f"{path}: {_WHY_NO_TASK[layout]}")
        case "other" | "pairs":
            return [Entry(path.stem, _WHY_NO_TASK[layout], "other", str(path))]
    return [Entry(path.stem, data, layout, str(path), file)]


def _listed(item: Any, default_id: str) -> dict[str, Any]:
    """By id, the task in an element of a list: itself, the one that it wraps, or those that it keys by id."""
    from arc_tasks.layouts import is_task

    if not isinstance(item, dict):
        return {default_id: item}
    id = next((item[key] for key in _ID_KEYS if item.get(key) not in (None, "")), None)
    if isinstance(id, dict):  # not an id, but a task whose own id is one of those words
        id = None
    if id is not None and type(id) not in (str, int):
        raise InputError(f"the id is {describe(id)}, not a string")
    if not is_task(item) and (tasks := [key for key in item if is_task(item[key])]):
        if len(tasks) > 1 or (id is None and tasks != ["task"]):
            return item
        item = item[tasks[0]]
    return {default_id if id is None else str(id): item}
