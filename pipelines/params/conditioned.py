from pipelines.params.section import Count, Section, Several


class ConditionedParams(Section):
    steps: Several[Count]
    """Each run is marked at these lengths."""
    smallest: Count | None
    """Only so many tasks of the check set."""
