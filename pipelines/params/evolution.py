from typing import Annotated, Self

from pydantic import Field, model_validator

from pipelines.params.dimensions import check_dimensions
from pipelines.params.section import Count, Positive, Section, Seed, Several, TaskId


class EvolutionParams(Section):
    tasks: Several[TaskId]
    dimension: Count
    seed: Seed
    population: Annotated[Count, Field(multiple_of=2)]
    generations: Count
    perturbations: Several[Positive]
    learning_rates: Several[Positive]
    adam_learning_rate: Positive
    adam_steps: Count

    @model_validator(mode="after")
    def _dimension_fits(self) -> Self:
        check_dimensions("dimension", self.tasks, [self.dimension])
        return self
