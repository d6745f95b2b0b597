"""What the blocks of `params.yaml` are made of, beside the types of `arc_tasks.settings`."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

import arc_tasks
from arc_tasks.settings import Count, CountOrZero, Number


class Block(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Extensible(Block):
    """A block to which the experiments add fields."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _no_repeats(values: Sequence[Any]) -> Sequence[Any]:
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


def own_seed(task: arc_tasks.Task, repeat: int = 0) -> int:
    """Tasks with one seed start from the same weights, so resampling them would miss that seed's luck."""
    return zlib.crc32(f"{task.id}/{repeat}".encode()) // 2


_sample = cache(arc_tasks.sample)

T = TypeVar("T")
Key = TypeVar("Key")
Several = Annotated[tuple[T, ...], AfterValidator(_no_repeats)]
Named = Annotated[dict[Key, T], Field(min_length=1)]
Share = Annotated[Number, Field(ge=0, le=1)]
Factor = Annotated[Number, Field(ge=1)]
PartName = Annotated[str, Field(pattern=r"^[\w-]+$")]
TaskId = Annotated[str, BeforeValidator(_public_task)]


class Part(Block):
    """Some tasks of a split: a range of places in its seeded sample, counted from 1, or named ones."""

    split: Literal["arc1/train", "arc1/eval", "arc2/eval"]
    places: tuple[Count, Count] | None = None
    tasks: Several[TaskId] | None = None

    def model_post_init(self, _: object) -> None:
        if (self.places is None) == (self.tasks is None):
            raise ValueError("give either places or tasks")
        if self.places and self.places[0] > self.places[1]:
            raise ValueError(f"places must be [first, last], not {list(self.places)}")


class Sample(Block):
    """Public tasks in named parts, each of which is a DVC stage of its own."""

    sample_seed: CountOrZero
    parts: Named[PartName, Part]

    def model_post_init(self, _: object) -> None:
        tasks = ((part, task) for name, part in self.parts.items() for task in self.load(name).values())
        _no_repeats([f"task {part.split}/{task.id}" for part, task in tasks])

    def load(self, name: str) -> dict[int, arc_tasks.Task]:
        """A part's tasks by their place."""
        if (part := self.parts[name]).places is None:
            return dict(enumerate(arc_tasks.load_all(f"{part.split}/{id}" for id in part.tasks or ()), 1))
        most = max(each.places[1] for each in self.parts.values() if each.places and each.split == part.split)
        first, last = part.places
        return dict(enumerate(_sample(part.split, most, self.sample_seed)[first - 1 : last], first))
