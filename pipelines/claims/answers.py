"""A1 to A4 and D1: how the score, and the count of distinct answers, go with being right."""

import math
from itertools import permutations
from statistics import median

import pandas as pd

from arc_diagnostics import competing, stuck_share, within_task_auc, within_task_rank_correlation
from pipelines.claims.finding import NO_RUNS, Finding, verdict
from pipelines.estimates import by_task
from pipelines.frames import RUN, Tables, in_subspace
from pipelines.params.claims import ClaimsParams


def a1(tables: Tables, params: ClaimsParams) -> Finding:
    """Of two runs on the task, the one with the lower score has a much lower cell accuracy."""
    runs = tables["subspace/runs"]
    runs = runs[(runs.task == params.A1.task) & ~runs.diverged]
    pairs = [(low, high) for low, high in permutations(runs.itertuples(), 2) if low.score < high.score]
    if not pairs:
        return NO_RUNS
    low, high = max(pairs, key=lambda pair: pair[1].cell_accuracy - pair[0].cell_accuracy)
    gap = round(high.cell_accuracy - low.cell_accuracy, 9)  # 0.95 - 0.9 falls short of 0.05 in binary
    measured = {
        "gap": gap,
        "lower_score": low.score,
        "its_accuracy": low.cell_accuracy,
        "higher_score": high.score,
        "its_rival_accuracy": high.cell_accuracy,
    }
    return Finding(verdict(gap >= params.A1.gap), len(runs), measured)


def a2(tables: Tables, params: ClaimsParams) -> Finding:
    """In the median run, by the step at which it settles, that step is early and the score falls after it."""
    runs = tables["trajectory/runs"]
    runs = runs[runs.dimension.isna()].sort_values(["settled_step", "seed"], na_position="last")
    if runs.empty:
        return NO_RUNS
    falls = (1 - runs.score / runs.settled_score).round(9)
    run, fall = runs.iloc[len(runs) // 2], falls.iloc[len(runs) // 2]
    measured = {
        "median_step": run.settled_step,
        "fall_after": fall,
        "least_fall": falls.min(),
        "greatest_fall": falls.max(),
        "earliest_step": runs.settled_step.min(),
        "latest_step": runs.settled_step.max(),
        "runs_settled": runs.settled_step.count(),
    }
    return Finding(
        verdict(run.settled_step <= params.A2.step and fall >= params.A2.fall), len(runs), measured
    )


def a3(tables: Tables, params: ClaimsParams) -> Finding:
    """Among competing runs, the interval of the score's rank correlation with accuracy is well above −1."""
    runs = competitors(tables, params)
    if runs.empty:
        return NO_RUNS
    correlation, of_kl, of_reconstruction = (
        by_task(params, within_task_rank_correlation, runs, column, "cell_accuracy")
        for column in ("score", "kl", "reconstruction")
    )
    mixed = runs[runs.groupby("task").solved.transform("nunique") > 1]
    best = mixed.sort_values("score", kind="stable").drop_duplicates("task")
    kl_share = (mixed.kl / mixed.score).groupby([mixed.solved, mixed.task]).mean().groupby("solved").mean()
    measured = {
        "rank_correlation": correlation,
        "kl_rank_correlation": of_kl,
        "reconstruction_rank_correlation": of_reconstruction,
        "runs": len(runs),
        "mixed_tasks": len(best),
        "best_score_unsolved": (~best.solved).sum(),
        "kl_share_solved": kl_share.get(True),
        "kl_share_unsolved": kl_share.get(False),
    }
    return Finding(verdict(correlation.above(params.A3.above)), correlation.n, measured)


def a4(tables: Tables, params: ClaimsParams) -> Finding:
    """In the median unsolved competing run, nearly all errors are in cells that are nearly always wrong."""
    rule, runs = params.A4, competitors(tables, params)
    cells = {run: rows.error_rate for run, rows in tables["subspace/cells"].groupby(RUN)}
    rates = [cells.get(run, pd.Series([0.0])) for run in runs[~runs.solved][RUN].itertuples(index=False)]
    if not rates:
        return NO_RUNS
    shares = [stuck_share([run], threshold=rule.stuck_rate) for run in rates]
    measured = {
        "stuck_share": median(0.0 if math.isnan(share) else share for share in shares),  # no errors, no stall
        "stuck_cells": median(int((run >= rule.stuck_rate).sum()) for run in rates),
    }
    return Finding(verdict(measured["stuck_share"] >= rule.share), len(rates), measured)


def d1(tables: Tables, params: ClaimsParams) -> Finding:
    """The interval of the distinct count's within-task AUC, less the score's, is above 0."""
    runs = in_subspace(tables["subspace/runs"])
    if runs.empty:
        return NO_RUNS
    gain = by_task(
        params,
        lambda tasks, distinct, score, solved: (
            within_task_auc(tasks, distinct, solved) - within_task_auc(tasks, score, solved)
        ),
        runs,
        *("distinct", "score", "solved"),
    )
    measured = {
        "gain": gain,
        "distinct_auc": by_task(params, within_task_auc, runs, "distinct", "solved"),
        "score_auc": by_task(params, within_task_auc, runs, "score", "solved"),
        "runs": len(runs),
    }
    return Finding(verdict(gain.above(params.D1.above)), gain.n, measured)


def competitors(tables: Tables, params: ClaimsParams) -> pd.DataFrame:
    runs = in_subspace(tables["subspace/runs"])
    return runs[competing(runs.task, runs.score, factor=params.competing_factor)]
