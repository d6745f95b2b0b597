"""How well a score ranks runs. Lower scores are better, and one that isn't finite ties for the worst.

A statistic that the data can't define is NaN. Ranks are counted here, in float64, because a bootstrap asks
for them thousands of times; the tests hold the results to SciPy's and torchmetrics'.
"""

import math

import numpy as np
from jaxtyping import Bool

from arc_diagnostics.columns import Column, as_columns, as_flags, as_scores, rows_by_task


def auc(scores: Column, solved: Column) -> float:
    """The chance that a solved run has a *lower* score than an unsolved one; a tie counts half.

    >>> auc([3, 10, 10, 100], [True, True, False, False])
    0.875
    """
    scores, solved = as_columns(scores, solved)
    wins, pairs = _comparisons(as_scores(scores), as_flags("solved", solved))
    return wins / pairs if pairs else math.nan


def within_task_auc(tasks: Column, scores: Column, solved: Column) -> float:
    """`auc` over only the pairs of runs that share a task, pooled so that each pair counts once."""
    tasks, scores, solved = as_columns(tasks, scores, solved)
    scores, solved = as_scores(scores), as_flags("solved", solved)
    counts = [_comparisons(scores[rows], solved[rows]) for rows in rows_by_task(tasks)]
    pairs = sum(pairs for _, pairs in counts)
    return sum(wins for wins, _ in counts) / pairs if pairs else math.nan


def rank_correlation(scores: Column, accuracies: Column) -> float:
    """Spearman's correlation: −1 if a lower score always has a higher accuracy.

    An accuracy that isn't finite ties for the lowest. A constant column gives NaN.

    >>> rank_correlation([180, 195, math.nan], [1.0, 0.9, 0.0])
    -1.0
    """
    scores, accuracies = as_columns(scores, accuracies)
    first, second = _centred_ranks(as_scores(scores)), -_centred_ranks(as_scores(-accuracies.astype(float)))
    spread = math.sqrt((first @ first) * (second @ second))
    return float(first @ second / spread) if spread else math.nan


def within_task_rank_correlation(tasks: Column, scores: Column, accuracies: Column) -> float:
    """The mean of `rank_correlation` over the tasks for which it is defined."""
    tasks, scores, accuracies = as_columns(tasks, scores, accuracies)
    each = [rank_correlation(scores[rows], accuracies[rows]) for rows in rows_by_task(tasks)]
    defined = [value for value in each if not math.isnan(value)]
    return math.fsum(defined) / len(defined) if defined else math.nan


def competing(tasks: Column, scores: Column, *, factor: float = 1.5) -> Bool[np.ndarray, " runs"]:
    """Which runs score within `factor` times their task's best. A diverged run never competes.

    >>> competing(["a", "a", "a", "b"], [100, 150, 151, 900]).tolist()
    [True, True, False, True]
    """
    if not 1 <= factor < math.inf:
        raise ValueError(f"factor must be finite and at least 1, got {factor}")
    tasks, scores = as_columns(tasks, scores)
    scores = as_scores(scores)
    if (scores < 0).any():
        raise ValueError(f"scores must not be negative to be compared by ratio, got {scores.min()}")
    close = np.isfinite(scores)
    for rows in rows_by_task(tasks):
        close[rows] &= scores[rows] <= factor * scores[rows].min()
    return close


def _comparisons(scores: np.ndarray, solved: np.ndarray) -> tuple[float, int]:
    """Mann and Whitney's count of the pairs that the solved run wins, and the number of pairs."""
    pairs = int(np.count_nonzero(solved) * np.count_nonzero(~solved))
    return pairs / 2 - float(_centred_ranks(scores)[solved].sum()), pairs


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") - len(values)) / 2
