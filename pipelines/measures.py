"""A CompressARC run, measured against the answer key: the columns that every table of runs has."""

import functools
import math
from collections.abc import Mapping

import numpy as np

import arc_tasks
from arc_diagnostics import cell_accuracies, distinct_answers, holds
from arc_tasks import Answer
from arclab import Run, RunSpec
from compressarc import SAMPLES, Samples, Settings, Solution
from pipelines.tables import Row

WINDOW = 100
"""One step's loss is noisy, so a score is the mean of this many."""


@functools.cache
def truth_of(task: arc_tasks.Task) -> Answer:
    return arc_tasks.load_answers([task.id])[task.id]


def solves(solution: Solution, truth: Answer) -> bool:
    """Whether one of the two attempts has every test output right."""
    return holds(zip(*solution.attempts, strict=True), truth)


def describe(spec: RunSpec) -> Row:
    """The columns that tell apart the Adam runs of one length. The full space has no dimension."""
    settings = spec.settings
    return {
        "task": spec.task.id,
        "seed": settings.seed,
        "dimension": settings.subspace,
        "scaled": settings.scale_steps,
    }


def spec_of(row: Mapping[str, str]) -> RunSpec:
    """The Adam run that a row of `summarise` stands for."""
    settings = Settings(
        seed=int(row["seed"]),
        subspace=int(row["dimension"]) if row["dimension"] else None,
        scale_steps=row["scaled"] == "True",
        learning_rate=float(row["learning_rate"]),
    )
    return RunSpec(arc_tasks.load(row["task"]), settings)


def summarise(run: Run) -> Row:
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
