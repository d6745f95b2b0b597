"""D1 and D2: what predicts that a run is right. Also its chance, fitted on the training sample."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from arc_diagnostics import Calibration, Estimate, auc, within_task_auc
from arc_tasks.errors import counted
from arc_tasks.settings import Count
from pipelines.report.drawing import BLUE, GREEN, GREY, ORANGE, label, panels
from pipelines.report.findings import Evidence, Finding, Plan, claim, some
from pipelines.report.sections import Content, fill, section
from pipelines.study import Study
from pipelines.tables import evaluation, in_subspace, plain, read_json, training, write_json, write_table

_BINS = (0, 0.1, 0.3, 0.6, 1)
_AXES = ("unsolved runs accepted (false positives)", "solved runs accepted (true positives)")
_PREDICTORS = {
    "distinct": ("count of distinct answers", BLUE, "-"),
    "score": ("score", ORANGE, "--"),
    "doubt": ("share of the vote", GREEN, "-."),
}


def main(study: Study) -> None:
    runs = (evidence := study.evidence())["baseline/runs"]
    runs = runs[~runs.diverged]  # the command gives these no chance
    train = training(runs)
    fitted = Calibration.fit(train.confidence, train.distinct, train.solved)
    coefficients = {name: round(value, 4) for name, value in asdict(fitted).items()}

    runs = runs.assign(chance=Calibration(**coefficients).chance(runs.confidence, runs.distinct))
    write_table("calibration/runs", runs[["split", "task", "chance", "solved"]].to_dict("records"))

    check = evaluation(runs)
    area = evidence.by_task(lambda _, chance, solved: auc(-chance, solved), check, "chance", "solved")
    figures = {
        "steps": runs.steps.max(),
        "fitted_on": len(train),
        "checked_on": len(check),
        "auc": area.value,
        "auc_low": area.low,
        "auc_high": area.high,
        "mean_chance": check.chance.mean(),
        "solve_rate": check.solved.mean(),
        "brier": ((check.chance - check.solved) ** 2).mean(),
        "brier_of_training_rate": ((train.solved.mean() - check.solved) ** 2).mean(),
    }
    found = {name: plain(figure) for name, figure in figures.items()}
    write_json("calibration/fit.json", {"coefficients": coefficients, **found})


def ordinary_runs(evidence: Evidence) -> pd.DataFrame:
    """With the vote's confidence as a predictor whose lower values are better, as the others' are."""
    return evidence["baseline/runs"].eval("doubt = -confidence")


def across_tasks(tasks: Any, scores: Any, solved: Any) -> float:
    return auc(scores, solved)


def _lead(area: Any, tasks: Any, first: Any, second: Any, solved: Any) -> float:
    return area(tasks, first, solved) - area(tasks, second, solved)


@claim(
    "On one task, few distinct answers predict success better than a low score",
    published="an AUC of {distinct_auc:.2f} for the count of distinct answers, and {score_auc:.2f} for the "
    "score",
    measured="{distinct_auc!i:.2f} and {score_auc!i:.2f}, over {runs} subspace runs on {n} tasks. The count "
    "leads by {gain!i:+.2f}",
    rule="the count's AUC minus the score's, within tasks,",
    form="+.2f",
    advice=(
        "Choose among runs on one task by their count of distinct answers.",
        "Choose among runs on one task by their score, which costs no sampling.",
    ),
)
def d1(evidence: Evidence, plan: Plan) -> Finding:
    runs = some(in_subspace(evidence["subspace/runs"]))
    gain = evidence.by_task(partial(_lead, within_task_auc), runs, "distinct", "score", "solved")
    measured = {
        "gain": gain,
        "distinct_auc": evidence.by_task(within_task_auc, runs, "distinct", "solved"),
        "score_auc": evidence.by_task(within_task_auc, runs, "score", "solved"),
        "runs": len(runs),
    }
    return plan.judge(measured)


@claim(
    "The count also predicts success across tasks",
    published="an AUC of {auc:.3f} over 24 training tasks, just short of its own target of 0.75",
    measured="{auc!i:.2f} over {n}. Of the {few_runs} runs with few distinct answers, {few_solved} solve; of "
    "the {many_runs} whose samples all differ, {many_solved}. The first attempt's share of the vote has "
    "{vote_auc!i:.2f}, and so leads by {vote_gain!i:+.2f}. On {eval_runs} evaluation tasks the "
    "count has {eval_auc!i:.2f}, and the vote {eval_vote_auc!i:.2f}",
    rule="the count's AUC on the training tasks",
    form=".2f",
    advice=(
        "Trust an answer more if the count is low, and look at its share of the vote too.",
        "Don't judge an answer by the count.",
    ),
)
def d2(evidence: Evidence, plan: Plan, few: Count, many: Count) -> Finding:
    ordinary = ordinary_runs(evidence)
    runs, held_out = some(training(ordinary)), evaluation(ordinary)
    low, high = runs.solved[runs.distinct <= few], runs.solved[runs.distinct >= many]

    def area(runs: pd.DataFrame, column: str) -> Estimate:
        return evidence.by_task(across_tasks, runs, column, "solved")

    measured = {
        "auc": area(runs, "distinct"),
        "score_auc": auc(runs.score, runs.solved),
        "vote_auc": area(runs, "doubt"),
        "vote_gain": evidence.by_task(partial(_lead, across_tasks), runs, "doubt", "distinct", "solved"),
        **{"few_runs": len(low), "few_solved": low.sum(), "many_runs": len(high), "many_solved": high.sum()},
        "eval_runs": len(held_out),
        "eval_auc": area(held_out, "distinct"),
        "eval_vote_auc": area(held_out, "doubt"),
    }
    return plan.judge(measured)


def roc(groups: Iterable[pd.DataFrame], column: str) -> tuple[np.ndarray, ...]:
    """The groups' mean ROC curve, weighted by their pairs of runs so that its area is the pooled AUC."""
    across, curves, pairs = np.linspace(0, 1, 1001), [], []
    for runs in groups:
        counts = pd.crosstab(runs[column], runs.solved).cumsum()
        if len(counts.columns) == 2:
            unsolved, solved = (np.append(0, flagged / flagged.max()) for _, flagged in counts.items())
            curves.append(np.interp(across, unsolved, solved))
            pairs.append(counts.max().prod())
    return (np.append(0, across), np.append(0, np.average(curves, axis=0, weights=pairs))) if curves else ()


@section("Distinct answers", "D1", "D2")
def distinct_answers(evidence: Evidence) -> Content:
    by_task = [runs for _, runs in in_subspace(evidence["subspace/runs"]).groupby("task")]
    ordinary = training(ordinary_runs(evidence))
    cases = (
        ("Subspace runs, compared within a task", by_task, ("distinct", "score")),
        ("Ordinary runs, compared across tasks", [ordinary], ("distinct", "score", "doubt")),
    )
    figure, row = panels(2, height=5.2)
    for axes, (case, groups, columns) in zip(row, cases, strict=True):
        for column in columns:
            name, colour, line = _PREDICTORS[column]
            if curve := roc(groups, column):
                axes.plot(*curve, line, color=colour, label=name)
        if axes.has_data():
            axes.plot([0, 1], [0, 1], ":", color=GREY, label="chance")
        label(axes, case, *_AXES, percent="xy")

    return Content(
        figure,
        "Can a solved run be recognised without the answer? Three predictors are compared: a low count of "
        "distinct answers from the final weights, a low score, and a high share of the run's vote for its "
        "first attempt. Each curve shows which runs a predictor accepts as its threshold is relaxed, and the "
        f"area under it is the AUC. *Few* answers are {evidence.params.D2.few} or fewer.",
        headline="Across {D2.n} tasks, the share of the vote predicts success with an AUC of "
        "{D2.vote_auc:.2f}, the count of distinct answers with {D2.auc:.2f}, and the score with "
        "{D2.score_auc:.2f}.",
    )


@section("A calibrated chance")
def calibration(evidence: Evidence) -> Content:
    runs, fit = evidence["calibration/runs"], read_json("calibration/fit.json")
    splits = {"arc1/train": "Training tasks, used for the fit", "arc1/eval": "Evaluation tasks, held out"}
    figure, row = panels(2, height=4.8, sharey=True)
    for axes, (split, name) in zip(row, splits.items(), strict=True):
        own, ticks = runs[runs.split == split], []
        bins = np.digitize(own.chance, _BINS[1:-1])
        for place, (low, high) in enumerate(pairwise(_BINS)):
            alike = own[bins == place]
            ticks.append(f"{100 * low:.0f}–{high:.0%}\n{counted(len(alike), 'task')}")
            if len(alike):
                solved, first = evidence.share(alike.solved), not axes.has_data()
                predicted, observed = ("mean prediction", "solved, with its interval") if first else ("", "")
                axes.plot(place - 0.1, alike.chance.mean(), "D", color=ORANGE, label=predicted)
                axes.plot([place + 0.1] * 2, [solved.low, solved.high], color=BLUE, linewidth=1)
                axes.plot(place + 0.1, solved.value, "o", color=BLUE, label=observed)
        axes.set_xticks(range(len(ticks)), ticks, fontsize=9)
        axes.set(xlim=(-0.5, len(ticks) - 0.5), ylim=(-0.03, 1.03))
        label(axes, name, "predicted chance of being solved", percent="y")
    row[0].set_ylabel("share of tasks")

    texts = (
        "A logistic model turns the first attempt's share of the vote, and the count of distinct answers, "
        "into the chance that a run has solved its task. It is fitted on the {fitted_on} training tasks and "
        "checked on the {checked_on} evaluation tasks. `arclab solve --method compressarc` shows it for "
        "runs of {steps} steps at the default settings.",
        "The model expects {mean_chance:.1%} of {checked_on} held-out tasks to be solved, and "
        "{solve_rate:.1%} are.",
        "On the evaluation tasks its AUC is {auc:.2f} ({auc_low:.2f} to {auc_high:.2f}). Its Brier score, "
        "the mean squared error of the chances, is {brier:.3f}. Giving every task the training tasks' solve "
        "rate would score {brier_of_training_rate:.3f}.",
    )
    return Content(figure, *(fill(text, fit) for text in texts))
