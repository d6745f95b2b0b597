"""B1."""

import numpy as np
from matplotlib.ticker import PercentFormatter

from pipelines.frames import training
from pipelines.report.drawing import BLUE, GREY, label, panels
from pipelines.report.sections import Evidence, Section, listed


def solve_rate(evidence: Evidence) -> Section:
    runs, claim = evidence.tables["baseline/runs"], evidence.claims["B1"]
    train = training(runs)
    steps = sorted(training(evidence.tables["baseline/milestones"]).step.unique())
    rates = [claim["measured"][f"train_at_{step}"] for step in steps]
    ends = np.reshape([claim["interval"][f"train_at_{step}"] for step in steps], (-1, 2))
    published = evidence.params.B1.published.train_by_step
    theirs = train.authors_solved.astype(bool)

    figure, [axes] = panels(1)
    axes.fill_between(steps, *ends.T, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(steps, rates, "o-", color=BLUE, label=f"here, on {len(train)} tasks, with its interval")
    axes.plot(list(published), list(published.values()), "s--", color=GREY, label="published, on all tasks")
    axes.plot(steps[-1:], [theirs.mean()], "D", color="black", label="published, on the same tasks")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlim=(0, None), ylim=(0, None))
    label(axes, "ARC-AGI-1 training tasks solved", "steps")

    method = (
        f"CompressARC runs once on each of {len(train)} training and {len(runs) - len(train)} evaluation "
        f"tasks of ARC-AGI-1, for {runs.steps.max():,} steps. A run *solves* its task if one of its two "
        "attempts has every test output right. Its *score* is its loss, averaged over its last steps."
    )
    findings = evidence.measured(
        "B1",
        "It solves {train!i:.1%} of the training tasks and {eval!i:.1%} of the evaluation tasks. The rule "
        "sets these samples against whole splits, so a hard sample fails it too: the manual gives [the "
        "authors' own result on the full profile's evaluation tasks]"
        "(../docs/study.md#where-the-results-differ-from-the-sources).\n\n"
        "Task by task, it agrees with the authors' own run on {agreement!i:.0%} of the training tasks. ",
    ) + (
        f"Solved only here: {listed(train.task[train.solved & ~theirs])}. "
        f"Solved only by the authors: {listed(train.task[theirs & ~train.solved])}."
    )
    return Section("Solve rate", ("B1",), "baseline", method, figure, findings)
