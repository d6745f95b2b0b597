"""Settings are frozen pydantic dataclasses: checked when they are made, and refused in one line."""

import difflib
from collections.abc import Collection
from dataclasses import field, fields
from typing import Annotated, Any, TypeVar, dataclass_transform

import pydantic
from pydantic import BeforeValidator, ConfigDict, Field, ValidationError

from arc_tasks.errors import InputError, shorten

Class = TypeVar("Class", bound=type)

_CONFIG = ConfigDict(extra="forbid", allow_inf_nan=False)


def _no_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


Whole = Annotated[int, BeforeValidator(_no_bool)]
Count = Annotated[Whole, Field(ge=1)]
CountOrZero = Annotated[Whole, Field(ge=0)]
Number = Annotated[float, BeforeValidator(_no_bool)]
Positive = Annotated[Number, Field(gt=0)]
PositiveOrZero = Annotated[Number, Field(ge=0)]


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def checked(cls: Class) -> Class:
    """Makes a class of settings. Text is read as its field's type, and `__post_init__` may check the whole.

    >>> @checked
    ... class Search:
    ...     depth: Count = 3
    >>> Search(depth="4")
    Search(depth=4)
    >>> Search(depth=0)
    Traceback (most recent call last):
    arc_tasks.errors.InputError: depth must be greater than or equal to 1, not 0
    >>> Search(dept=2)
    Traceback (most recent call last):
    arc_tasks.errors.InputError: there is no setting 'dept'; the nearest is 'depth'
    """
    made: Any = pydantic.dataclasses.dataclass(cls, frozen=True, kw_only=True, config=_CONFIG)
    validate = made.__init__

    def __init__(self: Any, **given: Any) -> None:
        try:
            validate(self, **given)
        except ValidationError as error:
            raise InputError(explain(error, [each.name for each in fields(self) if each.init])) from None

    made.__init__ = __init__
    return made


def explain(error: ValidationError, known: Collection[str] = ()) -> str:
    """The first fault, with its setting and its value. `known` are the settings that there are."""
    fault = error.errors()[0]
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] in ("unexpected_keyword_argument", "extra_forbidden"):
        return f"there is {no_such_setting(name, known)}"
    if fault["type"].startswith("missing"):
        return f"{name} is missing"
    cause = (
        fault["msg"].removeprefix("Value error, ").replace("Input should", "must").partition(", unable")[0]
    )
    return f"{name} {cause}, not {shorten(repr(fault['input']))}" if name else cause


def no_such_setting(name: str, known: Collection[str]) -> str:
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)
    return f"no setting {name!r}" + "".join(f"; the nearest is {each!r}" for each in nearest)
