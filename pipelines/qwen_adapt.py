"""T1, last: the losses on held-out tasks. Data, order, seeds, settings and decoding are the same for all."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pipelines.params.qwen import QwenParams
from pipelines.qwen_measures import compare
from pipelines.qwen_tasks import judged_tasks
from pipelines.tables import read_rows, write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab


def main(params: QwenParams, lab: "TrackedLab", part: str) -> None:
    held_out, _ = judged_tasks(params.tasks)
    tasks = held_out[params.parts.index(part) :: len(params.parts)]
    settings = params.searched(next(r["arm"] for r in read_rows("qwen_search/runs") if r["chosen"] == "True"))
    arms = {str(loss): replace(settings, loss=loss) for loss in params.losses}
    write_table(
        "qwen_adapt/runs", compare(lab, params.tasks.held_out.split, tasks, arms, settings), part=part
    )
