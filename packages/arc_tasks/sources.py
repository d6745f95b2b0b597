"""What a source stands for: the unchecked JSON of each task or list of answers in it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from arc_tasks.errors import InputError, describe, shorten
from arc_tasks.files import read_json
from arc_tasks.public import SPLITS, find_public

Source = str | Path
Layout = Literal["task", "challenges", "solutions", "submission"]


@dataclass(frozen=True)
class Entry:
    id: str
    data: Any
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
    elif is_folder:
        for path in _json_files(Path(name)):
            yield from _entries_in(path)
    elif exists:
        yield from _entries_in(Path(name))
    else:
        raise InputError(
            f"{shorten(name, 500)}: no such file or folder, and an unknown task id or split "
            f"(the splits are {', '.join(SPLITS)})"
        )


def as_sources(sources: Source | Iterable[Source]) -> Iterable[Source]:
    return [sources] if isinstance(sources, str | os.PathLike) else sources


def _json_files(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror})")

    seen = set()
    for name, subfolders, files in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen:
            subfolders.clear()
            continue
        seen.add(folder.resolve())
        # Below an earlier run's output lies its run store, whose JSON files are no tasks.
        is_output = folder != root and "submission.json" in files
        subfolders[:] = [] if is_output else sorted(sub for sub in subfolders if not sub.startswith("."))
        yield from (
            folder / f for f in sorted(files) if f.lower().endswith(".json") and not f.startswith(".")
        )


def _entries_in(path: Path) -> Iterator[Entry]:
    data = read_json(path)
    if not isinstance(data, dict):
        raise InputError(f'{path}: the top level is {describe(data)}, not an object with "train" and "test"')
    layout, file = _layout(data), path.resolve()
    if layout == "task":
        yield Entry(path.stem, data, layout, str(path), file)
    else:
        for id, value in data.items():
            yield Entry(id, value, layout, f"{path}: task {shorten(id)}", file)


def _layout(data: dict[str, Any]) -> Layout:
    """Tell the layouts apart by content. A file like none of them is a task, and is refused as one."""
    # An id may itself be "train" or "test", so those keys alone decide nothing.
    firsts = [value[0] for value in data.values() if isinstance(value, list) and value]
    if any(isinstance(first, dict) and first.keys() & {"attempt_1", "attempt_2"} for first in firsts):
        return "submission"
    if all(isinstance(data.get(key), list) for key in ("train", "test")):
        return "task"
    if any(isinstance(value, dict) and value.keys() & {"train", "test"} for value in data.values()):
        return "challenges"
    if firsts and all(isinstance(first, list) for first in firsts):
        return "solutions"
    return "task"
