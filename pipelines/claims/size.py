"""S1, S2 and Q1: how few directions, and how few bits, a solution needs."""

import math

from pipelines.claims.finding import NO_RUNS, Finding, verdict
from pipelines.frames import RUN, Tables, in_subspace
from pipelines.params.claims import ClaimsParams


def s1(tables: Tables, params: ClaimsParams) -> Finding:
    """Enough of the tasks solve at some d, at either step size, on the first seed."""
    every = tables["subspace/runs"]
    runs = in_subspace(every[every.first_seed])
    if runs.empty:
        return NO_RUNS
    smallest = runs[runs.solved].groupby("task").dimension.min()
    measured = {
        "tasks_solved": len(smallest),
        **{
            f"tasks_solved_at_{d:.0f}": solved.task[solved.solved].nunique()
            for d, solved in runs.groupby("dimension")
        },
        "tasks_solved_with_default_steps": runs.task[runs.solved & ~runs.scaled].nunique(),
        "tasks_solved_with_scaled_steps": runs.task[runs.solved & runs.scaled].nunique(),
        "tasks_solved_in_full_space": every.solved[every.dimension.isna()].sum(),
        **{f"smallest_dimension_{task}": int(d) for task, d in smallest.items()},
    }
    return Finding(verdict(len(smallest) >= params.S1.tasks), runs.task.nunique(), measured)


def s2(tables: Tables, params: ClaimsParams) -> Finding:
    """On some task, one step size solves on every seed and the other on none."""
    runs, seeds = in_subspace(tables["subspace/runs"]), params.S2.seeds
    if runs.empty:
        return NO_RUNS
    compared = helped = hurt = 0
    for _, rows in runs.groupby(["task", "dimension"]):
        scaled, default = rows.solved[rows.scaled], rows.solved[~rows.scaled]
        if min(len(scaled), len(default)) >= seeds:
            compared += 1
            helped += scaled.all() and not default.any()
            hurt += default.all() and not scaled.any()
    if runs.solved.any() and not compared:  # there was a difference to look for, but too few seeds to see it
        return NO_RUNS
    later = runs[~runs.first_seed]  # the first seed chose the dimension, so it favours the step that solved
    measured = {
        "tasks_split": helped + hurt,
        "tasks_helped": helped,
        "tasks_hurt": hurt,
        "tasks_repeated": compared,
        "later_pairs": later.scaled.sum(),
        "later_solved_default": later.solved[~later.scaled].sum(),
        "later_solved_scaled": later.solved[later.scaled].sum(),
    }
    return Finding(verdict(helped + hurt > 0), runs.task.nunique(), measured)


def q1(tables: Tables, params: ClaimsParams) -> Finding:
    """Over solved subspace runs, the median of the fewest bits that keep the score is the published one."""
    roundings = tables["quantise/roundings"]
    kept = roundings.score <= (1 + params.Q1.tolerance) * roundings.unrounded_score
    # A run that no rounding keeps needs more bits than were tried, and stays in the median as such.
    needs = roundings.assign(
        bits=roundings.bits.astype(float).where(kept, math.inf),
        file_bits=(8 * roundings.file_bytes).where(kept),
    )
    fewest = needs.sort_values("bits", kind="stable").drop_duplicates(RUN)
    runs, full = in_subspace(fewest), fewest[fewest.dimension.isna()]
    if runs.empty:
        return NO_RUNS
    measured = {
        "median_bits": runs.bits.median(),
        "smallest_file_bits": runs.file_bits.min(),
        "largest_file_bits": runs.file_bits.max(),
        "full_space_bits": full.bits.median(),
        "full_space_file_bits": full.file_bits.dropna().median(),
    }
    return Finding(verdict(measured["median_bits"] == params.Q1.bits), len(runs), measured)
