"""B1: CompressARC's solve rate."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from arc_tasks.errors import counted
from pipelines.frames import evaluation, training
from pipelines.report.drawing import BLUE, GREY, label, panels, percent
from pipelines.report.sections import Evidence, Section, headline, listed


def draw_curves(axes: Axes, evidence: Evidence, split: str, published: Mapping[int, float]) -> None:
    """Our solve rate by step, on the tasks of `train` or `eval`, beside the published one."""
    claim, milestones = evidence.claims["B1"], evidence.tables["baseline/milestones"]
    steps = sorted((training if split == "train" else evaluation)(milestones).step.unique())
    rates = [claim["measured"][f"{split}_at_{step}"] for step in steps]
    ends = np.reshape([claim["interval"][f"{split}_at_{step}"] for step in steps], (-1, 2))
    axes.fill_between(steps, *ends.T, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(steps, rates, "o-", color=BLUE, label="here, with its interval")
    axes.plot(list(published), list(published.values()), "s--", color=GREY, label="the authors, on all tasks")
    axes.yaxis.set_major_formatter(percent())
    axes.set_xlim(left=0)


def solve_rate(evidence: Evidence) -> Section:
    runs, published = evidence.tables["baseline/runs"], evidence.params.B1.published
    train = training(runs)
    theirs = train.authors_solved.astype(bool)

    figure, (left, right) = panels(2, height=4.8, sharey=True)
    draw_curves(left, evidence, "train", published.train_by_step)
    draw_curves(right, evidence, "eval", published.eval_by_step)
    left.plot(runs.steps.max(), theirs.mean(), "D", color="black", label="the authors, on the same tasks")
    left.set_ylim(bottom=0)
    label(left, counted(len(train), "training task"), "training steps", "share of tasks solved")
    label(right, counted(len(runs) - len(train), "evaluation task"), "training steps")

    method = (
        f"CompressARC runs once on each of {len(train)} training and {len(runs) - len(train)} evaluation "
        f"tasks of ARC-AGI-1, for {runs.steps.max():,} steps. These are called the *ordinary* runs below."
    )
    title = headline(
        evidence.if_measured(
            "B1",
            "CompressARC solves {train_solved} of {train_tasks} training tasks here, and the authors solved "
            "{authors_solved} of the same {train_tasks}.",
        ),
        evidence.if_measured("B1", "It solves {eval_solved} of {eval_tasks} evaluation tasks ({eval:.1%})."),
    )
    findings = evidence.measured(
        "B1",
        "It solves {train!i:.1%} of the training tasks and {eval!i:.1%} of the evaluation tasks. The "
        "published rates are those of whole splits, so a sample of hard tasks can fail the rule. "
        "The manual gives [an example](../docs/study.md#where-the-results-differ-from-the-sources).\n\n"
        "It agrees with the authors' own run, solved or not, on {agreement!i:.0%} of the training tasks. ",
    ) + (
        f"Solved only here: {listed(train.task[train.solved & ~theirs])}. "
        f"Solved only by the authors: {listed(train.task[theirs & ~train.solved])}."
    )
    for most, rate in published.eval_by_attempts.items():
        findings += evidence.if_measured(
            "B1",
            f"\n\nWith {most} attempts it solves {{eval_within_{most}!i:.1%}} of the evaluation tasks, "
            f"against a published {rate:.2%}.",
        )
    return Section("Solve rate", ("B1",), "baseline", method, figure, title, findings)
