"""A2, and the picture of A1: the loss and the accuracy of the guess at every step, on one task."""

from typing import TYPE_CHECKING

import arc_tasks
from arc_diagnostics import cell_accuracies, settled_from
from arclab import Run, RunSpec
from compressarc import Settings
from pipelines.measures import WINDOW, describe, summarise, truth_of
from pipelines.params.trajectory import TrajectoryParams
from pipelines.tables import Row, write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab

STEP_COLUMNS = ("task", "seed", "dimension", "scaled", "step", "loss", "cell_accuracy")


def main(params: TrajectoryParams, lab: "TrackedLab") -> None:
    task = arc_tasks.load(params.task)
    specs = [RunSpec(task, Settings(seed=seed)) for seed in params.seeds]
    specs += [RunSpec(task, Settings(seed=params.seeds[0], subspace=d)) for d in params.dimensions]
    runs = lab.run_all(specs, steps=params.steps)

    write_table("trajectory/runs", [{**summarise(run), **settling(run)} for run in runs])
    write_table("trajectory/steps", [row for run in runs for row in steps(run)], columns=STEP_COLUMNS)


def settling(run: Run) -> Row:
    """The step from which the guess stays exact, and the score there.

    That score is the mean from the step on. Looking back would count the fall before it as a fall after it.
    """
    history = run.history
    step = None if history.diverged else settled_from(history.guesses(), truth_of(run.spec.task))
    score = None if step is None else float(history.loss[step : step + WINDOW].mean(dtype=float))
    return {"settled_step": step, "settled_score": score}


def steps(run: Run) -> list[Row]:
    accuracies = cell_accuracies(run.history.guesses(), truth_of(run.spec.task))
    return [
        {**describe(run.spec), "step": step, "loss": loss, "cell_accuracy": accuracy}
        for step, (loss, accuracy) in enumerate(zip(run.history.loss.tolist(), accuracies, strict=True))
    ]
