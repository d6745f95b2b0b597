"""C2 and C3: which moments of a solved run hold its answer."""

import pandas as pd

from arc_diagnostics import blinks, choose_checkpoints
from pipelines.claims.finding import NO_RUNS, Finding, verdict
from pipelines.estimates import paired_gain, share
from pipelines.frames import Tables
from pipelines.params.claims import ClaimsParams


def c2(tables: Tables, params: ClaimsParams) -> Finding:
    """The interval of the share of solved runs that hold the answer, lose it and hold it again is high."""
    held = tables["checkpoints/checkpoints"].sort_values("step").groupby("task").holds
    if not len(held):
        return NO_RUNS
    measured = {
        "blinking": share(params, held.agg(blinks)),
        "ever_holding": share(params, held.any()),
        "last_holding": share(params, held.last()),
    }
    return Finding(verdict(measured["blinking"].above(params.C2.above)), len(held), measured)


def c3(tables: Tables, params: ClaimsParams) -> Finding:
    """The interval of the paired gain in holding the answer, fewest distinct over last, is above 0."""
    rows = []
    for task, run in tables["checkpoints/checkpoints"].sort_values("step").groupby("task"):
        kept = choose_checkpoints(run.distinct, run.score, seed=params.seed, run=task)
        holding = {rule: run.holds.iloc[index] for rule, index in kept._asdict().items()}
        rows.append({"task": task, "average": run.holds.mean(), **holding})
    if not rows:
        return NO_RUNS
    held = pd.DataFrame(rows)
    measured = {
        "gain": paired_gain(params, held, "fewest_distinct", "last"),
        "gain_over_lowest_score": paired_gain(params, held, "fewest_distinct", "lowest_score"),
        "gain_over_random": paired_gain(params, held, "fewest_distinct", "random"),
        "gain_over_average": paired_gain(params, held, "fewest_distinct", "average"),
        **{rule: share(params, held[rule]) for rule in held.columns.drop(["task", "average"])},
    }
    return Finding(verdict(measured["gain"].above(params.C3.above)), len(held), measured)
