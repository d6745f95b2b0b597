from typing import Annotated

from pydantic import Field

from pipelines.params.section import Count, Section, Several


class QuantiseParams(Section):
    bits: Several[Annotated[Count, Field(le=16)]]
