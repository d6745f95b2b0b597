"""B1, D2 and C1: ordinary runs, one a task."""

from typing import Any

import pandas as pd

from arc_diagnostics import auc, permutation_p_value
from pipelines.claims.finding import NO_RUNS, Finding, verdict
from pipelines.estimates import by_task, share
from pipelines.frames import Tables, evaluation, training
from pipelines.params.claims import ClaimsParams


def b1(tables: Tables, params: ClaimsParams) -> Finding:
    """Each split's published rate lies inside our Wilson interval."""
    runs, published = tables["baseline/runs"], params.B1.published
    train = training(runs)
    rates = {
        "train": share(params, train.solved),
        "eval": share(params, evaluation(runs).solved),
    }
    inside = [rate.low <= getattr(published, split) <= rate.high for split, rate in rates.items() if rate.n]
    milestones = training(tables["baseline/milestones"]).groupby("step").solved
    ours, theirs = train.solved, train.authors_solved.astype(bool)
    measured = {
        **rates,
        **{f"{split}_tasks": rate.n for split, rate in rates.items()},
        "train_solved": ours.sum(),
        "eval_solved": evaluation(runs).solved.sum(),
        "authors_solved": theirs.sum(),
        **{f"train_at_{step}": share(params, solved) for step, solved in milestones},
        "agreement": share(params, ours == theirs),
        "only_we_solved": (ours & ~theirs).sum(),
        "only_authors_solved": (theirs & ~ours).sum(),
        "diverged": runs.diverged.sum(),
    }
    # A split without runs can't be judged, but the other can still refute the claim.
    return Finding(verdict(all(inside) and (len(inside) == len(rates) or None)), len(runs), measured)


def d2(tables: Tables, params: ClaimsParams) -> Finding:
    """The interval of the distinct count's AUC over the whole training sample is above chance."""
    rule, runs = params.D2, training(tables["baseline/runs"])
    if runs.empty:
        return NO_RUNS

    def figures(runs: pd.DataFrame) -> dict[str, Any]:
        few, many = runs.solved[runs.distinct <= rule.few], runs.solved[runs.distinct >= rule.many]
        return {
            "auc": by_task(params, lambda _, *columns: auc(*columns), runs, "distinct", "solved"),
            "score_auc": auc(runs.score, runs.solved),
            "p_value": permutation_p_value(
                auc, runs.distinct, runs.solved, seed=params.seed, resamples=params.resamples
            ),
            "solved": runs.solved.sum(),
            "few_runs": len(few),
            "few_solved": few.sum(),
            "many_runs": len(many),
            "many_solved": many.sum(),
        }

    whole, first = figures(runs), figures(runs.nsmallest(rule.first, "place"))
    estimate = whole["auc"]
    voted = runs.assign(doubt=-runs.confidence)  # `auc` takes a lower value to be better
    measured = {
        **whole,
        "clears_bar": estimate.value > rule.bar,
        "interval_clears_bar": estimate.above(rule.bar),
        "vote_auc": by_task(params, lambda _, *columns: auc(*columns), voted, "doubt", "solved"),
        "vote_gain": by_task(
            params,
            lambda _, doubt, distinct, solved: auc(doubt, solved) - auc(distinct, solved),
            voted,
            *("doubt", "distinct", "solved"),
        ),
        "first_runs": min(rule.first, len(runs)),
        **{f"first_{name}": figure for name, figure in first.items()},
    }
    return Finding(verdict(estimate.above(rule.above)), len(runs), measured)


def c1(tables: Tables, params: ClaimsParams) -> Finding:
    """The interval of the share of solved runs whose final model doesn't hold the answer is high enough."""
    runs = training(tables["baseline/runs"])
    lacking = share(params, ~runs.holds[runs.solved])
    return Finding(verdict(lacking.above(params.C1.above)), lacking.n, {"share_lacking": lacking})


def solve_rates(tables: Tables, params: ClaimsParams) -> list[dict[str, Any]]:
    """The training sample's solve rate by step, beside the published one."""
    rates = training(tables["baseline/milestones"]).groupby("step").solved.mean()
    published = params.B1.published.train_by_step
    return [
        {"step": step, "measured": rate, "published": published.get(step)} for step, rate in rates.items()
    ]
