"""What a JSON value is meant to be, told by its outline alone. A broken task is still a task here."""

from typing import Any, Literal

from arc_tasks.errors import counted, describe

Layout = Literal["task", "challenges", "list", "solutions", "submission", "results", "other"]


def layout_of(data: Any) -> Layout:
    if isinstance(data, list):
        if any(map(_is_attempts, data)):
            return "submission"
        return "list" if any(layout_of_item(item) != "other" for item in data) else "other"
    if not isinstance(data, dict):
        return "other"
    if "arclab_format" in data and not _is_task(data):
        return "results"
    # An id may itself be "train" or "test", so those keys alone decide nothing.
    lists = [value for value in data.values() if isinstance(value, list) and value]
    if any(_is_attempts(item) for value in lists for item in value):
        return "submission"
    if all(isinstance(data.get(key), list) for key in ("train", "test")) and _is_task(data):
        return "task"
    if any(map(_is_task, data.values())):
        return "challenges"
    if lists and all(isinstance(value[0], list) for value in lists) and not _loose_pairs(data):
        return "solutions"
    return "task" if _is_task(data) else "other"


def layout_of_item(item: Any) -> Literal["task", "challenges", "other"]:
    """Of an element of a list, or a line of JSON Lines."""
    if _is_task(item):
        return "task"
    return "challenges" if isinstance(item, dict) and any(map(_is_task, item.values())) else "other"


def why_no_task(data: Any) -> str:
    """The cause, for a value whose layout is `other`."""
    if pairs := _loose_pairs(data):
        return (
            f"it has {counted(pairs, 'pair')} of grids, but doesn't say which are demonstrations and which "
            'are tests; divide them as {"train": [pair, ...], "test": [pair, ...]}'
        )
    if isinstance(data, list):
        return 'the top level is a list, and nothing in it has "train" and "test"'
    if not isinstance(data, dict):
        return f'the top level is {describe(data)}, not an object with "train" and "test"'
    if missing := [key for key in ("train", "test") if key not in data]:
        return f'it is missing the key "{missing[0]}"'
    return 'its "train" and "test" are not lists of examples'


def _is_task(data: Any) -> bool:
    """Counts, file names or ids under "train" and "test" are a data set's description, and no task."""
    if not isinstance(data, dict):
        return False
    parts = [value for key, value in data.items() if key.strip().lower() in ("train", "test")]
    if any(_is_pair(part) or (isinstance(part, list) and _may_be_examples(part)) for part in parts):
        return True
    # Demonstrations and tests under other names.
    return sum(isinstance(value, list) and any(map(_is_pair, value[:1])) for value in data.values()) > 1


def _may_be_examples(items: list[Any]) -> bool:
    return not items or not all(isinstance(item, str | int | float) for item in items)


def _is_pair(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("input"), list)


def _is_attempts(data: Any) -> bool:
    return isinstance(data, dict) and ("attempt_1" in data or "attempt_2" in data)


def _loose_pairs(data: Any) -> int:
    """How many pairs it has with no division into train and test, as RE-ARC and BARC save them."""
    if isinstance(data, list):
        return sum(_loose_pairs(item) for item in data if isinstance(item, dict))
    if not isinstance(data, dict):
        return 0
    if isinstance(examples := data.get("examples"), list):
        return sum(_is_pair(example) or _is_two_grids(example) for example in examples)
    return int(_is_pair(data) and "output" in data)


def _is_two_grids(data: Any) -> bool:
    return isinstance(data, list) and len(data) == 2 and all(isinstance(grid, list) for grid in data)
