"""How the report shows a comparison of losses on a language model."""

import pandas as pd

from arc_diagnostics import Estimate
from pipelines.report.drawing import GREY, dots, label, panels
from pipelines.report.findings import Evidence
from pipelines.report.sections import Content, listed, number, table

_PANELS = {
    "solved_top_two": ("Tasks solved in two attempts", 100, "percentage points"),
    "changed_cells": ("Changed cells right", 100, "percentage points"),
    "log_likelihood": ("True answer's log-likelihood", 1, "nats a token"),
}
_COUNTS = {
    "solved_any": "solved by any candidate",
    "solved_cutoff": "by a greedy or likely one",
    "solved_best": "by the shortlist",
    "solved_top_two": "by the top two",
}
_MEANS = {
    "cell_accuracy": ("cells right", ".1%"),
    "changed_cells": ("changed cells right", ".1%"),
    "log_likelihood": ("log-likelihood (nats a token)", ".3f"),
}


def gains(evidence: Evidence, runs: pd.DataFrame, arm: str) -> dict[str, Estimate]:
    """Over cross-entropy, task by task. Some tasks change no cell, and so don't count for that gain."""
    by_arm = runs.set_index(["arm", "task"])[list(_PANELS)].astype(float)
    each = by_arm.loc[arm] - by_arm.loc["cross_entropy"]
    return {c: (evidence.gain if c in _COUNTS else evidence.mean)(each[c]) for c in _PANELS}


def content(evidence: Evidence, runs: pd.DataFrame, search: pd.DataFrame, about: str) -> Content:
    by_arm, tasks = runs.groupby("arm", sort=False), runs.task.nunique()
    found = {arm: gains(evidence, runs, arm) for arm, _ in by_arm if arm not in ("copy", "cross_entropy")}
    figure, row = panels(3, height=2.3 + 0.3 * len(found), sharey=True)
    for axes, (column, (title, scale, unit)) in zip(row, _PANELS.items(), strict=True):
        axes.axvline(0, color=GREY, linestyle=":")
        shown = {arm.replace("_", " "): each[column] for arm, each in found.items()}
        dots(axes, {arm: (gain.value, (gain.low, gain.high)) for arm, gain in shown.items()}, scale=scale)
        label(axes, title, f"gain over cross-entropy\n({unit})")

    solved = by_arm.solved_top_two.sum()
    rows = [
        [arm.replace("_", " "), *(f"{own[column].sum()} of {tasks}" for column in _COUNTS)]
        + [number(own[column].mean(), form) for column, (_, form) in _MEANS.items()]
        for arm, own in by_arm
    ]
    return Content(
        figure,
        f"{about} A fresh LoRA is adapted to each of {tasks} tasks of {listed(runs.split.unique())}, with "
        "the same data, order, seed and decoding under every loss. The settings, named "
        f"{listed(search.arm[search.chosen].unique())}, got the most changed cells right of the "
        f"{search.arm.nunique() - 2} tried under cross-entropy on {search.task.nunique()} other tasks.",
        headline=f"The model solves {solved.wrong_token} of {tasks} tasks with the wrong-token loss, and "
        f"{solved.cross_entropy} with cross-entropy.",
        findings="All figures are on test outputs, which no adaptation sees. A *likely* candidate is above "
        "the search's probability cutoff, and the *shortlist* is the best few after rescoring. `copy` "
        "answers with the input grid, and `unadapted` is the model as it was.\n\n"
        + table(["method", *_COUNTS.values(), *(name for name, _ in _MEANS.values())], rows),
    )
