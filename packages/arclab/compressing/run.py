"""A finished run, as read from the store."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from arclab.compressing.spec import RunSpec
from arclab.execution.job import Job
from arclab.execution.store import Store
from arclab.methods.compressarc_records import CompressARCRecords
from compressarc import History, Samples, Solution, is_all_black, parameter_count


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


def read_run(spec: RunSpec, job: Job, store: Store) -> Run:
    records = CompressARCRecords(job.method, job.task, store.run(job.key))
    history, steps = records.history(), job.method.steps
    nothing = Samples((), math.inf, Solution.blank(spec.task))
    checkpoints = {
        n: records.samples(f"samples-{n}") if n <= len(history) else nothing
        for n in records.method.checkpoints
    }
    if is_all_black(spec.task):
        coordinates = np.zeros(0, dtype=np.float32)
    elif history.diverged:
        coordinates = np.full(
            spec.settings.subspace or parameter_count(spec.task, spec.settings), np.nan, dtype=np.float32
        )
    else:
        coordinates = records.folder.expect(f"weights-{steps}")["coordinates"]
    samples = checkpoints[steps]
    vote = replace(Solution.from_ballots(spec.task, history.ballots()), distinct=samples.solution.distinct)
    return Run(spec, job.key, steps, history, coordinates, samples, checkpoints, vote)
