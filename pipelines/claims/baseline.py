"""B1, D2 and C1: ordinary runs, one a task."""

from typing import Any

import pandas as pd

from arc_diagnostics import Estimate, auc, permutation_p_value
from pipelines.claims.finding import NO_RUNS, Finding, verdict
from pipelines.estimates import by_task, share
from pipelines.frames import Tables, evaluation, training, with_doubt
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
    milestones = tables["baseline/milestones"]
    ranks = final_ranks(evaluation(milestones))
    ours, theirs = train.solved, train.authors_solved.astype(bool)
    measured = {
        **rates,
        **{f"{split}_tasks": rate.n for split, rate in rates.items()},
        "train_solved": ours.sum(),
        "eval_solved": evaluation(runs).solved.sum(),
        "authors_solved": theirs.sum(),
        **{
            f"{split}_at_{step}": share(params, solved)
            for split, rows in (("train", training(milestones)), ("eval", evaluation(milestones)))
            for step, solved in rows.groupby("step").solved
        },
        **{f"eval_within_{most}": share(params, ranks <= most) for most in published.eval_by_attempts},
        "agreement": share(params, ours == theirs),
        "only_we_solved": (ours & ~theirs).sum(),
        "only_authors_solved": (theirs & ~ours).sum(),
        "diverged": runs.diverged.sum(),
    }
    # A split without runs can't be judged, but the other can still refute the claim.
    return Finding(verdict(all(inside) and (len(inside) == len(rates) or None)), len(runs), measured)


def final_ranks(milestones: pd.DataFrame) -> pd.Series:
    """Each true answer's place in its run's last vote. None unless every run's table has that column."""
    ranks = milestones[milestones.step == milestones.step.max()].reindex(columns=["rank"])["rank"]
    return ranks if ranks.notna().all() else ranks.iloc[:0]


def d2(tables: Tables, params: ClaimsParams) -> Finding:
    """The interval of the distinct count's AUC over the whole training sample is above chance."""
    ordinary = with_doubt(tables["baseline/runs"])
    rule, runs, held_out = params.D2, training(ordinary), evaluation(ordinary)
    if runs.empty:
        return NO_RUNS

    def area(runs: pd.DataFrame, column: str) -> Estimate:
        return by_task(params, lambda _, *columns: auc(*columns), runs, column, "solved")

    def figures(runs: pd.DataFrame) -> dict[str, Any]:
        few, many = runs.solved[runs.distinct <= rule.few], runs.solved[runs.distinct >= rule.many]
        return {
            "auc": area(runs, "distinct"),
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
    measured = {
        **whole,
        "clears_bar": estimate.value > rule.bar,
        "interval_clears_bar": estimate.above(rule.bar),
        "vote_auc": area(runs, "doubt"),
        "vote_gain": by_task(
            params,
            lambda _, doubt, distinct, solved: auc(doubt, solved) - auc(distinct, solved),
            runs,
            *("doubt", "distinct", "solved"),
        ),
        "first_runs": min(rule.first, len(runs)),
        **{f"first_{name}": figure for name, figure in first.items()},
        "eval_runs": len(held_out),
        **{f"eval_{name}": figure for name, figure in figures(held_out).items()},
        "eval_vote_auc": area(held_out, "doubt"),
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
