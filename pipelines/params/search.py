from typing import Annotated, Literal

from pydantic import Field

from pipelines.params.section import Count, Positive, Section, Several


class SearchParams(Section):
    efforts: Annotated[
        dict[Literal["arc1/design", "arc2/design", "arc1/check"], Several[Positive]], Field(min_length=1)
    ]
    """By set of tasks."""
    smallest: Count | None
    """Only so many tasks of each set."""
