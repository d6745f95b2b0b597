"""D1, D2, and the calibrated chance that is built on them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pipelines.estimates import share
from pipelines.frames import in_subspace, training
from pipelines.report.drawing import BLUE, GREY, ORANGE, label, panels
from pipelines.report.sections import Evidence, Section, fill

_BINS = (0, 0.1, 0.3, 0.6, 1)
_AXES = ("unsolved runs under the threshold", "solved runs under the threshold")


def roc(groups: Iterable[pd.DataFrame], column: str) -> tuple[np.ndarray, np.ndarray]:
    """As a threshold rises. Groups weigh by their pairs, so the area is the AUC within groups."""
    across, curves, pairs = np.linspace(0, 1, 1001), [], []
    for runs in groups:
        counts = pd.crosstab(runs[column], runs.solved).cumsum()
        if len(counts.columns) == 2:
            unsolved, solved = (np.append(0, flagged / flagged.max()) for _, flagged in counts.items())
            curves.append(np.interp(across, unsolved, solved))
            pairs.append(counts.max().prod())
    if not curves:
        return np.zeros(0), np.zeros(0)
    return np.append(0, across), np.append(0, np.average(curves, axis=0, weights=pairs))


def distinct_answers(evidence: Evidence) -> Section:
    by_task = [runs for _, runs in in_subspace(evidence.tables["subspace/runs"]).groupby("task")]
    cases = {
        "Subspace runs, within a task": by_task,
        "Ordinary runs": [training(evidence.tables["baseline/runs"])],
    }
    figure, row = panels(2, height=4)
    for axes, (title, groups) in zip(row, cases.items(), strict=True):
        for column, name, colour in (("distinct", "distinct answers", BLUE), ("score", "score", ORANGE)):
            if len((curve := roc(groups, column))[0]):
                axes.plot(*curve, color=colour, label=name)
                axes.plot([0, 1], [0, 1], ":", color=GREY)
        label(axes, title, *_AXES)

    rule = evidence.params.D2
    method = (
        "A run's final weights are frozen and sampled, and the different answers are counted. The AUC is the "
        "chance that a solved run has a lower count, or a lower score, than an unsolved one."
    )
    findings = evidence.measured(
        "D1",
        "Within a task, over {runs} subspace runs, the count has an AUC of {distinct_auc!i:.2f} and the "
        "score {score_auc!i:.2f}. ",
    ) + evidence.measured(
        "D2",
        f"Across {{n}} ordinary runs the count has {{auc!i:.3f}}, against a bar of {rule.bar:g} (p = "
        "{p_value:.2g} by shuffling), and the score {score_auc:.2f}. On the sample's first tasks alone, as "
        f"many as the source had, it has {{first_auc!i:.3f}}. Of the {{few_runs}} runs with {rule.few} "
        f"answers or fewer, {{few_solved}} solved; of the {{many_runs}} with {rule.many}, {{many_solved}} "
        "did.",
    )
    return Section("Distinct answers", ("D1", "D2"), "baseline", method, figure, findings)


def calibration(evidence: Evidence) -> Section:
    runs, fit = evidence.tables["calibration/runs"], evidence.calibration
    figure, [axes] = panels(1, height=4)
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    for split, name, colour in (
        ("arc1/train", "training: fitted", GREY),
        ("arc1/eval", "evaluation: checked", BLUE),
    ):
        own = runs[runs.split == split]
        for place, (_, alike) in enumerate(own.groupby(np.digitize(own.chance, _BINS[1:-1]))):
            chance, solved = alike.chance.mean(), share(evidence.params, alike.solved)
            axes.plot([chance] * 2, [solved.low, solved.high], color=colour, linewidth=1)
            axes.plot(chance, solved.value, "o", color=colour, label=None if place else name)
            axes.annotate(
                str(len(alike)), (chance, solved.value), (5, 4), textcoords="offset points", color=colour
            )
    label(axes, "Reliability, with the tasks in each bin", "chance given", "share solved")

    method = fill(
        "A logistic model turns the first attempt's share of the vote, and the count of distinct answers, "
        "into the chance that a run has solved its task. It is fitted on the {fitted_on} training tasks and "
        "checked on the {checked_on} evaluation tasks. `arclab solve` shows it for runs of {steps} steps at "
        "the default settings.",
        fit,
    )
    findings = fill(
        "On the evaluation tasks its AUC is {auc:.2f} ({auc_low:.2f} to {auc_high:.2f}). It expects "
        "{mean_chance:.1%} to be solved, and {solve_rate:.1%} are. Its Brier score is {brier:.3f}, against "
        "{brier_of_training_rate:.3f} for giving every task the training rate; lower is better.",
        fit,
    )
    return Section("A calibrated chance", (), "calibration", method, figure, findings)
