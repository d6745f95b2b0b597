"""Settings for adapting the study's own grid model are tried on the development tasks."""

from pipelines.losses.qwen import Params
from pipelines.losses.qwen_measures import MODEL, search_settings
from pipelines.tables import write_table
from pipelines.tracked import TrackedLab


def main(params: Params, lab: TrackedLab) -> None:
    write_table("qwen_search/runs", search_settings(params, lab, MODEL))
