"""B1: CompressARC's solve rate."""

import numpy as np

from pipelines.frames import training
from pipelines.report.drawing import BLUE, GREY, label, panels, percent
from pipelines.report.sections import Evidence, Section, headline, listed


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
    axes.plot(list(published), list(published.values()), "s--", color=GREY, label="the authors, on all tasks")
    axes.plot(steps[-1:], [theirs.mean()], "D", color="black", label="the authors, on the same tasks")
    axes.yaxis.set_major_formatter(percent())
    axes.set(xlim=(0, None), ylim=(0, None))
    label(axes, "", "training steps", "share of training tasks solved", legend_columns=3)

    method = (
        f"CompressARC runs once on each of {len(train)} training and {len(runs) - len(train)} evaluation "
        f"tasks of ARC-AGI-1, for {runs.steps.max():,} steps. These are called the *ordinary* runs below."
    )
    title = evidence.if_measured(
        "B1",
        "CompressARC solves {train_solved} of {train_tasks} training tasks here. The authors solved "
        "{authors_solved} of the same {train_tasks}.",
    )
    findings = evidence.measured(
        "B1",
        "It solves {train!i:.1%} of the training tasks and {eval!i:.1%} of the evaluation tasks. The rule "
        "compares these samples with the published rates of whole splits, so a sample of hard tasks can fail "
        "it. The manual gives [the authors' own result on the full profile's evaluation sample]"
        "(../docs/study.md#where-the-results-differ-from-the-sources).\n\n"
        "It agrees with the authors' own run, solved or not, on {agreement!i:.0%} of the training tasks. ",
    ) + (
        f"Solved only here: {listed(train.task[train.solved & ~theirs])}. "
        f"Solved only by the authors: {listed(train.task[theirs & ~train.solved])}."
    )
    return Section("Solve rate", ("B1",), "baseline", method, figure, headline(title), findings)
