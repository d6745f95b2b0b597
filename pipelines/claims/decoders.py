"""L1 to L4: what the decoders of different tasks share."""

import math

from pipelines.claims.finding import NO_RUNS, Finding, verdict
from pipelines.frames import Tables
from pipelines.params.claims import ClaimsParams


def l1(tables: Tables, params: ClaimsParams) -> Finding:
    """The count is exact for every task."""
    counts = tables["alignment/sizes"].decoder_parameters
    if counts.empty:
        return NO_RUNS
    exact = counts == params.L1.parameters
    measured = {"parameters": counts.mode().min(), "tasks_exact": exact.sum()}
    return Finding(verdict(exact.all()), len(counts), measured)


def l2(tables: Tables, params: ClaimsParams) -> Finding:
    """From separate starts, the weights' mean absolute cosine is under a few times 1/√size."""
    pairs = tables["alignment/pairs"]
    separate = pairs[pairs.start == "separate"]
    pairs = separate[~separate.diverged]
    if pairs.empty:
        return NO_RUNS
    times_chance = (pairs.weight_cosine.abs() * pairs["size"] ** 0.5).mean()
    measured = {
        "times_chance": times_chance,
        "weight_cosine": pairs.weight_cosine.abs().mean(),
        "displacement_cosine": pairs.displacement_cosine.abs().mean(),
        "pairs_diverged": separate.diverged.sum(),
    }
    return Finding(verdict(times_chance < params.L2.times_chance), len(pairs), measured)


def l3(tables: Tables, params: ClaimsParams) -> Finding:
    """From a shared start, the displacements' mean cosine beats the null, and their shared part is small."""
    nulls = tables["alignment/nulls"].dropna(subset="mean_cosine").set_index("signs")
    if nulls.empty:
        return NO_RUNS
    found = nulls.loc["coordinate"]
    measured = {
        "mean_cosine": found.mean_cosine,
        "times_isotropic_chance": found.mean_cosine * math.sqrt(found["size"]),
        "times_null_chance": found.mean_cosine / found.chance,
        "p_value": found.p_value,
        "p_value_by_tensor": nulls.p_value.get("tensor"),
        "shared_part": found.shared_part,
        "shared_length": found.shared_length,
    }
    # To be above a percentile of the null is to have a p-value of at most what it leaves.
    aligned = found.p_value <= (100 - params.L3.percentile) / 100
    return Finding(verdict(aligned and found.shared_part < params.L3.shared_part), found.tasks, measured)


def l4(tables: Tables, params: ClaimsParams) -> Finding:
    """The consensus start scores better than the random direction on few of the tasks."""
    runs = tables["alignment/runs"].set_index("task")
    consensus, random, unchanged = (runs[runs.start == start] for start in ("consensus", "random", "shared"))
    if consensus.empty:
        return NO_RUNS
    better = consensus.score.lt(random.score).sum()
    measured = {
        "better_than_random": better,
        "better_than_unchanged": consensus.score.lt(unchanged.score).sum(),
        "tasks_lost": (unchanged.solved & ~consensus.solved).sum(),
        "tasks_gained": (consensus.solved & ~unchanged.solved).sum(),
    }
    return Finding(verdict(better <= params.L4.at_most), len(consensus), measured)
