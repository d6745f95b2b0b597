from typing import Self

from pydantic import model_validator

from pipelines.params.dimensions import check_dimensions
from pipelines.params.section import Count, Positive, Section, Seed, Several, TaskId


class SubspaceParams(Section):
    tasks: Several[TaskId]
    dimensions: Several[Count]
    learning_rate: Positive
    seeds: Several[Seed]
    steps: Count
    error_window: Count

    @model_validator(mode="after")
    def _dimensions_fit(self) -> Self:
        check_dimensions("dimensions", self.tasks, self.dimensions)
        return self
