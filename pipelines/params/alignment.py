from typing import Annotated, Self

from pydantic import Field, model_validator

from pipelines.params.section import Count, Section, Seed, Several, TaskId


class AlignmentParams(Section):
    tasks: Several[TaskId]
    smallest: Annotated[Count, Field(ge=2)]
    seed: Seed
    steps: Count
    null_draws: Count

    @model_validator(mode="after")
    def _has_enough_tasks(self) -> Self:
        if self.smallest > len(self.tasks):
            raise ValueError(f"smallest is {self.smallest}, but there are only {len(self.tasks)} tasks")
        return self
