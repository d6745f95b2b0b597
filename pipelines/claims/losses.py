"""R1 and T1: whether another loss does better than cross-entropy."""

import pandas as pd

from arc_diagnostics import Estimate
from pipelines.claims.finding import NO_RUNS, Finding, verdict
from pipelines.estimates import paired_gain
from pipelines.frames import Tables
from pipelines.params.claims import ClaimsParams

ACCURACIES = ("test_changed_cells", "test_grids", "demonstration_grids")
SOLVED = {name: f"solved_{name}" for name in ("any", "cutoff", "best", "top_two")}
SHARES = {name: name for name in ("cell_accuracy", "changed_cells", "log_likelihood")}


def r1(tables: Tables, params: ClaimsParams) -> Finding:
    """The interval of circular's paired gain over one-hot, in test accuracy on changed cells, is above 0."""
    runs = tables["replica/runs"]
    by_arm = runs.pivot(index=["task", "seed"], columns="arm", values="test_changed_cells")
    pairs = by_arm.dropna().reset_index()  # without the tasks whose tests change no cell
    if pairs.empty:
        return NO_RUNS
    gain = paired_gain(params, pairs, "circular", "one_hot")
    others = by_arm.columns.drop(["circular", "one_hot"])
    means = runs.groupby("arm", sort=False)[list(ACCURACIES)].mean()
    measured = {
        "gain": gain,
        **{f"{arm}_gain": paired_gain(params, pairs, arm, "one_hot") for arm in others},
        **{f"{arm}_{name}": mean for (arm, name), mean in means.stack().items()},
        "diverged": runs.diverged.sum(),
    }
    return Finding(verdict(gain.above(params.R1.above)), gain.n, measured)


def t1(tables: Tables, params: ClaimsParams) -> Finding:
    """At the source's size, the interval of wrong-token's paired gain in top-two solving is above 0.

    At any other size the same figures are reported, and decide nothing.
    """
    runs, search, rule = tables["qwen_adapt/runs"], tables["qwen_search/runs"], params.T1
    if runs.empty:
        return Finding("not run at this scale")
    [model] = tables["qwen_pretrain/run"].itertuples()
    arms = [arm for arm in runs.arm.unique() if arm != "cross_entropy"]
    gains = {
        f"{arm}_{name}_gain": _gain(params, runs, column, arm, "cross_entropy")
        for arm in arms
        for name, column in (SOLVED | SHARES).items()
    }
    by_arm, chosen = runs.groupby("arm", sort=False), search.arm[search.chosen].iloc[0]
    counts = {
        f"{arm}_{name}": n for name, column in SOLVED.items() for arm, n in by_arm[column].sum().items()
    }
    means = {f"{arm}_{name}": mean for name in SHARES for arm, mean in by_arm[name].mean().items()}
    tuning = {f"development_{name}_gain": _gain(params, search, name, chosen, "unadapted") for name in SHARES}
    gain = gains["wrong_token_top_two_gain"]
    measured = {
        "gain": gain,
        "parameters": model.parameters,
        "adaptation_helps": bool(tuning["development_changed_cells_gain"].above(0)),
        **tuning,
        **counts,
        **means,
        **gains,
    }
    at_scale = (model.start, *runs.split.unique(), gain.n) == (rule.start, rule.split, rule.tasks)
    return Finding(verdict(gain.above(rule.above)) if at_scale else "not run at this scale", gain.n, measured)


def _gain(params: ClaimsParams, runs: pd.DataFrame, column: str, arm: str, other: str) -> Estimate:
    """Over the tasks on which both have a figure: a copy has no likelihood, and some tasks change no cell."""
    pairs = runs.pivot(index="task", columns="arm", values=column)[[arm, other]].astype(float).dropna()
    return paired_gain(params, pairs.reset_index(), arm, other)
