"""What each change is worth: variants on the same design tasks and seeds, each against the first."""

import io
from typing import TYPE_CHECKING

import arc_tasks
from arclab.comparison import Comparison, draw
from pipelines.params.ablation import AblationParams
from pipelines.tables import RESULTS, write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab

COLUMNS = ("arm", "tasks", "solved", "work", "difference", "low", "high", "won", "lost", "verdict")


def main(params: AblationParams, lab: "TrackedLab") -> None:
    tasks = params.tasks()
    comparison = Comparison.plan(lab.compressing, params.methods(), tasks, seeds=params.seeds)
    lab.compressing.finish(comparison.all_results)
    arms = comparison.judge(arc_tasks.load_answers("arc1/design"))

    rows = []
    for name, arm in arms.items():
        row = {"arm": name, "tasks": len(tasks)} | {
            key: arm.get(key) for key in ("solved", "work", "difference", "verdict")
        }
        if "interval" in arm:
            row |= {
                "low": arm["interval"][0],
                "high": arm["interval"][1],
                "won": len(arm["won"]),
                "lost": len(arm["lost"]),
            }
        rows.append(row)
    write_table("ablation/arms", rows, columns=COLUMNS)
    shares = [
        {"arm": name, "task": id, "solved": share}
        for name in arms
        for id, share in arms[name]["tasks"].items()
    ]
    write_table("ablation/tasks", shares)
    draw(arms).savefig(picture := io.BytesIO(), format="png")
    arc_tasks.write_atomically(RESULTS / "ablation" / "solved.png", picture.getvalue())
