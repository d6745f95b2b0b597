"""C2 and C3: the baseline's solved runs, frozen and sampled at regular steps."""

from typing import TYPE_CHECKING

from pipelines.measures import judge_frozen, spec_of, truth_of
from pipelines.params.checkpoints import CheckpointsParams
from pipelines.tables import read_rows, write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab

COLUMNS = ("task", "step", "diverged", "score", "distinct", "holds", "solved")


def main(params: CheckpointsParams, lab: "TrackedLab", part: str) -> None:
    table = read_rows("baseline/runs", part)
    solved = [spec_of(row) for row in table if row["solved"] == "True"]
    runs = lab.run_all(solved, steps=int(table[0]["steps"]), sample_every=params.every)

    rows = [
        {"task": run.spec.task.id, "step": step, **judge_frozen(samples, truth_of(run.spec.task))}
        for run in runs
        for step, samples in sorted(run.checkpoints.items())
    ]
    write_table("checkpoints/checkpoints", rows, part=part, columns=COLUMNS)
