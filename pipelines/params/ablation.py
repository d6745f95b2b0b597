from typing import Annotated, Any, Self

from pydantic import Field, model_validator

import arc_tasks
from arc_tasks.errors import located
from arclab import Method
from arclab.methods import make_arm
from pipelines.params.section import Count, Section


class AblationParams(Section):
    places: tuple[Count, Count]
    """The first and the last of the design tasks, from the smallest, counted from 1."""
    every: Count
    seeds: Count
    steps: Count
    arms: Annotated[dict[str, dict[str, Any]], Field(min_length=2)]
    """Each one's settings, as `arclab compare` takes them."""

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if not self.tasks():
            raise ValueError(f"places {list(self.places)} hold no design task")
        self.methods()
        return self

    def tasks(self) -> list[arc_tasks.Task]:
        by_size = arc_tasks.smallest(arc_tasks.load_all("arc1/design"))
        return by_size[self.places[0] - 1 : self.places[1] : self.every]

    def methods(self) -> dict[str, Method]:
        methods = {}
        for name, settings in self.arms.items():
            with located(f"arms.{name}"):
                methods[name] = make_arm(settings, self.steps)
        return methods
