"""E1 and E2: evolution strategies against Adam."""

import pandas as pd

from pipelines.report.drawing import BLUE, GREEN, ORANGE, label, panels
from pipelines.report.sections import Evidence, Section, headline, listed

_RUN = ["optimizer", "dimension", "scaled", "perturbation", "learning_rate"]


def against_adam(evidence: Evidence) -> Section:
    runs, curves = evidence.tables["evolution/runs"], evidence.tables["evolution/curves"]
    tasks, searches = runs.task.unique(), runs[runs.optimizer == "es"]
    figure, row = panels(len(tasks), height=4.8, sharey=True)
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
        label(axes, f"Task {task}", "computation (forward passes)", "loss (nats)" if axes is row[0] else "")

    method = (
        f"Evolution strategies search without gradients. Each search gets "
        f"{searches.passes.max():,} forward passes, in the full space and in "
        f"{runs.dimension.max():,.0f} random directions, at noise {listed(searches.perturbation.unique())} "
        f"and learning rates {listed(searches.learning_rate.unique())}. In the subspace both are multiplied "
        "by √(D/d), so that the weights move as far. Adam then trains in the same directions, at the "
        "default and the scaled learning rate. Its backward passes are counted at their cost in forward "
        "passes."
    )
    title = headline(
        evidence.if_measured("E1", "Of {n} searches by evolution, {runs_solved} solve their task."),
        evidence.if_measured(
            "E2",
            "With {share_of_computation:.0%} of the computation, Adam solves {tasks_solved} of {n} tasks at "
            "its default learning rate, and {tasks_solved_with_scaled_steps} at the scaled one.",
        ),
    )
    findings = evidence.measured(
        "E1",
        "Of the {n} searches, {runs_ever_right} produce the right grid at any step. Depending on the task, "
        "the subspace's best final score is {lowest_ratio:.2f} to {highest_ratio:.2f} times the full "
        "space's. Each line in the figure is one run.",
    )
    return Section("Evolution against Adam", ("E1", "E2"), "evolution", method, figure, title, findings)
