"""Public tasks in named parts, each of which is a DVC stage of its own."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

import arc_tasks
from pipelines.params.section import Count, Section, Seed, Several, TaskId


class Part(Section):
    """Some tasks of a split: a range of places in its seeded sample, counted from 1, or named ones."""

    split: Literal["arc1/train", "arc1/eval", "arc2/eval"]
    places: tuple[Count, Count] | None = None
    tasks: Several[TaskId] | None = None

    @model_validator(mode="after")
    def _names_its_tasks_one_way(self) -> Self:
        if (self.places is None) == (self.tasks is None):
            raise ValueError("give either places or tasks")
        if self.places and self.places[0] > self.places[1]:
            raise ValueError(f"places must be [first, last], not {list(self.places)}")
        return self

    def load(self, sample_seed: int) -> dict[int, arc_tasks.Task]:
        """The tasks by their place."""
        if self.places is None:
            return dict(enumerate(arc_tasks.load_all(f"{self.split}/{id}" for id in self.tasks or ()), 1))
        first, last = self.places
        return dict(enumerate(arc_tasks.sample(self.split, last, sample_seed)[first - 1 :], first))


class Sample(Section):
    sample_seed: Seed
    parts: Annotated[dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Part], Field(min_length=1)]

    @model_validator(mode="after")
    def _parts_are_apart(self) -> Self:
        parts = self.parts.values()
        placed = ((part.split, task.id) for part in parts for task in part.load(self.sample_seed).values())
        [((_, id), count)] = Counter(placed).most_common(1)
        if count > 1:
            raise ValueError(f"task {id} is in more than one of the parts")
        return self
