"""What a source stands for: the unchecked JSON of each task or list of answers in it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arc_tasks.documents import LINES_SUFFIXES, Document, documents
from arc_tasks.errors import InputError, describe, located, printable, shorten
from arc_tasks.layouts import Layout, layout_of, layout_of_item, why_no_task
from arc_tasks.parsing import parse_values
from arc_tasks.public import SPLITS, find_public

Source = str | Path
_ID_KEYS = ("id", "task_id", "uid", "name")


@dataclass(frozen=True)
class Entry:
    id: str
    data: Any  # in the layout `other`, why it is no task
    layout: Layout
    place: str  # how an error names it
    file: Path | None = None  # resolved, so that two names of one file are equal; None for a public task


def entries_of(source: Source) -> Iterator[Entry]:
    name = os.fspath(source)
    if not name:
        raise InputError("an empty name is not a task id, a split, a file or a folder")
    # Unlike pathlib's, these tests answer False for any name that the system rejects.
    exists, is_folder = os.path.lexists(name), os.path.isdir(name)  # noqa: PTH112
    # A folder that bears a public task's id is likely to be that task's output.
    may_be_public = not exists or (is_folder and "/" not in name)
    if may_be_public and (public := find_public(name.rstrip("/"))):
        for id, (split, data) in public.items():
            yield Entry(id, data, "task", f"{split}/{id}")
    elif exists:
        for document in documents(Path(name)):
            yield from _entries_in(document)
    else:
        raise InputError(
            f"{shorten(name, 500)}: no such file or folder, and an unknown task id or split "
            f"(the splits are {', '.join(SPLITS)})"
        )


def as_sources(sources: Source | Iterable[Source]) -> Iterable[Source]:
    return [sources] if isinstance(sources, str | os.PathLike) else sources


def _entries_in(document: Document) -> Iterator[Entry]:
    path = document.path

    def entry(id: str, data: Any, layout: Layout, place: str = "") -> Entry:
        return Entry(id, data, layout, f"{path}: {place}" if place else str(path), document.identity)

    try:
        with located(path):
            values = parse_values(document.content)
    except InputError as error:
        # An earlier run's output may hold anything, such as a file that a kill cut short.
        if not document.below_output:
            raise
        yield entry(path.stem, str(error).removeprefix(f"{printable(str(path))}: "), "other")
        return
    is_lines = len(values) > 1 or (path.suffix.lower() in LINES_SUFFIXES and isinstance(values[0][1], dict))
    data: Any = [value for _, value in values] if is_lines else values[0][1]
    match layout := layout_of(data):
        case "list":
            places = [f"line {line}" for line, _ in values] if is_lines else None
            for number, item in enumerate(data):
                place = places[number] if places else f"entry {number}"
                with located(f"{path}: {place}"):
                    tasks = _listed(item, f"{path.stem}-{number}")
                yield from (entry(id, task, "task", place) for id, task in tasks.items())
        case "challenges" | "solutions":
            yield from (entry(id, value, layout, f"task {shorten(id)}") for id, value in data.items())
        case "other" if document.named:
            raise InputError(f"{path}: {why_no_task(data)}")
        case "other":
            yield entry(path.stem, why_no_task(data), layout)
        case _:
            yield entry(path.stem, data, layout)


def _listed(item: Any, default_id: str) -> dict[str, Any]:
    """By id, the task in an element of a list: itself, the one that it wraps, or those that it keys by id."""
    if not isinstance(item, dict):
        return {default_id: item}
    id = next((item[key] for key in _ID_KEYS if item.get(key) not in (None, "")), None)
    if isinstance(id, dict):  # not an id, but a task whose own id is one of those words
        id = None
    if id is not None and type(id) not in (str, int):
        raise InputError(f"the id is {describe(id)}, not a string")
    if layout_of_item(item) == "challenges":
        tasks = {key: value for key, value in item.items() if layout_of_item(value) == "task"}
        if len(tasks) > 1 or (id is None and "task" not in tasks):
            return item
        [item] = tasks.values()
    return {default_id if id is None else str(id): item}
