"""Intervals and p-values. Runs on one task aren't independent, so the bootstrap resamples whole tasks."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.stats

from arc_diagnostics.columns import Column, as_columns, as_flags, random_stream, rows_by_task

Statistic = Callable[..., float | np.floating]


@dataclass(frozen=True)
class Estimate:
    """A value and its interval, from `n` independent units. What the data can't define is NaN."""

    value: float
    low: float
    high: float
    n: int

    def above(self, threshold: int | float) -> bool | None:
        """True if the whole interval is above `threshold`, False if it is wholly below, else None."""
        if self.low > threshold:
            return True
        return False if self.high < threshold else None


def wilson(successes: Column, *, confidence: float = 0.95) -> Estimate:
    """The share of independent trials that succeeded, with Wilson's interval.

    >>> share = wilson([True] * 9 + [False] * 15)
    >>> share.value, round(share.low, 3), round(share.high, 3), share.above(0.25)
    (0.375, 0.212, 0.573, None)
    """
    _check_confidence(confidence)
    flags = as_flags("successes", *as_columns(successes))
    if not len(flags):
        return Estimate(math.nan, math.nan, math.nan, 0)
    low, high = scipy.stats.binomtest(int(flags.sum()), len(flags)).proportion_ci(confidence, "wilson")
    return Estimate(float(flags.mean()), float(low), float(high), len(flags))


def paired_difference(gains: Column, *, confidence: float = 0.95) -> Estimate:
    """The mean of each task's gain in its chance of being solved, which is from -1 to 1.

    The interval is Wald's after one win and one loss are added, as Bonett and Price (2012) do for paired
    proportions. So a few wins, or no difference on a few tasks, never give a sure verdict.

    >>> few, many = (paired_difference([1] * wins + [0] * 20) for wins in (3, 10))
    >>> few.above(0), many.above(0), round(many.low, 3), round(many.high, 3)
    (None, True, 0.13, 0.495)
    """
    _check_confidence(confidence)
    [values] = as_columns(gains)
    if not len(values):
        return Estimate(math.nan, math.nan, math.nan, 0)
    if not (np.abs(values := values.astype(float)) <= 1).all():
        raise ValueError(f"gains must be from -1 to 1, got {values.min()} to {values.max()}")
    padded = np.append(values, [1.0, -1.0])
    margin = scipy.stats.norm.ppf((1 + confidence) / 2) * padded.std() / math.sqrt(len(padded))
    low, high = np.clip([padded.mean() - margin, padded.mean() + margin], -1, 1).tolist()
    return Estimate(float(values.mean()), low, high, len(values))


def bootstrap_by_task(
    statistic: Statistic,
    tasks: Column,
    *columns: Column,
    seed: int,
    resamples: int = 2000,
    confidence: float = 0.95,
) -> Estimate:
    """`statistic(tasks, *columns)`, with a percentile interval from drawing tasks with replacement.

    The statistic gets arrays, with tasks numbered so that a task drawn twice counts as two. Resamples for
    which it is NaN are left out. If it rests on one task, being NaN without it, there is no interval.

    >>> gain = bootstrap_by_task(lambda _, gains: gains.mean(), ["a", "a", "b", "c"], [1, 1, 2, 4], seed=0)
    >>> gain.value, gain.n, gain.above(0)
    (2.0, 3, True)
    """
    _check_confidence(confidence)
    _check_resamples(resamples)
    tasks, *arrays = as_columns(tasks, *columns)
    groups = rows_by_task(tasks)
    count, sizes = len(groups), np.array([len(rows) for rows in groups])

    def measure(drawn: np.ndarray) -> float:
        if not len(drawn):
            return math.nan
        rows = np.concatenate([groups[task] for task in drawn.tolist()])
        return float(statistic(np.arange(len(drawn)).repeat(sizes[drawn]), *(a[rows] for a in arrays)))

    everything = np.arange(count)
    value = measure(everything)
    if math.isnan(value) or any(math.isnan(measure(np.delete(everything, task))) for task in everything):
        return Estimate(value, math.nan, math.nan, count)
    # SciPy's bootstrap gives up on the whole interval when one resample is undefined, as an AUC's often is.
    random = random_stream(seed, "bootstrap")
    values = np.array([measure(random.integers(count, size=count)) for _ in range(resamples)])
    values, tail = values[~np.isnan(values)], (1 - confidence) / 2
    if not len(values):
        return Estimate(value, math.nan, math.nan, count)
    low, high = np.quantile(values, tail, method="lower"), np.quantile(values, 1 - tail, method="higher")
    return Estimate(value, float(low), float(high), count)


def permutation_p_value(
    statistic: Statistic,
    scores: Column,
    outcomes: Column,
    *,
    seed: int,
    within: Column | None = None,
    resamples: int = 9999,
) -> float:
    """The chance that `statistic(scores, outcomes)` is at least as large when the outcomes are shuffled.

    Given each run's task as `within`, outcomes move only inside their task. With so few runs that there are
    no more orders than `resamples`, the result is exact.

    >>> from arc_diagnostics import auc
    >>> permutation_p_value(auc, [1, 2, 3, 4], [True, False, False, False], seed=0)
    0.25
    """
    _check_resamples(resamples)
    scores, outcomes = as_columns(scores, outcomes)
    tasks, _ = as_columns(np.zeros(len(scores)) if within is None else within, scores)
    if len(scores) < 2 or math.isnan(statistic(scores, outcomes)):
        return math.nan
    tasks = np.unique(tasks, return_inverse=True)[1]
    by_task = np.argsort(tasks, kind="stable")

    def shuffled(order: np.ndarray) -> float:
        # Sorting a random order by task leaves a random order inside each task.
        moved = np.empty_like(outcomes)
        moved[by_task] = outcomes[np.lexsort((order, tasks))]
        return float(statistic(scores, moved))

    result = scipy.stats.permutation_test(
        (np.arange(len(scores)),),
        shuffled,
        permutation_type="pairings",
        vectorized=False,
        n_resamples=resamples,
        alternative="greater",
        rng=random_stream(seed, "permutation"),
    )
    return float(result.pvalue)


def _check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, got {confidence}")


def _check_resamples(resamples: int) -> None:
    if not isinstance(resamples, int | np.integer) or resamples < 1:
        raise ValueError(f"resamples must be at least 1, and whole, got {resamples}")
