from pipelines.params.section import Count, Section, Several


class CheckpointsParams(Section):
    parts: Several[str]
    every: Count
