from pipelines.params.section import Count, Positive, Section, Several


class SearchParams(Section):
    efforts: Several[Positive]
    smallest: Count | None
    """Only so many tasks of each set."""
