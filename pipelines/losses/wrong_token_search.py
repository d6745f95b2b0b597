"""Settings for adapting T1's model are tried on the development tasks."""

from pipelines.losses.qwen_measures import search_settings
from pipelines.losses.wrong_token import Params
from pipelines.tables import write_table
from pipelines.tracked import TrackedLab


def main(params: Params, lab: TrackedLab) -> None:
    write_table("wrong_token_search/runs", search_settings(params, lab, params.model))
