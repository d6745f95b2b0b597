from typing import Self

from pydantic import model_validator

from pipelines.params.dimensions import check_dimensions
from pipelines.params.section import Count, Section, Seed, Several, TaskId


class TrajectoryParams(Section):
    task: TaskId
    seeds: Several[Seed]
    dimensions: Several[Count]
    steps: Count

    @model_validator(mode="after")
    def _dimensions_fit(self) -> Self:
        check_dimensions("dimensions", [self.task], self.dimensions)
        return self
