"""A CompressARC run, measured against the answer key: the columns that every table of runs has."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, ValidationInfo

import arc_tasks
from arc_diagnostics import cell_accuracies, distinct_answers, error_rates, holds
from arc_tasks import Answer, InputError
from arc_tasks.settings import Count
from arclab import Lab, RunSpec
from arclab.methods.compressarc_records import CompressARCRun
from compressarc import SAMPLES, Samples, Settings, Solution, parameter_count
from pipelines.tables import Row, read_rows, write_table

WINDOW = 100
"""One step's loss is noisy, so a score is the mean of this many."""


@functools.cache
def truth_of(task: arc_tasks.Task) -> Answer:
    return arc_tasks.load_answers([task.id], [task])[task.id]


def solves(solution: Solution, truth: Answer) -> bool:
    """Whether one of the two attempts has every test output right."""
    return holds(zip(*solution.attempts, strict=True), truth)


def describe(spec: RunSpec) -> Row:
    """The columns that tell apart the Adam runs of one length. The full space has no dimension."""
    own = spec.settings
    return {"task": spec.task.id, "seed": own.seed, "dimension": own.subspace, "scaled": own.scale_steps}


def spec_of(row: Mapping[str, str]) -> RunSpec:
    """The Adam run that a row of `summarise` stands for."""
    own: Any = {"seed": row["seed"], "subspace": row["dimension"] or None, "scale_steps": row["scaled"]}
    return RunSpec(arc_tasks.load(row["task"]), Settings(), learning_rate=row["learning_rate"], **own)


def solved_again(lab: Lab, stage: str, part: str, *, whole: bool = False, **changes: Any) -> list[Any]:
    """The runs that another stage's table has as solved; if `whole`, without those that later diverged.

    One that isn't stored is trained again, and another processor's rounding can make it another run.
    """
    table = read_rows(f"{stage}/runs", part)
    rows = [row for row in table if row["solved"] == "True" and not (whole and row["diverged"] == "True")]
    runs = lab.run_all([spec_of(row) for row in rows], steps=int(table[0]["steps"]), **changes)
    for run in runs:
        if not solves(run.solution, truth_of(run.spec.task)) or (whole and run.history.diverged):
            raise InputError(
                f"{stage}@{part} has a run of task {run.spec.task.id} as solved, but here it isn't. "
                f"Measure that stage on this machine first: dvc repro -f -s {stage}@{part}"
            )
    return runs


def summarise(run: CompressARCRun) -> Row:
    """A run that diverged keeps what it had voted for, and has an infinite score and no cell right."""
    history, truth = run.history, truth_of(run.spec.task)
    frozen = judge_frozen(run.samples, truth)

    def final(curve: np.ndarray, *, worst: float = math.inf) -> float:
        return worst if history.diverged else float(curve[-WINDOW:].mean(dtype=float))

    return {
        **describe(run.spec),
        "learning_rate": repr(run.spec.settings.learning_rate),  # in full, for spec_of
        "steps": run.steps,
        "diverged": history.diverged,
        "solved": solves(run.solution, truth),
        "confidence": run.solution.confidence,
        "score": final(history.loss),
        "kl": final(history.kl),
        "reconstruction": final(history.reconstruction),
        "cell_accuracy": final(cell_accuracies(history.guesses()[-WINDOW:], truth), worst=0.0),
        "distinct": frozen["distinct"],
        "holds": frozen["holds"],
        "frozen_solved": frozen["solved"],
        "frozen_score": frozen["score"],
    }


def judge_frozen(samples: Samples, truth: Answer) -> Row:
    """A sample whose pass wasn't finite agrees with no other."""
    answers = [*samples.answers, *[None] * (SAMPLES - len(samples.answers))]
    return {
        "diverged": not math.isfinite(samples.loss),
        "score": samples.loss,
        "distinct": distinct_answers(answers),
        "holds": holds(answers, truth),
        "solved": bool(samples.answers) and solves(samples.solution, truth),
    }


def write_wrong_cells(name: str, runs: Sequence[CompressARCRun], window: int, part: str = "") -> None:
    """Each cell that a run's guess had wrong in its last steps, and how often. A diverged run has none."""
    rows = [
        {**describe(run.spec), "output": output, "row": y, "column": x, "error_rate": rates[y, x]}
        for run in runs
        if not run.history.diverged
        for output, rates in enumerate(error_rates(run.history.guesses()[-window:], truth_of(run.spec.task)))
        for y, x in np.argwhere(rates).tolist()
    ]
    columns = [*describe(runs[0].spec), "output", "row", "column", "error_rate"]
    write_table(name, rows, part=part, columns=columns)


def _fits(dimension: int, block: ValidationInfo) -> int:
    for task in map(arc_tasks.load, filter(None, block.data.get("tasks", [block.data.get("task")]))):
        if dimension > (size := parameter_count(task)):
            raise ValueError(f"is {dimension}, but task {task.id} has only {size} parameters")
    return dimension


Dimension = Annotated[Count, AfterValidator(_fits)]
"""For a block that names its `tasks` or its `task` first."""
