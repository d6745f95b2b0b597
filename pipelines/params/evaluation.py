from pipelines.params.sample import Sample
from pipelines.params.section import Positive


class EvaluationParams(Sample):
    effort: Positive
