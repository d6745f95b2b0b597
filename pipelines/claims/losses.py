"""R1 and T1: whether another loss does better than cross-entropy."""

from pipelines.claims.finding import NO_RUNS, Finding, Tables, paired_gain, verdict
from pipelines.params.claims import ClaimsParams

ACCURACIES = ("test_changed_cells", "test_grids", "demonstration_grids")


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
    """Only a model of the paper's size can test this claim, and no stage trains one."""
    return Finding("not run at this scale")
