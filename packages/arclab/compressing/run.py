"""A finished run, as read from the store."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from arclab.compressing.records import Plan, samples_from_arrays
from arclab.compressing.spec import RunSpec
from arclab.execution.store import Shelf
from compressarc import History, Samples, Solution, parameter_count


@dataclass(frozen=True, eq=False)
class Run:
    """After a run has diverged, its samples have no answers and an infinite loss, and its numbers are NaN."""

    spec: RunSpec
    key: str
    steps: int
    """As asked for."""
    history: History
    coordinates: np.ndarray
    """The trained numbers at the end: θ, or v in a subspace."""
    samples: Samples
    """100 seeded samples of the final weights."""
    checkpoints: Mapping[int, Samples]
    """Samples by update, the last included."""
    solution: Solution
    """The vote of the whole run."""


def read_run(plan: Plan, shelf: Shelf, history: History) -> Run:
    spec = plan.spec
    nothing = Samples((), math.inf, Solution.blank(spec.task))
    checkpoints = {
        n: samples_from_arrays(shelf.expect(f"samples-{n}")) if n <= len(history) else nothing
        for n in plan.checkpoints
    }
    if plan.is_blank:
        coordinates = np.zeros(0, dtype=np.float32)
    elif history.diverged:
        coordinates = np.full(spec.settings.subspace or parameter_count(spec.task), np.nan, dtype=np.float32)
    else:
        coordinates = shelf.expect(f"weights-{plan.steps}")["coordinates"]
    samples = checkpoints[plan.steps]
    vote = replace(Solution.from_ballots(spec.task, history.ballots()), distinct=samples.solution.distinct)
    return Run(spec, plan.key, plan.steps, history, coordinates, samples, checkpoints, vote)
