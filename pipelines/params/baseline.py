from typing import Self

from pydantic import model_validator

from pipelines.params.sample import Sample
from pipelines.params.section import Count, Seed, Several


class BaselineParams(Sample):
    seed: Seed
    steps: Count
    milestones: Several[Count]
    eval_milestones: Several[Count] = (500, 1000, 1500)

    @model_validator(mode="after")
    def _has_published_figures(self) -> Self:
        for name, part in self.parts.items():
            if not part.split.startswith("arc1/"):
                raise ValueError(f"parts.{name}: the published result is on ARC-AGI-1, not {part.split}")
        return self
