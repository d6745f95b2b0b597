"""Figures of a table with their intervals, at the study's confidence and seed."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from arc_diagnostics import Estimate, bootstrap_by_task, wilson
from pipelines.params.claims import ClaimsParams


def share(params: ClaimsParams, flags: pd.Series) -> Estimate:
    """For one flag a task."""
    return wilson(flags, confidence=params.confidence)


def by_task(
    params: ClaimsParams, statistic: Callable[..., Any], rows: pd.DataFrame, *columns: str
) -> Estimate:
    """`statistic(tasks, *columns)`, with an interval from resampling whole tasks."""
    return bootstrap_by_task(
        statistic,
        rows.task,
        *(rows[column] for column in columns),
        seed=params.seed,
        resamples=params.resamples,
        confidence=params.confidence,
    )


def paired_gain(params: ClaimsParams, rows: pd.DataFrame, first: str, second: str) -> Estimate:
    """The mean of one column less another."""
    return by_task(params, lambda _, a, b: a.mean() - b.mean(), rows, first, second)
