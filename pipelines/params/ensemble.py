from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

import arc_tasks
from arc_tasks.errors import located
from arclab import Method
from arclab.methods import make_method
from pipelines.params.section import Count, Positive, Section, Several


class EnsembleParams(Section):
    smallest: Annotated[dict[Literal["arc1/design", "arc2/design"], Count], Field(min_length=1)]
    """How many tasks of each set."""
    effort: Positive
    arms: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]
    """Each one's settings. The chances are fitted on the first, and the others are set against it."""

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        self.methods()
        return self

    def tasks(self) -> list[arc_tasks.Task]:
        return [
            task
            for name, count in self.smallest.items()
            for task in arc_tasks.smallest(arc_tasks.load_all(name), count)
        ]

    def methods(self) -> dict[str, Method]:
        methods = {}
        for name, settings in self.arms.items():
            with located(f"arms.{name}"):
                methods[name] = make_method("ensemble", {"effort": self.effort} | settings)
        return methods


class EnsembleCheckParams(Section):
    efforts: Several[Positive]
    smallest: Count | None
    """Only so many tasks of the check set."""
