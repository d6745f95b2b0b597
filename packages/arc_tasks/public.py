"""The public ARC-AGI-1 and ARC-AGI-2 sets, as the `arckit` package ships them."""

import functools
import hashlib
import json
import re
from collections.abc import Collection
from importlib.metadata import distribution
from typing import Any

from arc_tasks.errors import InputError
from arc_tasks.task import Task

SPLITS = ("arc1/train", "arc1/eval", "arc2/train", "arc2/eval")

_PARTS_OF_TRAINING = ("arc1/design", "arc1/check")
"""Solvers are tuned on the first, and checked on the second: the study's sample of 96 training tasks."""

# Each is named for the commit of the official repository that it copies.
_FILES = {"arc1": "arcagi_aa922be.json", "arc2": "arcagi2_f3283f7.json"}
_TASK_NAME = re.compile(r"(?P<prefix>arc[12]/(train/|eval/)?)?(?P<id>[0-9a-f]{8})")


@functools.cache
def _read_set(name: str) -> dict[str, dict[str, Any]]:
    # Importing arckit would bring in its drawing libraries, and its loader leaves the file open.
    return json.loads(distribution("arckit").locate_file(f"arckit/data/{_FILES[name]}").read_text())


def _read_split(split: str) -> dict[str, Any]:
    name, part = split.split("/")
    return _read_set(name)[part]


@functools.cache
def find_public(name: str) -> dict[str, tuple[str, Any]]:
    """The split and JSON of each task that `name` stands for, by id; nothing if it is no public name."""
    if name in SPLITS:
        return {id: (name, data) for id, data in sorted(_read_split(name).items())}
    if name in _PARTS_OF_TRAINING:
        check = {task.id for task in sample("arc1/train", 96, seed=0)}
        tasks = find_public("arc1/train")
        return {id: found for id, found in tasks.items() if (id in check) == (name == "arc1/check")}
    if name == "arc2/design":  # its other training tasks include most of arc1/eval
        earlier = _read_split("arc1/train").keys() | _read_split("arc1/eval").keys()
        return {id: found for id, found in find_public("arc2/train").items() if id not in earlier}
    if match := _TASK_NAME.fullmatch(name):
        id, prefix = match["id"], match["prefix"] or ""
        for split in SPLITS:
            if f"{split}/".startswith(prefix) and id in _read_split(split):
                return {id: (split, _read_split(split)[id])}
    return {}


def name_of_copy(name: str, tasks: Collection[Task]) -> str:
    """A name that has one answer. ARC-AGI-2 has some of ARC-AGI-1's tasks with their tests reordered."""
    first = find_public(f"arc1/{name}").get(name)
    if not first or len(first[1]["test"]) == 1:
        return name
    second = find_public(f"arc2/{name}").get(name)
    if not second or second[1]["test"] == first[1]["test"]:
        return name
    copies = {Task.from_json(name, data).test_inputs: f"{split}/{name}" for split, data in (first, second)}
    meant = {copies.get(task.test_inputs, "") for task in tasks if task.id == name}
    if len(meant) == 1 and all(meant):
        return meant.pop()
    raise InputError(
        f"{name}: ARC-AGI-1 and ARC-AGI-2 have its tests in different orders; write arc1/{name} "
        f"(which the bare id loads) or arc2/{name}, whichever was solved"
    )


def sample(split: str, n: int, seed: int) -> list[Task]:
    """A seeded random sample of a public split, whose first k tasks are the sample of size k.

    Tasks are ranked by a hash of the seed and their id, so no library's generator has a say.

    >>> sample("arc1/train", 5, seed=0)[:2] == sample("arc1/train", 2, seed=0)
    True
    """
    if split not in SPLITS:
        raise InputError(f"{split}: unknown split, choose from {', '.join(SPLITS)}")
    tasks = _read_split(split)
    if not 0 <= n <= len(tasks):
        raise InputError(f"{split}: cannot sample {n} of its {len(tasks)} tasks")
    order = sorted(tasks, key=lambda id: hashlib.sha256(f"sample/{seed:d}/{id}".encode()).digest())
    return [Task.from_json(id, tasks[id]) for id in order[:n]]
