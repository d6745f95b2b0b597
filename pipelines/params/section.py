"""What every section is made of."""

import re
from collections import Counter
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

import arc_tasks


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _no_repeats(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("must not be empty")
    [(value, count)] = Counter(values).most_common(1)
    if count > 1:
        raise ValueError(f"{value} is listed more than once")
    return values


def _public_task(id: object) -> object:
    if not isinstance(id, str):
        raise ValueError(f"must be a task's id in quotes, not {id!r}")
    # A file would be a dependency that DVC doesn't know of.
    if not re.fullmatch("[0-9a-f]{8}", id):
        raise ValueError(f"{id} is not the id of a public task")
    arc_tasks.load(id)
    return id


T = TypeVar("T")
Several = Annotated[tuple[T, ...], AfterValidator(_no_repeats)]
Count = Annotated[int, Field(strict=True, ge=1)]
Seed = Annotated[int, Field(strict=True, ge=0)]
Positive = Annotated[float, Field(strict=True, gt=0)]
TaskId = Annotated[str, BeforeValidator(_public_task)]
