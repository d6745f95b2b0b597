"""E1 and E2."""

import pandas as pd

from pipelines.report.drawing import BLUE, GREEN, ORANGE, label, panels
from pipelines.report.sections import Evidence, Section, listed

_RUN = ["optimizer", "dimension", "scaled", "perturbation", "learning_rate"]


def against_adam(evidence: Evidence) -> Section:
    runs, curves = evidence.tables["evolution/runs"], evidence.tables["evolution/curves"]
    tasks, searches = runs.task.unique(), runs[runs.optimizer == "es"]
    figure, row = panels(len(tasks), sharey=True)
    for axes, task in zip(row, tasks, strict=True):
        named = set()
        for (optimizer, dimension, *_), run in curves[curves.task == task].groupby(_RUN, dropna=False):
            name, colour = (
                ("Adam, subspace", GREEN) if optimizer == "adam" else ("evolution, subspace", ORANGE)
            )
            name, colour = ("evolution, full space", BLUE) if pd.isna(dimension) else (name, colour)
            axes.plot(run.passes, run.loss, color=colour, alpha=0.8, label=None if name in named else name)
            named.add(name)
        axes.set(yscale="log", xlim=(0, None))
        label(axes, task, "forward passes, or their cost", "loss" if axes is row[0] else "")

    method = (
        f"Evolution strategies get {searches.passes.max():,} forward passes, in the full space and in "
        f"{runs.dimension.max():,.0f} random directions, at noise {listed(searches.perturbation.unique())} "
        f"and learning rates {listed(searches.learning_rate.unique())}. In the subspace both are multiplied "
        "by √(D/d), so that the weights move as far. Adam then trains in the same directions, at both step "
        "sizes."
    )
    findings = evidence.measured(
        "E1",
        "Of {n} searches, {runs_solved} solve, and {runs_ever_right} ever show the right grid. The "
        "subspace's best score is {lowest_ratio:.2f} to {highest_ratio:.2f} times the full space's. ",
    ) + evidence.measured(
        "E2",
        "With {share_of_computation:.0%} of the computation, Adam solves {tasks_solved} of the {n} tasks at "
        "its default step size, and {tasks_solved_with_scaled_steps} at the larger one.",
    )
    return Section("Evolution against Adam", ("E1", "E2"), "evolution", method, figure, findings)
