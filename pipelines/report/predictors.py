"""D1 and D2: what predicts that a run is right, and the calibrated chance built on those predictors."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from arc_tasks.errors import counted
from pipelines.estimates import share
from pipelines.frames import in_subspace, training, with_doubt
from pipelines.report.drawing import BLUE, GREEN, GREY, ORANGE, label, panels, percent
from pipelines.report.sections import Evidence, Section, fill, headline

_BINS = (0, 0.1, 0.3, 0.6, 1)
_AXES = ("unsolved runs accepted (false positives)", "solved runs accepted (true positives)")
_PREDICTORS = {
    "distinct": ("count of distinct answers", BLUE, "-"),
    "score": ("score", ORANGE, "--"),
    "doubt": ("share of the vote", GREEN, "-."),
}


def roc(groups: Iterable[pd.DataFrame], column: str) -> tuple[np.ndarray, np.ndarray]:
    """The groups' mean ROC curve, weighted by their pairs of runs so that its area is the pooled AUC."""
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
    ordinary = with_doubt(training(evidence.tables["baseline/runs"]))
    cases = (
        ("Subspace runs, compared within a task", by_task, ("distinct", "score")),
        ("Ordinary runs, compared across tasks", [ordinary], ("distinct", "score", "doubt")),
    )
    figure, row = panels(2, height=5.2)
    for axes, (case, groups, columns) in zip(row, cases, strict=True):
        for column in columns:
            name, colour, line = _PREDICTORS[column]
            if len((curve := roc(groups, column))[0]):
                axes.plot(*curve, line, color=colour, label=name)
        if axes.has_data():
            axes.plot([0, 1], [0, 1], ":", color=GREY, label="chance")
        axes.xaxis.set_major_formatter(percent())
        axes.yaxis.set_major_formatter(percent())
        label(axes, case, *_AXES)

    rule = evidence.params.D2
    method = (
        "Can a solved run be recognised without the answer? Three predictors are compared: a low count of "
        "distinct answers from the final weights, a low score, and a high share of the run's vote for its "
        "first attempt. Each curve shows which runs a predictor accepts as its threshold is relaxed, and the "
        "area under it is the AUC."
    )
    title = evidence.if_measured(
        "D2",
        "Across {n} tasks, the share of the vote predicts success with an AUC of {vote_auc:.2f}, the count "
        "of distinct answers with {auc:.2f}, and the score with {score_auc:.2f}.",
    )
    findings = evidence.measured(
        "D1",
        "Within a task, over {runs} subspace runs, the count has an AUC of {distinct_auc!i:.2f} and the "
        "score {score_auc!i:.2f}.\n\n",
    ) + evidence.measured(
        "D2",
        "Across {n} ordinary training runs, the count has an AUC of {auc!i:.3f}, with p = {p_value:.2g} by a "
        f"permutation test. The source had set itself a target of {rule.bar:g}. "
        "On the first {first_runs} tasks alone, a sample of the source's size, the AUC is {first_auc!i:.3f}. "
        f"Of the {{few_runs}} runs with {rule.few} distinct answers or fewer, {{few_solved}} solved; of the "
        f"{{many_runs}} with {rule.many}, {{many_solved}} did.\n\n"
        "On the same runs the share of the vote has an AUC of {vote_auc!i:.2f}, which differs from the "
        "count's by {vote_gain!i:+.2f}. This comparison was chosen after the runs, and decides no verdict.",
    )
    findings += evidence.if_measured(
        "D2",
        "\n\nAcross {eval_runs} evaluation runs, of which {eval_solved} solved, the count has an AUC of "
        "{eval_auc!i:.2f}, the share of the vote {eval_vote_auc!i:.2f}, and the score {eval_score_auc:.2f}. "
        "The rule doesn't look at these runs.",
    )
    return Section("Distinct answers", ("D1", "D2"), "baseline", method, figure, headline(title), findings)


def calibration(evidence: Evidence) -> Section:
    runs, fit = evidence.tables["calibration/runs"], evidence.calibration
    splits = {"arc1/train": "Training tasks, used for the fit", "arc1/eval": "Evaluation tasks, held out"}
    figure, row = panels(2, height=4.8, sharey=True)
    for axes, (split, name) in zip(row, splits.items(), strict=True):
        own, ticks = runs[runs.split == split], []
        bins = np.digitize(own.chance, _BINS[1:-1])
        for place, (low, high) in enumerate(pairwise(_BINS)):
            alike = own[bins == place]
            ticks.append(f"{100 * low:.0f}–{high:.0%}\n{counted(len(alike), 'task')}")
            if len(alike):
                solved, first = share(evidence.params, alike.solved), not axes.has_data()
                predicted, observed = ("mean prediction", "solved, with its interval") if first else ("", "")
                axes.plot(place - 0.1, alike.chance.mean(), "D", color=ORANGE, label=predicted)
                axes.plot([place + 0.1] * 2, [solved.low, solved.high], color=BLUE, linewidth=1)
                axes.plot(place + 0.1, solved.value, "o", color=BLUE, label=observed)
        axes.set_xticks(range(len(ticks)), ticks, fontsize=9)
        axes.set(xlim=(-0.5, len(ticks) - 0.5), ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(percent())
        label(axes, name, "predicted chance of being solved", "share of tasks" if axes is row[0] else "")

    method = fill(
        "A logistic model turns the first attempt's share of the vote, and the count of distinct answers, "
        "into the chance that a run has solved its task. It is fitted on the {fitted_on} training tasks and "
        "checked on the {checked_on} evaluation tasks. `arclab solve` shows it for runs of {steps} steps at "
        "the default settings.",
        fit,
    )
    title = fill(
        "The model expects {mean_chance:.1%} of {checked_on} held-out tasks to be solved, and "
        "{solve_rate:.1%} are.",
        fit,
    )
    findings = fill(
        "On the evaluation tasks its AUC is {auc:.2f} ({auc_low:.2f} to {auc_high:.2f}). Its Brier score, "
        "the mean squared error of the chances, is {brier:.3f}. Giving every task the training tasks' solve "
        "rate would score {brier_of_training_rate:.3f}.",
        fit,
    )
    title = headline(title if fit["checked_on"] else "")
    return Section("A calibrated chance", (), "calibration", method, figure, title, findings)
