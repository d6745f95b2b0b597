"""Which of a run's checkpoints to keep, judged without the answer key."""

from typing import NamedTuple

import numpy as np

from arc_diagnostics.columns import Column, as_columns, as_flags, as_scores, random_stream


class Choices(NamedTuple):
    """The index of the checkpoint that each rule keeps."""

    fewest_distinct: int
    last: int
    lowest_score: int
    random: int


def choose_checkpoints(distinct: Column, scores: Column, *, seed: int, run: str) -> Choices:
    """Apply the four rules to a run's checkpoints, given in order. `run` names its own random stream.

    Ties go to the latest. The two measured rules keep a diverged checkpoint only if all have diverged.

    >>> choose_checkpoints([90, 4, 4, 30], [300.0, 180.0, 200.0, 190.0], seed=0, run="a")[:3]
    (2, 3, 1)
    """
    counts, losses = map(as_scores, as_columns(distinct, scores))
    if not len(counts):
        raise ValueError(f"run {run!r} must have a checkpoint, got none")
    return Choices(
        fewest_distinct=_latest_least(np.where(np.isfinite(losses), counts, np.inf)),
        last=len(counts) - 1,
        lowest_score=_latest_least(losses),
        random=int(random_stream(seed, f"checkpoint of {run}").integers(len(counts))),
    )


def blinks(held: Column) -> bool:
    """Whether checkpoints, in order, hold the answer, lose it and hold it again.

    >>> blinks([False, True, True, False]), blinks([True, False, True])
    (False, True)
    """
    places = np.flatnonzero(as_flags("held", *as_columns(held)))
    return bool((np.diff(places) > 1).any())


def _latest_least(values: np.ndarray) -> int:
    return int(np.flatnonzero(values == values.min())[-1])
