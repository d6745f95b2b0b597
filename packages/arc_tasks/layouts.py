"""What a file's JSON is meant to be, told by its outline alone. A broken task is still a task here."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import AliasChoices, AliasPath, BaseModel, Field, TypeAdapter

Layout = Literal["task", "challenges", "list", "solutions", "submission", "results", "pairs", "other"]


class _Pair(BaseModel):
    input: list[Any]


class _Example(_Pair):
    output: Any


class _Task(BaseModel):
    """Counts, file names or ids under "train" and "test" describe a data set, and are no task."""

    train: list[dict[str, Any] | list[Any]]
    test: list[dict[str, Any] | list[Any]]


class _PartOfTask(BaseModel):
    input: list[Any] = Field(
        validation_alias=AliasChoices(
            *(AliasPath(key, *first, "input") for key in ("train", "test") for first in ([0], []))
        )
    )


class _Attempts(BaseModel):
    attempt: Any = Field(validation_alias=AliasChoices("attempt_1", "attempt_2"))


class _Examples(BaseModel):
    """Pairs with no division into train and test, as RE-ARC and BARC save them."""

    examples: list[_Pair | tuple[list[Any], list[Any]]] = Field(min_length=1)


def _test_for(outline: Any) -> Callable[[Any], bool]:
    return TypeAdapter(outline).validator.isinstance_python


_is_pair, _is_attempts, _is_loose = _test_for(_Pair), _test_for(_Attempts), _test_for(_Example | _Examples)
_has_examples = _test_for(_Task | _PartOfTask)


def is_task(data: Any) -> bool:
    """Two lists of pairs under other names are a misspelt task."""
    return _has_examples(data) or sum(_is_pair(items[0]) for items in _lists_in(data)) > 1


def _has_tasks(data: Any) -> bool:
    return isinstance(data, dict) and any(map(is_task, data.values()))


def layout_of(data: Any) -> Layout:
    if isinstance(data, list):
        if any(map(_is_attempts, data)):
            return "submission"
        if any(is_task(item) or _has_tasks(item) for item in data):
            return "list"
        return "pairs" if any(map(_is_loose, data)) else "other"
    if isinstance(data, dict) and "arclab_format" in data and not is_task(data):
        return "results"
    lists = _lists_in(data)
    if any(_is_attempts(item) for items in lists for item in items):
        return "submission"
    if is_task(data):
        return "task"
    if _has_tasks(data):
        return "challenges"
    if _is_loose(data):
        return "pairs"
    return "solutions" if lists and all(isinstance(items[0], list) for items in lists) else "other"


def _lists_in(data: Any) -> list[list[Any]]:
    return (
        [each for each in data.values() if isinstance(each, list) and each] if isinstance(data, dict) else []
    )
