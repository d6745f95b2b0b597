"""T1, second: settings for adaptation are tried on the development tasks, under cross-entropy."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pipelines.params.qwen import QwenParams
from pipelines.qwen_measures import compare
from pipelines.qwen_tasks import judged_tasks
from pipelines.tables import write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab


def main(params: QwenParams, lab: "TrackedLab") -> None:
    _, tasks = judged_tasks(params.tasks)
    arms = {name: replace(params.searched(name), loss="cross_entropy") for name in params.search}
    rows = compare(lab, params.tasks.development.split, tasks, arms, params.adaptation)

    # A task whose tests change no cell adds the same to every arm, and a tie goes to the first listed.
    chosen = max(arms, key=lambda arm: sum(row["changed_cells"] or 0 for row in rows if row["arm"] == arm))
    write_table("qwen_search/runs", [{**row, "chosen": row["arm"] == chosen} for row in rows])
