"""T1, second: settings for adaptation are tried on the development tasks, under cross-entropy."""

from dataclasses import replace

from pipelines.losses.qwen import Params, draw_tasks
from pipelines.losses.qwen_measures import compare
from pipelines.tables import write_table
from pipelines.tracked import TrackedLab


def main(params: Params, lab: TrackedLab) -> None:
    _, tasks, _ = draw_tasks(params.tasks)
    arms = {name: replace(params.searched(name), loss="cross_entropy") for name in params.search}
    rows = compare(lab, params.tasks.development.split, tasks, arms, params.adaptation)

    # A task whose tests change no cell adds the same to every arm, and a tie goes to the first listed.
    chosen = max(arms, key=lambda arm: sum(row["changed_cells"] or 0 for row in rows if row["arm"] == arm))
    write_table("qwen_search/runs", [{**row, "chosen": row["arm"] == chosen} for row in rows])
