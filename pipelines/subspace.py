"""S1, S2, A1, A3, A4 and D1: training in d random directions, at two step sizes, beside the full space."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

import arc_tasks
from arc_diagnostics import error_rates
from arclab import Run, RunSpec
from compressarc import Settings, parameter_count
from pipelines.measures import describe, solves, summarise, truth_of
from pipelines.params.subspace import SubspaceParams
from pipelines.tables import Row, write_table

if TYPE_CHECKING:
    from pipelines.tracked import TrackedLab

CELL_COLUMNS = ("task", "seed", "dimension", "scaled", "output", "row", "column", "error_rate")


def main(params: SubspaceParams, lab: "TrackedLab", part: str) -> None:
    task = arc_tasks.load(part)
    first_seed, *more_seeds = params.seeds

    def spec(seed: int, dimension: int | None, scaled: bool) -> RunSpec:
        rate = params.learning_rate
        return RunSpec(task, Settings(seed=seed, subspace=dimension, scale_steps=scaled, learning_rate=rate))

    sweep = [spec(first_seed, d, scaled) for d, scaled in product(params.dimensions, (False, True))]
    runs = lab.run_all([spec(first_seed, None, False), *sweep], steps=params.steps)

    solving = [run.spec.settings.subspace for run in runs if solves(run.solution, truth_of(task))]
    if smallest := min(filter(None, solving), default=None):
        repeats = [spec(seed, smallest, scaled) for seed, scaled in product(more_seeds, (False, True))]
        runs += lab.run_all(repeats, steps=params.steps)

    size = parameter_count(task)
    rows = [
        {**summarise(run), "parameters": size, "first_seed": run.spec.settings.seed == first_seed}
        for run in runs
    ]
    write_table("subspace/runs", rows, part=part)
    cells = [cell for run in runs for cell in wrong_cells(run, params.error_window)]
    write_table("subspace/cells", cells, part=part, columns=CELL_COLUMNS)


def wrong_cells(run: Run, window: int) -> Iterator[Row]:
    """Each cell that the guess had wrong in the run's last steps, and how often. A diverged run has none."""
    if run.history.diverged:
        return
    for output, rates in enumerate(error_rates(run.history.guesses()[-window:], truth_of(run.spec.task))):
        for row, column in np.argwhere(rates).tolist():
            place = {"output": output, "row": row, "column": column}
            yield {**describe(run.spec), **place, "error_rate": rates[row, column]}
