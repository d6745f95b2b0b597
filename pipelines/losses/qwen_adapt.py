"""Every loss of the focal family, on the study's own grid model."""

from pipelines.losses.loss_gains import content
from pipelines.losses.qwen import Params
from pipelines.losses.qwen_measures import MODEL, compare_losses
from pipelines.report.findings import Evidence
from pipelines.report.sections import Content, section
from pipelines.tables import write_table
from pipelines.tracked import TrackedLab


def main(params: Params, lab: TrackedLab, part: str) -> None:
    write_table("qwen_adapt/runs", compare_losses(params, lab, MODEL, part, "qwen_search/runs"), part=part)


@section("The losses on a grid model")
def grid_model(evidence: Evidence) -> Content:
    [model] = evidence["qwen_pretrain/run"].itertuples()
    about = (
        f"This comparison decides no claim. A Qwen3 of {model.parameters:,} parameters is pretrained for "
        f"{model.steps:,} steps on {model.tasks} tasks, which share no example with those below."
    )
    return content(evidence, evidence["qwen_adapt/runs"], evidence["qwen_search/runs"], about)
